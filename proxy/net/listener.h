/* Listening sockets. They belong to the process, and each worker accepts from one of them. */
#pragma once

#include "config/option.h"
#include "proxy/net/address.h"

struct listen_options {
    const struct config_node *address;
    uint32_t backlog, fast_open;
    bool ipv6_only, deferred_accept;
};

extern const struct config_option listen_options[];

struct listener {
    struct address address;
    struct listen_options options;
    bool optional; /* the IPv6 half of "every address", on a host that may have no IPv6 */
    int *sockets;
    size_t socket_count;
    struct listener *next;
};

bool listen_options_equal(const struct listen_options *a, const struct listen_options *b);

/* Opens all of them for that many workers. Failures are recorded as the configuration's errors. */
void listeners_open(struct config *config, struct listener *first, size_t workers);
void listeners_close(struct listener *first);

/* Returns -1 for an optional listener that was left out. */
static inline int listener_socket(const struct listener *listener, size_t worker)
{
    return listener->socket_count ? listener->sockets[worker % listener->socket_count] : -1;
}
