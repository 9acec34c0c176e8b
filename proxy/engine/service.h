/* Where requests enter the engine. */
#pragma once

#include "proxy/engine/sites.h"
#include "proxy/http/stream.h"

/* One worker's door to an address. Connections point here, and never into the configuration. */
struct service {
    struct http_service http;
    const struct binding *binding;
};

/* Requests that begin from now on are served by this binding. */
void service_bind(struct service *service, const struct binding *binding);
