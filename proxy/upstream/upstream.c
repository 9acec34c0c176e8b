/* Reading an upstream's configuration. */
#include "proxy/upstream/upstream.h"

#include "config/option.h"
#include "proxy/common/local.h"
#include "proxy/http/http1/http1.h"
#include "proxy/http/http2/http2.h"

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

static const char *const protocols[] = {"http1", "http2", NULL};
static const struct codec *const codecs[] = {&http1_codec, &http2_codec};

static const struct config_option upstream_options[] = {
    {"servers", &config_tree, offsetof(struct upstream, written_servers), .required = true,
     .help = "The backends."},
    {"protocol", &config_choice, offsetof(struct upstream, protocol), "http1", .choices = protocols,
     .help = "The version of HTTP that they speak."},
    {"tls", &tls_backend_type, offsetof(struct upstream, tls),
     .help = "Reach them over TLS, as with https:// addresses."},
    {"max_idle", &config_number, offsetof(struct upstream, max_idle), "4096",
     .help = "Idle connections kept per server and worker; 0 turns the pool off."},
    {"idle_timeout", &config_duration, offsetof(struct upstream, idle_timeout), "60s", .min = 1,
     .help = "How long an idle connection is kept."},
    {0},
};

struct resolved {
    struct addresses addresses;
    uint32_t weight;
    const struct tls_peer *tls;
};

static const struct tls_peer *read_tls(struct config *config, const struct upstream *upstream,
                                       const struct config_node *written,
                                       struct addresses addresses)
{
    static const struct tls_backend_options defaults = {.verify = true};

    if (upstream->tls.given && strncasecmp(written->text, "http://", 7) == 0)
        config_error(config, written->at, "'%s' is plain HTTP, but its upstream has 'tls'",
                     written->text);
    if (!upstream->tls.given && !addresses.secure)
        return NULL;
    return tls_peer_make(config, written->at, upstream->tls.given ? &upstream->tls : &defaults,
                         addresses.host);
}

static struct resolved read_server(struct config *config, const struct upstream *upstream,
                                   const struct config_node *node)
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
    return (struct resolved){
        addresses, written.weight,
        addresses.count ? read_tls(config, upstream, written.address, addresses) : NULL};
}

static void read_servers(struct config *config, struct upstream *upstream)
{
    size_t entries = config_length(upstream->written_servers), total = 0;
    struct resolved *resolved = config_alloc(config, entries, sizeof *resolved);

    if (upstream->written_servers && !entries)
        config_error(config, upstream->written_servers->at, "'servers' is empty");
    for (size_t i = 0; i < entries; i++) {
        resolved[i] = read_server(config, upstream, config_item(upstream->written_servers, i));
        if (resolved[i].addresses.count && resolved[0].addresses.count &&
            !resolved[i].tls != !resolved[0].tls)
            config_error(config, config_item(upstream->written_servers, i)->at,
                         "an upstream's servers are all https:// or none");
        total += resolved[i].addresses.count;
    }
    upstream->servers = config_alloc(config, total, sizeof *upstream->servers);
    for (size_t i = 0; i < entries; i++)
        for (size_t j = 0; j < resolved[i].addresses.count; j++)
            upstream->servers[upstream->server_count++] = (struct server){
                resolved[i].addresses.items[j], resolved[i].weight, resolved[i].tls};
}

const struct upstream *upstream_read(struct config *config, const struct config_node *node)
{
    struct upstream *upstream = config_alloc(config, 1, sizeof *upstream);

    config_defaults(config, upstream_options, upstream);
    config_read(config, upstream_options, node, upstream);
    read_servers(config, upstream);
    upstream_schedule(config, upstream);
    upstream->codec = codecs[upstream->protocol];
    upstream->state_key = local_key();
    return upstream;
}
