/* Choosing a site's route: the find-config phase. */
#pragma once

#include "proxy/common/table.h"
#include "proxy/engine/condition.h"
#include "proxy/engine/plan.h"
#include "proxy/engine/regex.h"

/* The router module's settings. */
struct route_match {
    struct bytes exact, prefix;
    const struct regex *regex;
    bool skip_regex;
    struct conditions when;
};

struct route {
    const struct route_match *match;
    struct route *next; /* with the same path, or the next regex */
    struct plan plan;
    struct config_position at;
};

/* A zeroed router has no routes. */
struct router {
    struct table exact, prefixes;
    size_t longest_prefix;
    struct route *regexes, *last_regex;
};

extern const struct config_option route_options[];
extern const struct module router_module;

void router_add(struct config *config, struct router *router, struct route *route);
