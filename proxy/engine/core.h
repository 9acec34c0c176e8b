/* The engine's own options: limits on clients, and the tree of sites and routes. */
#pragma once

#include "proxy/engine/plan.h"
#include "proxy/http/stream.h"

struct core_settings {
    const struct config_node *sites, *listen, *hosts, *routes;
    uint32_t head_timeout, keepalive_timeout;
    uint64_t max_head;
    bool http2;
    struct client_timeouts timeouts;
};

extern const struct module core_module;
