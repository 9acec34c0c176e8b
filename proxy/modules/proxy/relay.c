#include "proxy/modules/proxy/relay.h"

#include "proxy/engine/response.h"
#include "proxy/upstream/call.h"

struct relay {
    struct waiter waiter;
    struct call call;
    struct request *request;
    struct head head;
    bool uploading, responding;
};

/* A client's claims about earlier hops are not believed, so they are not repeated. */
static struct fields fields_to_forward(struct arena *arena, const struct fields *from, size_t extra)
{
    struct fields fields = {0};

    fields_reserve(&fields, from->count + extra, arena);
    for (size_t i = 0; i < from->count; i++)
        if (from->items[i].id != FIELD_FORWARDING)
            fields.items[fields.count++] = from->items[i];
    return fields;
}

static void make_head(struct head *head, const struct request *request)
{
    const struct tls_identity *identity = request->tls ? request_identity(request) : NULL;

    *head = *request->head;
    head->target = request->target;
    head->fields = fields_to_forward(request->arena, &request->head->fields, identity ? 5 : 3);
    fields_add(&head->fields, BYTES("X-Forwarded-For"), request_client_address(request));
    fields_add(&head->fields, BYTES("X-Forwarded-Proto"), bytes_of(request->scheme));
    if (head->authority.length)
        fields_add(&head->fields, BYTES("X-Forwarded-Host"), head->authority);
    if (identity) {
        fields_add(&head->fields, BYTES("Client-Cert"), identity->encoded);
        fields_add(&head->fields, BYTES("X-Forwarded-Client-Subject"), identity->subject);
    }
}

static void finish_if_done(struct relay *relay)
{
    if (!relay->uploading && !relay->responding)
        request_resume(relay->request, VERDICT_FINISHED);
}

static bool on_request_body(struct waiter *waiter, const struct chunk *chunk)
{
    struct relay *relay = container_of(waiter, struct relay, waiter);
    bool room = call_send_body(&relay->call, chunk);

    relay->request->stream->wants_pipes = call_takes_pipes(&relay->call);
    return room;
}

static void on_request_end(struct waiter *waiter, const struct fields *trailers)
{
    struct relay *relay = container_of(waiter, struct relay, waiter);
    struct arena *arena = relay->request->arena;
    struct fields *forwarded = NULL;

    if (trailers) {
        forwarded = arena_make(arena, struct fields);
        *forwarded = fields_to_forward(arena, trailers, 0);
    }
    call_send_end(&relay->call, forwarded);
    relay->uploading = false;
    finish_if_done(relay);
}

static void on_client_drained(struct waiter *waiter)
{
    struct relay *relay = container_of(waiter, struct relay, waiter);

    if (relay->call.stream)
        stream_resume(relay->call.stream);
}

static void on_release(struct waiter *waiter)
{
    struct relay *relay = container_of(waiter, struct relay, waiter);

    call_close(&relay->call);
}

static const struct waiter_events client_events = {
    .body = on_request_body,
    .end = on_request_end,
    .drained = on_client_drained,
    .release = on_release,
};

static void on_response_end(struct call *call, const struct fields *trailers)
{
    struct relay *relay = container_of(call, struct relay, call);

    response_end(relay->request, trailers);
    relay->responding = false;
    /* A backend that says yes early may still be reading. One that says no has heard enough. */
    relay->uploading &= relay->request->status < 300;
    finish_if_done(relay);
}

static void on_response_head(struct call *call, struct head *response)
{
    struct relay *relay = container_of(call, struct relay, call);
    bool has_body = response->has_body;

    response_send_head(relay->request, response);
    if (status_is_interim(response->status))
        return;
    call->stream->wants_pipes = response_takes_pipes(relay->request);
    if (response->status == 101) {
        relay->uploading = true;
        request_read_body(relay->request);
    } else if (!has_body) {
        on_response_end(call, NULL);
    }
}

static bool on_response_body(struct call *call, const struct chunk *chunk)
{
    return response_write(container_of(call, struct relay, call)->request, chunk);
}

static void on_backend_drained(struct call *call)
{
    struct relay *relay = container_of(call, struct relay, call);

    if (relay->uploading)
        request_read_body(relay->request);
}

static void on_failed(struct call *call, struct fault fault)
{
    struct relay *relay = container_of(call, struct relay, call);

    /* Having answered in full, a backend is free to hang up on the rest of the upload. */
    request_resume(relay->request,
                   relay->responding ? response_fail(relay->request, fault) : VERDICT_FINISHED);
}

static void on_retrying(struct call *call, struct fault fault)
{
    response_log_fault(container_of(call, struct relay, call)->request, fault,
                       fault.code == FAULT_UPSTREAM_CLOSED || fault.code == FAULT_UPSTREAM_REFUSED
                           ? LOG_INFO
                           : LOG_WARNING,
                       "retrying after");
}

static void on_server_chosen(struct call *call, const struct server *server)
{
    container_of(call, struct relay, call)->request->upstream_address = server->address.text;
}

static const struct call_events backend_events = {
    .chosen = on_server_chosen,
    .head = on_response_head,
    .body = on_response_body,
    .end = on_response_end,
    .drained = on_backend_drained,
    .failed = on_failed,
    .retrying = on_retrying,
};

enum verdict relay_start(struct request *request, const void *settings)
{
    const struct proxy_settings *proxy = settings;
    struct relay *relay = arena_make(request->arena, struct relay);

    relay->waiter.events = &client_events;
    relay->request = request;
    relay->uploading = request->head->has_body;
    relay->responding = true;
    make_head(&relay->head, request);
    relay->call = (struct call){
        .events = &backend_events,
        .upstream = proxy->upstream,
        .arena = request->arena,
        .head = &relay->head,
        .connect_timeout = proxy->connect_timeout,
        .limits = {proxy->read_timeout, proxy->send_timeout, request->plan->timeouts.tunnel,
                   proxy->max_head},
    };
    call_start(&relay->call);
    if (relay->uploading)
        request_read_body(request);
    return request_wait(request, &relay->waiter);
}
