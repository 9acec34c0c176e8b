/* Socket addresses, from and to text. */
#pragma once

#include <netinet/in.h>
#include <sys/un.h>

#include "config/node.h"
#include "proxy/common/bytes.h"

/* The other end of a connection. Of a Unix one, only the family is kept. */
union peer {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
};

struct address {
    const char *text; /* 127.0.0.1:80, [::1]:80 or unix:PATH */
    socklen_t length;
    union {
        union peer ip;
        struct sockaddr any;
        struct sockaddr_un local;
    };
};

struct addresses {
    struct address *items;
    size_t count;
    bool everywhere;  /* no host was given: these are the wildcards of IPv4 and IPv6 */
    bool secure;      /* it was written https:// */
    const char *host; /* as written; NULL for a Unix socket */
};

/*
 * Reads [http[s]://]HOST:PORT or unix:PATH, and looks a name up, which blocks. If that fails, it
 * records why and returns no address.
 */
struct addresses address_parse(struct config *config, const struct config_node *node);

/* IPv4 clients of an IPv6 socket come out as IPv4. */
union peer peer_from(const struct sockaddr *address);

enum { PEER_TEXT_SIZE = INET6_ADDRSTRLEN };

char *put_peer(char *to, const union peer *peer);

/* Returns 0 for a Unix peer. */
unsigned peer_port(const union peer *peer);
