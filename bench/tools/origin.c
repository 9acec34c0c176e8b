/* The benchmark's backend: each response is built once and then costs one send. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "bench/tools/message.h"
#include "bench/tools/net.h"
#include "bench/tools/payload.h"

enum {
    CHUNK_SIZE = 1024,
    MAX_RESPONSES = 16,
};

struct response {
    size_t body_size;
    bool chunked;
    char *text;
    size_t size;
};

struct connection {
    struct channel channel;
    struct message request;
    bool last_response;
};

static const char not_found[] = "HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n";
static const char bad_request[] = "HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\n\r\n";

static void write_head(FILE *out)
{
    time_t now = time(NULL);
    struct tm fields;
    char date[32];

    strftime(date, sizeof(date), "%a, %d %b %Y %T GMT", gmtime_r(&now, &fields));
    fprintf(out,
            "HTTP/1.1 200 OK\r\n"
            "Server: origin\r\n"
            "Date: %s\r\n"
            "Content-Type: text/plain; charset=utf-8\r\n"
            "Cache-Control: private, max-age=0\r\n"
            "ETag: \"5f3e1c9a-7b2d\"\r\n",
            date);
}

static void write_chunked_body(FILE *out, size_t size)
{
    fputs("Transfer-Encoding: chunked\r\n\r\n", out);
    for (size_t offset = 0; offset < size; offset += CHUNK_SIZE) {
        size_t chunk = size - offset < CHUNK_SIZE ? size - offset : CHUNK_SIZE;

        fprintf(out, "%zx\r\n", chunk);
        payload_write(out, offset, chunk);
        fputs("\r\n", out);
    }
    fputs("0\r\n\r\n", out);
}

static void build_response(struct response *response)
{
    FILE *out = open_memstream(&response->text, &response->size);

    if (!out)
        tool_fail("build a response", errno);
    write_head(out);
    if (response->chunked) {
        write_chunked_body(out, response->body_size);
    } else {
        fprintf(out, "Content-Length: %zu\r\n\r\n", response->body_size);
        payload_write(out, 0, response->body_size);
    }
    if (fclose(out) != 0)
        tool_fail("build a response", errno);
}

/* Responses are never freed or changed, since any number of sends may be reading them. */
static const struct response *response_of(size_t body_size, bool chunked)
{
    static struct response responses[MAX_RESPONSES];

    for (struct response *response = responses; response < responses + MAX_RESPONSES; response++) {
        if (!response->text) {
            *response = (struct response){.body_size = body_size, .chunked = chunked};
            build_response(response);
        }
        if (response->body_size == body_size && response->chunked == chunked)
            return response;
    }
    return NULL;
}

static const char *after_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static const struct response *route(const char *request_line)
{
    const char *target = request_line + strcspn(request_line, "/");
    const char *chunked = after_prefix(target, "/chunked/");
    const char *digits = chunked ? chunked : after_prefix(target, "/bytes/");
    char *end;

    if (!digits)
        return NULL;

    size_t size = strtoul(digits, &end, 10);

    return end != digits && size <= PAYLOAD_MAX ? response_of(size, chunked != NULL) : NULL;
}

static void respond(struct connection *connection)
{
    const struct response *response = route(connection->request.start_line);

    if (connection->request.body_differs)
        channel_send(&connection->channel, bad_request, sizeof(bad_request) - 1);
    else if (!response)
        channel_send(&connection->channel, not_found, sizeof(not_found) - 1);
    else
        channel_send(&connection->channel, response->text, response->size);
    connection->last_response = connection->request.wants_close;
    connection->request = (struct message){0};
    if (connection->last_response)
        net_hurry();
}

static void on_received(struct channel *channel, struct buffer *buffer)
{
    struct connection *connection = container_of(channel, struct connection, channel);

    if (!buffer) {
        connection->last_response = true;
        if (channel->sends == 0)
            channel_close(channel);
        return;
    }

    enum message_state state = message_feed(&connection->request, buffer->data, buffer->size);

    buffer_release(buffer);
    if (state == MESSAGE_COMPLETE)
        respond(connection);
    else if (state == MESSAGE_MALFORMED)
        channel_close(channel);
}

static void on_sent(struct channel *channel)
{
    if (container_of(channel, struct connection, channel)->last_response)
        channel_close(channel);
}

static void on_closed(struct channel *channel)
{
    free(container_of(channel, struct connection, channel));
}

static void on_accepted(int slot)
{
    static const struct channel_events events = {
        .received = on_received,
        .sent = on_sent,
        .closed = on_closed,
    };
    struct connection *connection = tool_alloc(sizeof(*connection));

    channel_adopt(&connection->channel, &events, slot);
    channel_receive(&connection->channel);
}

int main(int argc, char **argv)
{
    unsigned port = 0;
    const struct tool_option options[] = {
        {"--port", "port to listen on, at 127.0.0.1", .number = &port, .min = 1, .max = 65535},
        NET_OPTIONS,
    };

    tool_parse_options(argc, argv,
                       "Answers /bytes/N and /chunked/N with N bytes, and a damaged request body "
                       "with 400.",
                       options);
    payload_init();
    net_start();
    net_listen(port, on_accepted);
    for (;;)
        net_turn();
}
