/*
 * Loopback TCP on one ring per process, as cheaply as the kernel allows: direct descriptors,
 * multishot accept and recv, provided buffers and one io_uring_enter a turn.
 */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>

#include "bench/tools/tool.h"

struct net_settings {
    unsigned batch;
    unsigned batch_us;
    bool bulk;
};

extern struct net_settings net_settings;

/* The last entries of each tool's option table. */
// clang-format off
#define NET_OPTIONS                                                                    \
    {"--batch", "events to wait for in each turn",                                     \
     .number = &net_settings.batch, .min = 1, .max = 1024},                            \
    {"--batch-us", "longest wait for a full batch, in microseconds",                   \
     .number = &net_settings.batch_us, .max = 100000},                                 \
    {"--bulk", "receive into a few large buffers", .flag = &net_settings.bulk},        \
    {0}
// clang-format on

/* Received bytes. The holder may use `next`, and gives the buffer back with buffer_release(). */
struct buffer {
    char *data;
    size_t size;
    struct buffer *next;
};

struct channel;

struct channel_events {
    /* Only after channel_connect(). */
    void (*connected)(struct channel *);
    /* Hands over the buffer, or NULL when the peer has finished sending. */
    void (*received)(struct channel *, struct buffer *);
    /* Optional. Everything given to channel_send() is with the kernel. */
    void (*sent)(struct channel *);
    /* The last event, after channel_close() or a failure. The channel may be freed or reused. */
    void (*closed)(struct channel *);
};

/* A connection, embedded in its owner. */
struct channel {
    const struct channel_events *events;
    int slot;         /* the direct descriptor, or -1 */
    unsigned pending; /* operations whose last completion is still due */
    unsigned sends;   /* how many of those are sends */
    size_t unsent;
    struct sockaddr_in peer;
    bool closing;
    bool starved; /* its recv ended for lack of a buffer */
    TAILQ_ENTRY(channel) starved_link;
};

void net_start(void);

/* Calls `accepted` with the slot of each new connection to 127.0.0.1:`port`. */
void net_listen(unsigned port, void (*accepted)(int slot));

/* Submits, waits for at most a few milliseconds, and delivers the events. */
void net_turn(void);

/* A turn normally waits for more than `sent` events. Call this when work hangs on one of them. */
void net_hurry(void);

void buffer_release(struct buffer *buffer);

void channel_adopt(struct channel *channel, const struct channel_events *events, int slot);
void channel_connect(struct channel *channel, const struct channel_events *events, unsigned port);

/* Starts the `received` events. */
void channel_receive(struct channel *channel);

/* Borrows `data` until `sent` or `closed`. Sends in flight together may be reordered. */
void channel_send(struct channel *channel, const void *data, size_t size);

/* Ends the sending direction; call it with no send in flight. */
void channel_shutdown(struct channel *channel);

/* Only `closed` follows, in a later turn. Calling it again meanwhile is harmless. */
void channel_close(struct channel *channel);
