#include "proxy/engine/router.h"

#include "proxy/engine/response.h"
#include "proxy/engine/sites.h"
#include "proxy/http/uri.h"

struct choice {
    const struct route *route; /* or NULL */
    struct captures captures;
    bool gave_up;
};

static const struct route *first_that_holds(const struct route *route,
                                            const struct request *request)
{
    while (route && conditions_exist(&route->match->when) &&
           !conditions_hold(&route->match->when, request))
        route = route->next;
    return route;
}

/* One lookup on each side of every slash, however many prefixes there are. */
static const struct route *longest_prefix(const struct router *router,
                                          const struct request *request, struct bytes path)
{
    const struct route *longest = NULL;
    uint64_t hash = TABLE_HASH_START;

    for (size_t length = 1; length <= MIN(path.length, router->longest_prefix); length++) {
        hash = table_hash_step(hash, path.data[length - 1]);
        if (length == path.length || path.data[length] == '/' || path.data[length - 1] == '/') {
            const struct route *routes =
                table_find_hashed(&router->prefixes, (struct bytes){path.data, length}, hash);

            longest = first_that_holds(routes, request) ?: longest;
        }
    }
    return longest;
}

static void try_regexes(const struct router *router, const struct request *request,
                        struct bytes path, struct choice *choice)
{
    for (const struct route *route = router->regexes; (route = first_that_holds(route, request));
         route = route->next) {
        enum regex_outcome outcome =
            regex_try(route->match->regex, path, request->arena, &choice->captures);

        if (outcome != REGEX_MISSED) {
            choice->route = route;
            choice->gave_up = outcome == REGEX_GAVE_UP;
            return;
        }
    }
}

static struct choice choose(const struct request *request, struct bytes path)
{
    const struct router *router = &request->site->router;
    struct choice choice = {.route = first_that_holds(table_find(&router->exact, path), request)};

    if (choice.route)
        return choice;
    choice.route = longest_prefix(router, request, path);
    if (router->regexes && !(choice.route && choice.route->match->skip_regex))
        try_regexes(router, request, path, &choice);
    return choice;
}

typedef char *path_reading(char *to, struct bytes path);

/* Backends differ in which of these they do, and in which order. Every stage is tried. */
static bool is_ambiguous(const struct request *request, const struct route *route)
{
    static path_reading *const orders[][4] = {
        {put_path_merging_slashes, put_path_decoding_slashes, put_path_merging_slashes,
         put_path_without_dots},
        {put_path_decoding_slashes, put_path_without_dots, put_path_merging_slashes},
    };
    char *scratch = arena_alloc(request->arena, request->path.length);

    for (size_t order = 0; order < ARRAY_LENGTH(orders); order++) {
        struct bytes path = request->path;

        for (size_t stage = 0; stage < ARRAY_LENGTH(*orders) && orders[order][stage]; stage++) {
            size_t before = path.length;

            path = bytes_between(scratch, orders[order][stage](scratch, path));
            if (path.length != before && choose(request, path).route != route)
                return true;
        }
    }
    return false;
}

static enum verdict find_route(struct request *request, const void *settings)
{
    struct choice choice = choose(request, request->path);

    if (choice.gave_up)
        return response_fail(request, FAULT(INTERNAL, "a route's regex met its match limit"));
    if (!request->plain_path && is_ambiguous(request, choice.route))
        return response_fail(request, FAULT(AMBIGUOUS_PATH, NULL));
    if (!choice.route)
        return response_fail(request, FAULT(NO_ROUTE, NULL));
    request->captures = choice.captures;
    request_enter(request, &choice.route->plan);
    return VERDICT_NEXT_HANDLER;
}

const struct module router_module = {
    .name = "router",
    .section = {route_options, sizeof(struct route_match)},
    .handlers[PHASE_FIND_CONFIG] = find_route,
};
