#include "proxy/engine/core.h"

#define AT(member) offsetof(struct core_settings, member)

static const struct config_option options[] = {
    {"sites", &config_tree, AT(sites), .levels = LEVEL_TOP, .required = true,
     .help = "The sites to serve."},
    {"listen", &config_tree, AT(listen), .levels = LEVEL_SITE, .required = true,
     .help = "The addresses that the site is served on."},
    {"hosts", &config_tree, AT(hosts), .levels = LEVEL_SITE,
     .help = "Names and *.wildcards. Without any, it is the default site of its addresses."},
    {"routes", &config_tree, AT(routes), .levels = LEVEL_SITE, .required = true,
     .help = "What to do with each path."},
    {"http2", &config_flag, AT(http2), "true", .levels = LEVEL_TOP,
     .help = "Offer HTTP/2 to clients."},
    {"request_head_timeout", &config_duration, AT(head_timeout), "30s", .min = 1,
     .levels = LEVEL_TOP, .help = "The total time that a request head may take."},
    {"keepalive_timeout", &config_duration, AT(keepalive_timeout), "75s", .levels = LEVEL_TOP,
     .help = "Silence between requests; 0 turns keep-alive off."},
    {"max_request_head", &config_size, AT(max_head), "64KiB", .min = KiB, .max = MiB,
     .levels = LEVEL_TOP, .help = "The request line and fields together."},
    {"request_body_timeout", &config_duration, AT(timeouts.request_body), "60s", .min = 1,
     .help = "Silence while the client owes body bytes."},
    {"send_timeout", &config_duration, AT(timeouts.send), "60s", .min = 1,
     .help = "Time in which the client takes no byte."},
    {"tunnel_timeout", &config_duration, AT(timeouts.tunnel), "1h", .min = 1,
     .help = "Silence in both directions of an upgraded connection."},
    {0},
};

const struct module core_module = {
    .name = "core",
    .section = {options, sizeof(struct core_settings)},
};
