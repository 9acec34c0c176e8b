/* From the configuration's tree to sites, with a plan for each site and route. */
#include "proxy/common/load.h"
#include "proxy/engine/sites.h"

struct compiler {
    struct config *config;
    struct config_schema schema;
    struct sites *sites;
    struct table bindings;
    struct listener **last_listener;
};

static const struct config_level levels[] = {
    {LEVEL_TOP, "at the top level"},
    {LEVEL_SITE, "on a site"},
    {LEVEL_ROUTE, "on a route"},
    {0},
};

static struct scope read_scope(struct compiler *compiler, unsigned level,
                               const struct config_node *map, const struct scope *parent)
{
    struct scope scope = *parent;

    scope.settings =
        config_inherit(compiler->config, &compiler->schema, level, map, parent->settings);
    return scope;
}

static bool expect_map(struct config *config, const struct config_node *node, const char *example)
{
    if (node->kind != CONFIG_MAP)
        config_error(config, node->at, "expected %s", example);
    return node->kind == CONFIG_MAP;
}

static void check_one_handler(struct config *config, const struct config_node *map,
                              const struct scope *scope, const struct plan *plan)
{
    const char *choices = "";
    size_t handlers = 0;

    for (const struct step *step = plan->steps; step->handler; step++)
        handlers += step->phase == PHASE_CONTENT;
    if (handlers == 1)
        return;
    for (size_t i = 0; i < scope->count; i++)
        if (scope->modules[i]->handlers[PHASE_CONTENT])
            choices = config_format(config, "%s%s'%s'", choices, *choices ? ", " : "",
                                    scope->modules[i]->name);
    config_error(config, map->at, "a route %s one of %s", handlers ? "takes only" : "needs",
                 choices);
}

static void compile_route(struct compiler *compiler, struct site *site,
                          const struct config_node *map, const struct scope *parent)
{
    struct config *config = compiler->config;
    struct route *route = config_alloc(config, 1, sizeof *route);
    size_t errors = config->errors;
    struct scope scope;

    if (!expect_map(config, map, "a route, such as {prefix: /, proxy: app}"))
        return;
    scope = read_scope(compiler, LEVEL_ROUTE, map, parent);
    load_of(config)->regex_route = NULL;
    /* A key that was mistyped or refused would otherwise be reported again, as missing. */
    if (config->errors > errors)
        return;
    route->at = map->at;
    route->match = scope_settings(&scope, &router_module);
    route->plan = plan_make(config, &scope, PHASE_REWRITE, PHASE_LOG);
    check_one_handler(config, map, &scope, &route->plan);
    router_add(config, &site->router, route);
}

static void set_listen_options(struct config *config, struct binding *binding,
                               const struct listen_options *options)
{
    struct listen_options *current = &binding->listener.options;

    if (binding->options_given && !listen_options_equal(current, options))
        config_error(config, options->address->at, "%s has other options at %s:%u",
                     binding->listener.address.text, current->address->at.file,
                     current->address->at.line);
    *current = *options;
    binding->options_given = true;
}

static struct binding *binding_at(struct compiler *compiler, const struct address *address,
                                  const struct listen_options *options, bool optional)
{
    void **place = table_place(compiler->config, &compiler->bindings, bytes_of(address->text));
    struct binding *binding = *place;

    if (!binding) {
        *place = binding = config_alloc(compiler->config, 1, sizeof *binding);
        binding->listener =
            (struct listener){.address = *address, .options = *options, .optional = optional};
        binding->sites = compiler->sites;
        *compiler->last_listener = &binding->listener;
        compiler->last_listener = &binding->listener.next;
    }
    return binding;
}

static void set_scheme(struct config *config, struct binding *binding, struct site *site,
                       const struct listen_options *options, bool secure)
{
    if (!binding->first) {
        binding->first = site;
        binding->secure = secure;
    } else if (binding->secure != secure) {
        config_error(config, options->address->at, "%s cannot be both http:// and https://",
                     binding->listener.address.text);
    }
    if (secure && !site->https_port)
        site->https_port = peer_port(&binding->listener.address.ip);
    site->secure |= secure;
}

static void compile_listen(struct compiler *compiler, struct site *site,
                           const struct config_node *entry, const struct config_node *hosts)
{
    struct config *config = compiler->config;
    struct listen_options options = {0};
    struct addresses addresses;

    config_defaults(config, listen_options, &options);
    if (!config_read(config, listen_options, entry, &options))
        return;
    addresses = address_parse(config, options.address);
    for (size_t i = 0; i < addresses.count; i++) {
        const struct address *address = &addresses.items[i];
        bool ipv6 = address->any.sa_family == AF_INET6;
        struct binding *binding =
            binding_at(compiler, address, &options, addresses.count > 1 && ipv6);

        set_scheme(config, binding, site, &options, addresses.secure);
        if (entry->count > 1)
            set_listen_options(config, binding, &options);
        if (!hosts)
            binding_add_site(config, binding, site, NULL);
        for (size_t host = 0; host < config_length(hosts); host++)
            binding_add_site(config, binding, site, config_item(hosts, host));
    }
}

/* An absent list has been reported already, if it was required. */
static size_t length_of(struct config *config, const struct config_node *list, const char *key)
{
    if (list && !config_length(list))
        config_error(config, list->at, "'%s' is empty", key);
    return config_length(list);
}

static void compile_site(struct compiler *compiler, const struct config_node *map)
{
    struct config *config = compiler->config;
    struct site *site = config_alloc(config, 1, sizeof *site);
    size_t errors = config->errors;
    const struct core_settings *core;
    struct scope scope;

    if (!expect_map(config, map, "a site, with 'listen' and 'routes'"))
        return;
    scope = read_scope(compiler, LEVEL_SITE, map, &compiler->sites->top);
    core = scope_settings(&scope, &core_module);
    site->at = map->at;
    site->plan = plan_make(config, &scope, PHASE_POST_READ, PHASE_REWRITE);
    length_of(config, core->hosts, "hosts");
    for (size_t i = 0, count = length_of(config, core->listen, "listen"); i < count; i++)
        compile_listen(compiler, site, config_item(core->listen, i), core->hosts);
    for (size_t i = 0; i < scope.count; i++)
        if (scope.modules[i]->prepare_site)
            scope.modules[i]->prepare_site(config, site, scope.settings[i]);
    if (site->secure && !site->tls && !config_get(map, "tls"))
        config_error(config, map->at,
                     "a site with an https:// address needs 'tls', as in "
                     "{certificate: site.crt, key: site.key}");
    else if (!site->secure && config->errors == errors && config_get(map, "tls"))
        config_error(config, config_get(map, "tls")->at,
                     "'tls' needs an https:// address in 'listen'");
    for (size_t i = 0, count = length_of(config, core->routes, "routes"); i < count; i++)
        compile_route(compiler, site, config_item(core->routes, i), &scope);
}

/* The router comes before the modules, whose variables may name its regex's captures. */
static struct scope list_modules(struct config *config, const struct module *const *given)
{
    const struct module **modules;
    size_t count = 0;

    while (given[count])
        count++;
    modules = config_alloc(config, 2 + count, sizeof(void *));
    modules[0] = &core_module;
    modules[1] = &router_module;
    memcpy(modules + 2, given, count * sizeof(void *));
    return (struct scope){.modules = modules, .count = 2 + count};
}

const struct sites *sites_compile(struct config *config, const struct config_node *root,
                                  const struct module *const *modules)
{
    struct scope defaults = list_modules(config, modules);
    struct config_section *sections = config_alloc(config, defaults.count, sizeof *sections);
    struct sites *sites = config_alloc(config, 1, sizeof *sites);
    struct compiler compiler = {
        .config = config,
        .schema = {sections, defaults.count, levels},
        .sites = sites,
        .last_listener = &sites->listeners,
    };

    config->context = config_alloc(config, 1, sizeof(struct load));
    for (size_t i = 0; i < defaults.count; i++)
        sections[i] = defaults.modules[i]->section;
    sites->top = read_scope(&compiler, LEVEL_TOP, root, &defaults);
    sites->core = scope_settings(&sites->top, &core_module);
    sites->plan = plan_make(config, &sites->top, PHASE_LOG, PHASE_LOG);
    for (size_t i = 0, count = length_of(config, sites->core->sites, "sites"); i < count; i++)
        compile_site(&compiler, config_item(sites->core->sites, i));
    return sites;
}
