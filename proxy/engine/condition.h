/* What a route requires of a request besides its path. */
#pragma once

#include "config/option.h"
#include "proxy/common/bytes.h"

struct request;

struct requirements {
    struct requirement {
        struct bytes name, value;
    } * items;
    size_t count;
};

struct conditions {
    struct requirements methods, headers, arguments;
};

extern const struct config_option condition_options[];

static inline bool conditions_exist(const struct conditions *conditions)
{
    return conditions->methods.count || conditions->headers.count || conditions->arguments.count;
}

bool conditions_hold(const struct conditions *conditions, const struct request *request);
