/* The proxy module's options. */
#include "proxy/modules/modules.h"
#include "proxy/modules/proxy/relay.h"

/* Routes that name the same address share one upstream, and so its pools. */
struct upstream_names {
    const struct config_node *declared;
    struct table upstreams;
};

static bool parse_upstreams(struct config *config, const struct config_option *option,
                            const struct config_node *node, void *field)
{
    struct upstream_names *names = config_alloc(config, 1, sizeof *names);
    size_t errors = config->errors;

    *(struct upstream_names **)field = names;
    if (node->kind == CONFIG_SCALAR && !*node->text)
        return true;
    if (node->kind != CONFIG_MAP) {
        config_error(config, node->at, "'upstreams' takes names, as in {app: {servers: [...]}}");
        return false;
    }
    names->declared = node;
    for (size_t i = 0; i < node->count; i++) {
        const struct upstream *upstream = upstream_read(config, node->entries[i].value);

        *table_place(config, &names->upstreams, bytes_of(node->entries[i].key->text)) =
            (void *)upstream;
    }
    return config->errors == errors;
}

static void report_unknown(struct config *config, const struct upstream_names *names,
                           const struct config_node *name)
{
    struct config_guess guess = {.word = name->text};

    for (size_t i = 0; names->declared && i < names->declared->count; i++)
        config_guess_offer(&guess, names->declared->entries[i].key->text);
    config_error(config, name->at, "no upstream is called '%s', and an address needs a port%s",
                 name->text, config_guess_hint(config, &guess));
}

static bool parse_proxy(struct config *config, const struct config_option *option,
                        const struct config_node *node, void *field)
{
    struct proxy_settings *settings = container_of(field, struct proxy_settings, upstream);
    struct table *upstreams = &settings->named->upstreams;
    bool single = node->kind == CONFIG_SCALAR;
    size_t errors = config->errors;

    if (single && (settings->upstream = table_find(upstreams, bytes_of(node->text))))
        return true;
    /* As nginx has it. */
    if (single && strncmp(node->text, "http://", 7) == 0 && !strchr(node->text + 7, ':') &&
        (settings->upstream = table_find(upstreams, bytes_of(node->text + 7))))
        return true;
    if (single && !strchr(node->text, ':')) {
        report_unknown(config, settings->named, node);
        return false;
    }
    settings->upstream = upstream_read(config, node);
    if (config->errors > errors)
        return false;
    /* A relative socket path means something else in each file. */
    if (single && !strstr(node->text, "unix:"))
        *table_place(config, upstreams, bytes_of(node->text)) = (void *)settings->upstream;
    return true;
}

static const struct config_type upstreams_type = {"map of upstreams", parse_upstreams};
static const struct config_type proxy_type = {"upstream", parse_proxy};

#define AT(member) offsetof(struct proxy_settings, member)

static const struct config_option options[] = {
    {"upstreams", &upstreams_type, AT(named), "", .levels = LEVEL_TOP,
     .help = "Named groups of backend servers."},
    {"proxy", &proxy_type, AT(upstream), .levels = LEVEL_ROUTE,
     .help = "Passes requests to this upstream, or to these addresses."},
    {"upstream_connect_timeout", &config_duration, AT(connect_timeout), "5s", .min = 1,
     .help = "The time to connect, for each server tried."},
    {"upstream_send_timeout", &config_duration, AT(send_timeout), "60s", .min = 1,
     .help = "Time in which the backend takes no byte."},
    {"upstream_read_timeout", &config_duration, AT(read_timeout), "60s", .min = 1,
     .help = "Silence from the backend once the request is sent."},
    {"max_response_head", &config_size, AT(max_head), "64KiB", .min = KiB, .max = MiB,
     .help = "The status line and fields together."},
    {0},
};

static bool is_given(const void *settings)
{
    return ((const struct proxy_settings *)settings)->upstream != NULL;
}

const struct module proxy_module = {
    .name = "proxy",
    .section = {options, sizeof(struct proxy_settings)},
    .applies = is_given,
    .handlers[PHASE_CONTENT] = relay_start,
};
