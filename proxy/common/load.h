/* What option types share while one configuration is loaded. It is the config's context. */
#pragma once

#include "proxy/common/table.h"

struct load {
    struct table made;
    unsigned workers;
    const struct route_match *regex_route; /* the route being read, if it has a regex */
};

static inline struct load *load_of(const struct config *config)
{
    return config->context;
}

/* Where to keep something that is costly to make, so that the same key gets the same one. */
static inline void **load_memo(struct config *config, const char *key)
{
    return table_place(config, &load_of(config)->made, bytes_of(key));
}
