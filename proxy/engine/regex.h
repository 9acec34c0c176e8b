/* PCRE2, compiled at load time. */
#pragma once

#include "config/node.h"
#include "proxy/common/bytes.h"
#include "uring/arena.h"

struct regex;

/* Pairs of offsets into the subject; the first is the whole match. */
struct captures {
    const size_t *offsets;
    size_t count;
};

/* Records why, if it returns NULL. */
const struct regex *regex_compile(struct config *config, const struct config_node *pattern);

size_t regex_groups(const struct regex *regex);

/* Returns the group's number, or a negative one. */
int regex_group_named(const struct regex *regex, const char *name);

enum regex_outcome {
    REGEX_MISSED,
    REGEX_MATCHED,
    REGEX_GAVE_UP, /* it would have taken too long */
};

enum regex_outcome regex_try(const struct regex *regex, struct bytes subject, struct arena *arena,
                             struct captures *captures);

/* Empty if the group took no part in the match. */
struct bytes captures_get(const struct captures *captures, struct bytes subject, size_t group);
