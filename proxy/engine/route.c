/* Reading what a route matches, and filing it with its site's router. */
#include "proxy/common/load.h"
#include "proxy/engine/router.h"
#include "proxy/http/uri.h"

static const char *check_path(struct bytes written, char *scratch)
{
    if (!bytes_begin(written, BYTES("/")))
        return "it must start with /";
    if (strpbrk(written.data, "?#"))
        return "a route matches the path alone; for the query there is 'when'";
    if (written.data[written.length - 1] == '*')
        return "there are no wildcards, and a prefix already matches all below it";
    if (put_path_without_dots(scratch, written) != scratch + written.length)
        return "dot segments are resolved before routing, so it would never match";
    return NULL;
}

static bool parse_path(struct config *config, const struct config_option *option,
                       const struct config_node *node, void *field)
{
    const char *text = config_expect_text(config, node, option->name), *problem;
    char *path, *end = NULL;

    if (!text)
        return false;
    path = config_alloc(config, strlen(text) + 1, 1);
    problem = check_path(bytes_of(text), path);
    if (!problem && !(end = put_path_decoded(path, bytes_of(text))))
        problem = "a percent sign starts an escape; write %25 for the sign itself";
    if (problem)
        config_error(config, node->at, "bad %s path '%s': %s", option->name, text, problem);
    else
        *(struct bytes *)field = bytes_between(path, end);
    return !problem;
}

static bool parse_regex(struct config *config, const struct config_option *option,
                        const struct config_node *node, void *field)
{
    const struct regex **regex = field;

    if (!config_expect_text(config, node, option->name))
        return false;
    *regex = regex_compile(config, node);
    load_of(config)->regex_route = container_of(regex, struct route_match, regex);
    return *regex != NULL;
}

static const struct config_type path_type = {"URL path", parse_path};
static const struct config_type regex_type = {"regex", parse_regex};

#define AT(member) offsetof(struct route_match, member), .levels = LEVEL_ROUTE

const struct config_option route_options[] = {
    {"exact", &path_type, AT(exact), .help = "Matches this path alone."},
    {"prefix", &path_type, AT(prefix), .help = "Matches this path and all below it."},
    {"regex", &regex_type, AT(regex), .help = "Matches paths by a PCRE2 pattern."},
    {"skip_regex", &config_flag, AT(skip_regex),
     .help = "If this is the longest prefix, try no regex."},
    {"when", &config_group, AT(when), .members = condition_options,
     .help = "What else must hold of the request."},
    {0},
};

/* A route with no conditions would hide those after it, so it stays last. */
static void add_by_path(struct config *config, struct table *table, struct bytes path,
                        struct route *route)
{
    struct route **place = (struct route **)table_place(config, table, path);

    while (*place && conditions_exist(&(*place)->match->when))
        place = &(*place)->next;
    if (*place && !conditions_exist(&route->match->when)) {
        config_error(config, route->at, "'%.*s' already has a route, at %s:%u", BYTES_ARGS(path),
                     (*place)->at.file, (*place)->at.line);
        return;
    }
    route->next = *place;
    *place = route;
}

static void add_regex(struct router *router, struct route *route)
{
    *(router->regexes ? &router->last_regex->next : &router->regexes) = route;
    router->last_regex = route;
}

void router_add(struct config *config, struct router *router, struct route *route)
{
    const struct route_match *match = route->match;
    int ways = !!match->exact.length + !!match->prefix.length + !!match->regex;

    if (ways != 1) {
        config_error(config, route->at, "a route %s one of 'exact', 'prefix', 'regex'",
                     ways ? "takes only" : "needs");
    } else if (match->skip_regex && !match->prefix.length) {
        config_error(config, route->at, "'skip_regex' belongs on a route with a 'prefix'");
    } else if (match->regex) {
        add_regex(router, route);
    } else if (match->exact.length) {
        add_by_path(config, &router->exact, match->exact, route);
    } else {
        add_by_path(config, &router->prefixes, match->prefix, route);
        router->longest_prefix = MAX(router->longest_prefix, match->prefix.length);
    }
}
