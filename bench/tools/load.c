/*
 * A closed-loop load generator: each client sends its next request when it has read and checked
 * the last response. It prints three lines: "start" and "stop" around the measured period, so that
 * its parent can watch the server over the same time, and then the result as JSON.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/tools/dialogue.h"
#include "bench/tools/histogram.h"
#include "bench/tools/payload.h"

enum {
    MAX_CLIENTS = 60000,
    MAX_STREAMS = 100, /* what a server is taken to allow until it says */
    MAX_MS = 3600000,
};

enum outcome {
    GOOD,
    BAD_STATUS,
    BAD_LENGTH,
    BAD_BODY,
    BAD_FRAMING,
    BAD_STREAM,
    BAD_TLS,
    BAD_CONNECTION,
    TIMED_OUT,
    OUTCOMES,
};

static const char *const error_names[OUTCOMES] = {
    [BAD_STATUS] = "status",         [BAD_LENGTH] = "length", [BAD_BODY] = "body",
    [BAD_FRAMING] = "framing",       [BAD_STREAM] = "reset",  [BAD_TLS] = "TLS",
    [BAD_CONNECTION] = "connection", [TIMED_OUT] = "timeout",
};

enum client_state {
    ASKING,  /* connecting, or awaiting a response */
    LEAVING, /* awaiting the end of the connection, to open the next */
    RESTING, /* holding its connection open in silence */
    FAILED,
};

struct client {
    struct dialogue dialogue;
    enum client_state state;
    bool asks_once;
    bool opened;      /* its first request has an outcome */
    unsigned awaited; /* responses */
    uint64_t connecting_since;
};

static struct {
    unsigned port, connections, streams, idle, expected_size, warmup_ms, duration_ms, timeout_ms;
    bool tls, hold;
    struct request_shape request;
} settings = {
    .connections = 1,
    .expected_size = 1024,
    .warmup_ms = 250,
    .duration_ms = 1000,
    .timeout_ms = 5000,
    .request.path = "/bytes/1024",
};

static struct {
    const struct protocol *protocol;
    struct client *clients;
    unsigned started, opened; /* clients */
    unsigned busy;            /* clients that are asking or leaving */
    bool measuring, stopping;
    uint64_t outcomes[OUTCOMES];
    struct histogram latency; /* of good responses in the measured period */
} run;

static const struct link_events client_events;

static struct client *client_of(struct link *link)
{
    return container_of(link, struct client, dialogue.link);
}

/* The latency of a connection's first request includes connecting. */
static void open_connection(struct client *client)
{
    client->state = ASKING;
    client->connecting_since = tool_now_ns();
    link_connect(&client->dialogue.link, &client_events, settings.port,
                 settings.tls ? run.protocol->alpn : NULL);
}

static void record(struct client *client, enum outcome outcome)
{
    run.outcomes[outcome]++;
    run.opened += !client->opened;
    client->opened = true;
}

static void retire(struct client *client, enum client_state state)
{
    run.busy -= client->state == ASKING || client->state == LEAVING;
    client->state = state;
}

/* A client whose connection failed stays out, or a dead server would be met with a flood. */
static void fail(struct client *client, enum outcome outcome)
{
    record(client, outcome);
    retire(client, FAILED);
}

static enum outcome judge(const struct answer *answer)
{
    if (answer->reset)
        return BAD_STREAM;
    if (!answer->status_ok)
        return BAD_STATUS;
    if (answer->body_size != settings.expected_size)
        return BAD_LENGTH;
    return answer->body_differs ? BAD_BODY : GOOD;
}

static bool on_answer(struct dialogue *dialogue, const struct answer *answer)
{
    struct client *client = client_of(&dialogue->link);
    enum outcome outcome = judge(answer);

    record(client, outcome);
    if (outcome == GOOD && run.measuring)
        histogram_add(&run.latency, answer->latency_ns);

    if (!client->asks_once && (settings.request.close || answer->wants_close))
        client->state = LEAVING;
    else if (!client->asks_once && !run.stopping)
        return true;
    else if (--client->awaited == 0)
        retire(client, RESTING);
    return false;
}

static void on_ready(struct link *link)
{
    struct client *client = client_of(link);

    client->awaited = settings.streams > 0 ? settings.streams : 1;
    client->dialogue.answered = on_answer;
    run.protocol->begin(&client->dialogue, client->awaited, client->connecting_since);
}

static void on_received(struct link *link, const char *data, size_t size)
{
    struct client *client = client_of(link);

    if (!run.protocol->feed(&client->dialogue, data, size)) {
        fail(client, BAD_FRAMING);
        link_close(link);
    }
}

static void on_closed(struct link *link)
{
    struct client *client = client_of(link);

    if (link->ready)
        run.protocol->end(&client->dialogue);
    if (link->tls_failed)
        fail(client, BAD_TLS);
    else if (client->state == LEAVING && run.stopping)
        retire(client, RESTING);
    else if (client->state == LEAVING)
        open_connection(client);
    else if (client->state != FAILED)
        fail(client, BAD_CONNECTION);
}

static const struct link_events client_events = {
    .ready = on_ready,
    .received = on_received,
    .closed = on_closed,
};

static uint64_t deadline_in(unsigned milliseconds)
{
    return tool_now_ns() + milliseconds * UINT64_C(1000000);
}

/*
 * How many clients may await their first answer. More could overflow a listen queue, and a crowd of
 * idle ones would leave the server holding memory that their idleness does not need.
 */
static unsigned max_opening(void)
{
    return run.started < settings.idle ? 64 : 512;
}

/* Opens the idle clients and then the others, for as long as the server makes progress. */
static void open_clients(void)
{
    unsigned total = settings.idle + settings.connections;
    uint64_t deadline = 0;

    run.clients = tool_alloc(total * sizeof(*run.clients));
    do {
        for (; run.started < total && run.started - run.opened < max_opening(); run.started++) {
            run.clients[run.started].asks_once = run.started < settings.idle;
            open_connection(&run.clients[run.started]);
            run.busy++;
            deadline = deadline_in(settings.timeout_ms);
        }
        net_turn();
    } while (run.opened < total && tool_now_ns() < deadline);
    run.outcomes[TIMED_OUT] += total - run.opened;
}

static void run_for(unsigned milliseconds)
{
    uint64_t deadline = deadline_in(milliseconds);

    while (run.busy > 0 && tool_now_ns() < deadline)
        net_turn();
}

static void announce(const char *line)
{
    puts(line);
    fflush(stdout);
}

/* Returns the length of the measured period in seconds. */
static double measure(void)
{
    announce("start");

    uint64_t start = tool_now_ns();

    run.measuring = true;
    run_for(settings.duration_ms);
    run.measuring = false;

    uint64_t stop = tool_now_ns();

    announce("stop");
    return (double)(stop - start) / 1e9;
}

/* Collects the last responses, so that a request which the server lost does not go unnoticed. */
static void drain(void)
{
    run.stopping = true;
    run_for(settings.timeout_ms);
    for (unsigned i = 0; i < run.started; i++) {
        const struct client *client = &run.clients[i];

        if (client->opened && (client->state == ASKING || client->state == LEAVING))
            run.outcomes[TIMED_OUT]++;
    }
}

static double latency_us(double fraction)
{
    return (double)histogram_quantile(&run.latency, fraction) / 1e3;
}

/* Returns the number of errors, which count from the first connection to the last. */
static uint64_t report(double seconds)
{
    uint64_t errors = 0;

    printf("{\"requests\": %" PRIu64 ", \"seconds\": %.9f, \"p50_us\": %.1f, \"p99_us\": %.1f, "
           "\"errors\": {",
           run.latency.total, seconds, latency_us(0.5), latency_us(0.99));
    for (int outcome = GOOD + 1; outcome < OUTCOMES; outcome++) {
        if (run.outcomes[outcome] > 0)
            printf("%s\"%s\": %" PRIu64, errors > 0 ? ", " : "", error_names[outcome],
                   run.outcomes[outcome]);
        errors += run.outcomes[outcome];
    }
    announce("}}");
    return errors;
}

static const struct tool_option options[] = {
    {"--port", "the server's port, at 127.0.0.1", .number = &settings.port, .min = 1, .max = 65535},
    {"--tls", "use TLS 1.3 with AES-128-GCM and X25519, and never resume", .flag = &settings.tls},
    {"--streams", "use HTTP/2, with this many requests at once on each connection",
     .number = &settings.streams, .max = MAX_STREAMS},
    {"--path", "what to request", .text = &settings.request.path},
    {"--expect", "size of a correct response body", .number = &settings.expected_size,
     .max = PAYLOAD_MAX},
    {"--post", "POST a body of this size; 0 means GET", .number = &settings.request.body_size,
     .max = PAYLOAD_MAX},
    {"--header-bytes", "add this many bytes of request fields",
     .number = &settings.request.header_bytes, .max = 1 << 20},
    {"--close", "open a connection for each request", .flag = &settings.request.close},
    {"--connections", "clients that keep asking", .number = &settings.connections, .min = 1,
     .max = MAX_CLIENTS},
    {"--idle", "more clients, which ask once and stay connected", .number = &settings.idle,
     .max = MAX_CLIENTS},
    {"--warmup-ms", "time from all clients being answered to the start",
     .number = &settings.warmup_ms, .max = MAX_MS},
    {"--duration-ms", "time to measure", .number = &settings.duration_ms, .min = 1, .max = MAX_MS},
    {"--timeout-ms", "patience for the first and last responses", .number = &settings.timeout_ms,
     .min = 1, .max = MAX_MS},
    {"--hold", "afterwards, stay connected until standard input ends", .flag = &settings.hold},
    NET_OPTIONS,
};

static const struct protocol *choose_protocol(void)
{
    const struct request_shape *request = &settings.request;

    if (settings.streams == 0)
        return &http1_protocol;
    if (!settings.tls || request->body_size > 0 || request->header_bytes > 0 || request->close)
        tool_refuse("--streams", "needs --tls, and excludes --post, --header-bytes and --close");
    return &http2_protocol;
}

int main(int argc, char **argv)
{
    tool_parse_options(argc, argv,
                       "Loads an HTTP server and checks each response against the origin's.\n"
                       "Exits with 1 if any was wrong or missing.",
                       options);
    payload_init();
    run.protocol = choose_protocol();
    run.protocol->prepare(&settings.request);
    net_start();

    open_clients();
    run_for(settings.warmup_ms);
    double seconds = measure();
    drain();
    uint64_t errors = report(seconds);

    while (settings.hold && getchar() != EOF)
        continue;
    return errors > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
