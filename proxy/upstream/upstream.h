/* A group of backend servers, and each worker's pools and turn-taking for it. */
#pragma once

#include "proxy/common/table.h"
#include "proxy/http/stream.h"
#include "proxy/net/pool.h"

struct server {
    struct address address;
    uint32_t weight;
    const struct tls_peer *tls; /* or NULL */
};

struct upstream {
    const struct config_node *written_servers;
    uint32_t max_idle, idle_timeout;
    unsigned protocol;
    struct tls_backend_options tls;

    const struct codec *codec;
    struct server *servers;
    size_t server_count;
    uint32_t *schedule; /* one round of turns, as indexes of servers */
    size_t turns;
    size_t state_key;
};

/* Reads a map of options, or just servers. Errors are recorded; the result is never NULL. */
const struct upstream *upstream_read(struct config *config, const struct config_node *node);

/* Fills in the schedule from the servers' weights. */
void upstream_schedule(struct config *config, struct upstream *upstream);

/* Returns the index of the server whose turn it is. `tried` may be NULL, and is not all true. */
size_t upstream_pick(const struct upstream *upstream, const bool *tried);

struct pool *upstream_pool(const struct upstream *upstream, size_t server);
