#include "proxy/engine/grpc.h"

#include "proxy/engine/response.h"

static struct bytes code_for(unsigned status)
{
    switch (status) {
    case 403:
        return BYTES("7");
    case 404:
    case 501:
        return BYTES("12");
    case 408:
    case 504:
        return BYTES("4");
    case 414:
    case 431:
        return BYTES("8");
    case 421:
    case 502:
    case 503:
        return BYTES("14");
    default:
        return BYTES("13");
    }
}

static void add_status(struct request *request, struct fields *fields,
                       const struct fault_kind *kind)
{
    fields_reserve(fields, 2, request->arena);
    fields_add(fields, BYTES("grpc-status"), code_for(kind->status));
    fields_add(fields, BYTES("grpc-message"), status_reason(kind->status));
}

bool grpc_report(struct request *request, const struct fault_kind *kind)
{
    struct fields trailers = {0};
    struct bytes type;
    struct head *head;

    if (!bytes_equal(request->head->method, BYTES("POST")) ||
        !request_field(request, BYTES("Content-Type"), &type) ||
        !bytes_begin_nocase(type, BYTES("application/grpc")))
        return false;
    if (request->status) {
        /* For a client that does not read trailers, an end would make the cut body look whole. */
        if (!request->head->accepts_trailers || !request->open_ended || request->status != 200)
            return false;
        add_status(request, &trailers, kind);
        response_end(request, &trailers);
        return true;
    }
    head = response_new(request, 200, 0);
    response_add_field(request, head, BYTES("Content-Type"), type);
    add_status(request, &head->fields, kind);
    response_send(request, head, NULL);
    request->status = kind->status;
    return true;
}
