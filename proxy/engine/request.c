/* The phase engine. */
#include "proxy/engine/request.h"

#include "proxy/engine/response.h"

static void release(struct task *task)
{
    arena_free(container_of(task, struct request, owner.release)->arena);
}

static void finish(struct request *request)
{
    stream_close(request->stream);
    for (const struct step *step = request->plan->log_steps; step->handler; step++)
        step->handler(request, step->settings);
    owner_retire(&request->owner);
}

static void skip_rest_of_phase(struct request *request)
{
    enum phase phase = request->step[-1].phase;

    while (request->step->handler && request->step->phase == phase)
        request->step++;
}

static void run(struct request *request, enum verdict verdict)
{
    while (verdict == VERDICT_NEXT_HANDLER || verdict == VERDICT_NEXT_PHASE) {
        const struct step *step;

        if (verdict == VERDICT_NEXT_PHASE)
            skip_rest_of_phase(request);
        step = request->step++;
        verdict = step->handler ? step->handler(request, step->settings)
                                : response_fail(request, FAULT(NO_ROUTE, NULL));
    }
    if (verdict == VERDICT_FINISHED)
        finish(request);
}

enum verdict request_wait(struct request *request, struct waiter *waiter)
{
    request->waiter = waiter;
    return VERDICT_WAIT;
}

void request_resume(struct request *request, enum verdict verdict)
{
    struct waiter *waiter = request->waiter;

    request->waiter = NULL;
    waiter->events->release(waiter);
    run(request, verdict);
}

void request_enter(struct request *request, const struct plan *plan)
{
    struct stream_limits *limits = &request->stream->limits;

    request->plan = plan;
    request->step = plan->steps;
    limits->read_timeout = plan->timeouts.request_body;
    limits->send_timeout = plan->timeouts.send;
    limits->tunnel_timeout = plan->timeouts.tunnel;
}

static struct waiter *waiter_of(const struct stream *stream)
{
    return ((struct request *)stream->user)->waiter;
}

static bool on_body(struct stream *stream, const struct chunk *chunk)
{
    return waiter_of(stream)->events->body(waiter_of(stream), chunk);
}

static void on_end(struct stream *stream, const struct fields *trailers)
{
    waiter_of(stream)->events->end(waiter_of(stream), trailers);
}

static void on_drained(struct stream *stream)
{
    struct waiter *waiter = waiter_of(stream);

    if (waiter->events->drained)
        waiter->events->drained(waiter);
}

static void on_failed(struct stream *stream, struct fault fault)
{
    request_resume(stream->user, response_fail(stream->user, fault));
}

/* Between events a request is always waiting, so there is a waiter to tell. */
static const struct stream_events client_events = {
    .body = on_body,
    .end = on_end,
    .drained = on_drained,
    .failed = on_failed,
};

void request_start(struct request *request, enum verdict verdict)
{
    owner_init(&request->owner, release);
    request->stream->events = &client_events;
    request->stream->user = request;
    run(request, verdict);
}
