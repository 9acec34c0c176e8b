#include <stdlib.h>
#include <string.h>

#include "bench/tools/dialogue.h"
#include "bench/tools/message.h"

struct exchange {
    uint64_t asked_at;
    struct message response;
};

static char *request;
static size_t request_size;

static void prepare(const struct request_shape *shape)
{
    request = request_build(shape, &request_size);
}

static void ask(struct dialogue *dialogue, uint64_t now)
{
    *(struct exchange *)dialogue->state = (struct exchange){.asked_at = now};
    link_send(&dialogue->link, request, request_size);
}

static void begin(struct dialogue *dialogue, unsigned requests, uint64_t since)
{
    dialogue->state = tool_alloc(sizeof(struct exchange));
    ask(dialogue, since);
}

static void conclude(struct dialogue *dialogue, const struct exchange *exchange)
{
    static const char ok[] = "HTTP/1.1 200 ";
    uint64_t now = tool_now_ns();
    struct answer answer = {
        .latency_ns = now - exchange->asked_at,
        .status_ok = strncmp(exchange->response.start_line, ok, sizeof(ok) - 1) == 0,
        .body_size = exchange->response.body_size,
        .body_differs = exchange->response.body_differs,
        .wants_close = exchange->response.wants_close,
    };

    if (dialogue->answered(dialogue, &answer))
        ask(dialogue, now);
}

static bool feed(struct dialogue *dialogue, const char *data, size_t size)
{
    struct exchange *exchange = dialogue->state;
    enum message_state state = message_feed(&exchange->response, data, size);

    if (state == MESSAGE_COMPLETE)
        conclude(dialogue, exchange);
    return state != MESSAGE_MALFORMED;
}

static void end(struct dialogue *dialogue)
{
    free(dialogue->state);
}

const struct protocol http1_protocol = {"http/1.1", prepare, begin, feed, end};
