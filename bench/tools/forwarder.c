/*
 * Copies bytes between each client and a backend connection of its own, and parses nothing. What
 * it costs is what the kernel charges for a proxy's receives and sends.
 */
#include <errno.h>
#include <stdlib.h>

#include "bench/tools/net.h"
#include "bench/tools/splicer.h"

/* One of a pair of connections. Both are freed once both have closed. */
struct side {
    struct channel channel;
    struct side *other;
    struct buffer *first, *last; /* to send on this side; the first is in flight */
    bool drained;                /* nothing more will join that queue */
    bool closed;
};

static unsigned backend_port;

static struct side *side_of(struct channel *channel)
{
    return container_of(channel, struct side, channel);
}

static bool is_finished(const struct side *side)
{
    return side->drained && !side->first;
}

static void send_next(struct side *side)
{
    if (side->channel.closing)
        return;
    if (side->first)
        channel_send(&side->channel, side->first->data, side->first->size);
    else if (side->drained && is_finished(side->other))
        channel_close(&side->channel);
    else if (side->drained)
        channel_shutdown(&side->channel);
}

static void release_first(struct side *side)
{
    struct buffer *buffer = side->first;

    side->first = buffer->next;
    buffer_release(buffer);
}

static void on_connected(struct channel *channel)
{
    struct side *client = side_of(channel)->other;

    channel_receive(channel);
    channel_receive(&client->channel);
}

static void on_received(struct channel *channel, struct buffer *buffer)
{
    struct side *to = side_of(channel)->other;
    bool sending = to->first != NULL;

    if (!buffer)
        to->drained = true;
    else if (sending)
        to->last = to->last->next = buffer;
    else
        to->first = to->last = buffer;
    if (sending)
        net_hurry();
    else
        send_next(to);
}

static void on_sent(struct channel *channel)
{
    struct side *side = side_of(channel);

    release_first(side);
    send_next(side);
    if (side->first)
        net_hurry();
}

static void on_closed(struct channel *channel)
{
    struct side *side = side_of(channel);

    side->closed = true;
    while (side->first)
        release_first(side);
    if (side->other->closed) {
        free(side->other);
        free(side);
    } else {
        channel_close(&side->other->channel);
    }
}

static void on_accepted(int slot)
{
    static const struct channel_events events = {
        .connected = on_connected,
        .received = on_received,
        .sent = on_sent,
        .closed = on_closed,
    };
    struct side *client = tool_alloc(sizeof(*client));
    struct side *backend = tool_alloc(sizeof(*backend));

    client->other = backend;
    backend->other = client;
    channel_adopt(&client->channel, &events, slot);
    channel_connect(&backend->channel, &events, backend_port);
}

int main(int argc, char **argv)
{
    unsigned port = 0;
    bool splice = false;
    const struct tool_option options[] = {
        {"--port", "port to listen on, at 127.0.0.1", .number = &port, .min = 1, .max = 65535},
        {"--to", "the backend's port", .number = &backend_port, .min = 1, .max = 65535},
        {"--splice", "move pages through pipes instead of copying on a ring", .flag = &splice},
        NET_OPTIONS,
    };

    tool_parse_options(argc, argv, "Forwards TCP connections without reading them.", options);
    if (splice && (net_settings.batch > 1 || net_settings.bulk))
        tool_fail("use --batch or --bulk with --splice", EINVAL);
    if (splice)
        splicer_run(port, backend_port);
    net_start();
    net_listen(port, on_accepted);
    for (;;)
        net_turn();
}
