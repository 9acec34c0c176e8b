/* A client's connection, plain or with TLS. */
#pragma once

#include "bench/tools/bytes.h"
#include "bench/tools/net.h"

struct link;

struct link_events {
    void (*ready)(struct link *);
    void (*received)(struct link *, const char *data, size_t size);
    /* The last event, after which the link may be reused. */
    void (*closed)(struct link *);
};

struct link {
    struct channel channel;
    const struct link_events *events;
    const char *alpn;
    struct tls *tls;
    bool ready;
    bool tls_failed;
    struct bytes queued, sending; /* TLS records */
};

/* `alpn` names the protocol to speak over TLS, or is NULL for a plain connection. */
void link_connect(struct link *link, const struct link_events *events, unsigned port,
                  const char *alpn);

/* Call it within `ready` or `received`. A plain link borrows `data` until it is closed. */
void link_send(struct link *link, const void *data, size_t size);

void link_close(struct link *link);
