#include "bench/tools/link.h"

#include <stdlib.h>

#include "bench/tools/tls.h"

enum {
    MAX_RECORD_TEXT = 16 << 10,
};

static struct link *link_of(struct channel *channel)
{
    return container_of(channel, struct link, channel);
}

static void become_ready(struct link *link)
{
    link->ready = true;
    link->events->ready(link);
}

/* One send at a time keeps the records in order. */
static void send_records(struct channel *channel)
{
    struct link *link = link_of(channel);
    struct bytes spare = link->sending;

    if (link->queued.size == 0 || channel->sends > 0 || channel->closing)
        return;
    spare.size = 0;
    link->sending = link->queued;
    link->queued = spare;
    channel_send(channel, link->sending.data, link->sending.size);
}

/* Returns false if TLS failed. */
static bool receive_records(struct link *link, const struct buffer *buffer)
{
    static char text[MAX_RECORD_TEXT];
    long size = 0;

    tls_feed(link->tls, buffer->data, buffer->size);
    if (!link->ready) {
        enum tls_state state = tls_handshake(link->tls);

        if (state != TLS_READY)
            return state != TLS_FAILED;
        become_ready(link);
    }
    while (!link->channel.closing && (size = tls_read(link->tls, text, sizeof(text))) > 0)
        link->events->received(link, text, size);
    return size >= 0;
}

static void on_connected(struct channel *channel)
{
    struct link *link = link_of(channel);

    if (link->alpn) {
        link->tls = tls_open(link->alpn, &link->queued);
        send_records(channel);
    } else {
        become_ready(link);
    }
    channel_receive(channel);
}

static void on_received(struct channel *channel, struct buffer *buffer)
{
    struct link *link = link_of(channel);

    if (!buffer) {
        link_close(link);
        return;
    }
    if (!link->tls) {
        link->events->received(link, buffer->data, buffer->size);
    } else if (receive_records(link, buffer)) {
        send_records(channel);
    } else {
        link->tls_failed = true;
        link_close(link);
    }
    buffer_release(buffer);
}

static void on_closed(struct channel *channel)
{
    struct link *link = link_of(channel);

    if (link->tls)
        tls_free(link->tls);
    free(link->queued.data);
    free(link->sending.data);
    link->events->closed(link);
}

void link_connect(struct link *link, const struct link_events *events, unsigned port,
                  const char *alpn)
{
    static const struct channel_events channel_events = {
        .connected = on_connected,
        .received = on_received,
        .sent = send_records,
        .closed = on_closed,
    };

    *link = (struct link){.events = events, .alpn = alpn};
    channel_connect(&link->channel, &channel_events, port);
}

void link_send(struct link *link, const void *data, size_t size)
{
    if (link->tls)
        tls_write(link->tls, data, size);
    else
        channel_send(&link->channel, data, size);
}

void link_close(struct link *link)
{
    channel_close(&link->channel);
}
