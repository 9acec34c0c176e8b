/* Reading an upstream's configuration. */
#include "proxy/upstream/upstream.h"

#include "config/option.h"
#include "proxy/common/local.h"

struct written_server {
    const struct config_node *address;
    uint32_t weight;
};

static const struct config_option server_options[] = {
    {"address", &config_tree, offsetof(struct written_server, address), .required = true,
     .help = "HOST:PORT or unix:PATH. Each address of a name becomes a server."},
    {"weight", &config_number, offsetof(struct written_server, weight), "1", .min = 1, .max = 1000,
     .help = "The server's share of the requests."},
    {0},
};

static const struct config_option upstream_options[] = {
    {"servers", &config_tree, offsetof(struct upstream, written_servers), .required = true,
     .help = "The backends."},
    {"max_idle", &config_number, offsetof(struct upstream, max_idle), "4096",
     .help = "Idle connections kept per server and worker; 0 turns the pool off."},
    {"idle_timeout", &config_duration, offsetof(struct upstream, idle_timeout), "60s", .min = 1,
     .help = "How long an idle connection is kept."},
    {0},
};

struct resolved {
    struct addresses addresses;
    uint32_t weight;
};

static struct resolved read_server(struct config *config, const struct config_node *node)
{
    struct written_server written = {0};
    struct addresses addresses = {0};

    config_defaults(config, server_options, &written);
    config_read(config, server_options, node, &written);
    if (written.address)
        addresses = address_parse(config, written.address);
    if (written.address && addresses.everywhere)
        config_error(config, written.address->at, "bad address '%s': a server needs a host",
                     written.address->text);
    return (struct resolved){addresses, written.weight};
}

static void read_servers(struct config *config, struct upstream *upstream)
{
    size_t entries = config_length(upstream->written_servers), total = 0;
    struct resolved *resolved = config_alloc(config, entries, sizeof *resolved);

    if (upstream->written_servers && !entries)
        config_error(config, upstream->written_servers->at, "'servers' is empty");
    for (size_t i = 0; i < entries; i++) {
        resolved[i] = read_server(config, config_item(upstream->written_servers, i));
        total += resolved[i].addresses.count;
    }
    upstream->servers = config_alloc(config, total, sizeof *upstream->servers);
    for (size_t i = 0; i < entries; i++)
        for (size_t j = 0; j < resolved[i].addresses.count; j++)
            upstream->servers[upstream->server_count++] =
                (struct server){resolved[i].addresses.items[j], resolved[i].weight};
}

const struct upstream *upstream_read(struct config *config, const struct config_node *node)
{
    struct upstream *upstream = config_alloc(config, 1, sizeof *upstream);

    config_defaults(config, upstream_options, upstream);
    config_read(config, upstream_options, node, upstream);
    read_servers(config, upstream);
    upstream_schedule(config, upstream);
    upstream->state_key = local_key();
    return upstream;
}
