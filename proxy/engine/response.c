#include "proxy/engine/response.h"

#include "proxy/engine/grpc.h"

enum { LONGEST_LOGGED_TARGET = 300 };

static bool write_to_client(struct body_filter *writer, const struct chunk *chunk)
{
    struct request *request = container_of(writer, struct request, writer);

    request->body_bytes_sent += chunk->length;
    return stream_send_body(request->stream, chunk);
}

static void end_to_client(struct body_filter *writer, const struct fields *trailers)
{
    stream_send_end(container_of(writer, struct request, writer)->stream, trailers);
}

struct head *response_new(struct request *request, unsigned status, int64_t length)
{
    struct head *head = arena_make(request->arena, struct head);

    *head = (struct head){
        .status = (uint16_t)status,
        .reason = status_reason(status),
        .length = status_has_body(status) ? length : LENGTH_UNKNOWN,
        .has_body = status_has_body(status) && length != 0,
    };
    return head;
}

void response_add_field(struct request *request, struct head *head, struct bytes name,
                        struct bytes value)
{
    fields_reserve(&head->fields, 1, request->arena);
    fields_add(&head->fields, name, value);
}

void response_add_filter(struct request *request, struct body_filter *filter)
{
    struct body_filter **place = &request->output;

    while (*place != &request->writer)
        place = &(*place)->next;
    filter->next = &request->writer;
    *place = filter;
}

void response_send_head(struct request *request, struct head *head)
{
    if (!status_is_interim(head->status)) {
        request->writer = (struct body_filter){.write = write_to_client, .end = end_to_client};
        request->output = &request->writer;
        if (head->status != 101)
            for (const struct filter_step *step = request->plan->filters; step->filter; step++)
                step->filter(request, step->settings, head);
        request->status = head->status;
        request->open_ended = head->length == LENGTH_UNKNOWN;
        head->has_body &= request->head->method_id != METHOD_HEAD || head->status == 101;
        if (!head->has_body)
            request->output = NULL;
    }
    stream_send_head(request->stream, head);
}

void response_end(struct request *request, const struct fields *trailers)
{
    struct body_filter *output = request->output;

    request->output = NULL;
    if (output)
        output->end(output, trailers);
}

enum verdict response_send(struct request *request, struct head *head, const struct chunk *body)
{
    response_send_head(request, head);
    if (body)
        response_write(request, body);
    response_end(request, NULL);
    return VERDICT_FINISHED;
}

void response_log_fault(const struct request *request, struct fault fault, enum log_level level,
                        const char *outcome)
{
    const struct fault_kind *kind = &fault_kinds[fault.code];
    const char *server = request->upstream_address ?: "", *detail = fault.detail ?: "";
    struct bytes target = request->head->target;
    /* Queries hold secrets more often than they help to find a fault. */
    struct bytes path = bytes_cut(&target, '?');
    bool aside = *server || *detail;

    path.length = MIN(path.length, LONGEST_LOGGED_TARGET);
    log_event(level, request->connection, "%s %s: %s%s%s%s%s%s, for \"%.*s %.*s\"", outcome,
              kind->name, kind->cause, aside ? " (" : "", server, *server && *detail ? ": " : "",
              detail, aside ? ")" : "", BYTES_ARGS(request->head->method), BYTES_ARGS(path));
}

/* What went wrong behind the proxy is for the operator's eyes. */
static void send_error_page(struct request *request, struct fault fault)
{
    const struct fault_kind *kind = &fault_kinds[fault.code];
    bool explain = kind->level == LOG_INFO, detail = explain && fault.detail;
    char text[512];
    int length =
        snprintf(text, sizeof text, "%u %.*s%s%s%s%s\n", kind->status,
                 BYTES_ARGS(status_reason(kind->status)), explain ? "\n" : "",
                 explain ? kind->cause : "", detail ? ": " : "", detail ? fault.detail : "");
    struct head *head = response_new(request, kind->status, length);

    response_add_field(request, head, BYTES("Content-Type"), BYTES("text/plain; charset=utf-8"));
    if (kind->status == 405)
        response_add_field(request, head, BYTES("Allow"),
                           BYTES("GET, HEAD, POST, PUT, PATCH, DELETE, OPTIONS"));
    response_send(request, head, &(struct chunk){.data = text, .length = (size_t)length});
}

enum verdict response_fail(struct request *request, struct fault fault)
{
    const struct fault_kind *kind = &fault_kinds[fault.code];
    char status[DECIMAL_DIGITS + 1];

    *put_number(status, kind->status, 10) = '\0';
    response_log_fault(request, fault, kind->level, request->status ? "cut short by" : status);
    request->fault = fault.code;
    if (request->stream->conn && !grpc_report(request, kind) && !request->status)
        send_error_page(request, fault);
    request->status = request->status ?: kind->status;
    return VERDICT_FINISHED;
}
