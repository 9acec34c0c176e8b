/* Answering a request: through the head filters, then the body filters, to the client's stream. */
#pragma once

#include "proxy/engine/request.h"

/* A head of the proxy's own. */
struct head *response_new(struct request *request, unsigned status, int64_t length);
void response_add_field(struct request *request, struct head *head, struct bytes name,
                        struct bytes value);

/* An interim or the final head. What then follows is dropped if the response has no body. */
void response_send_head(struct request *request, struct head *head);

/* False asks the handler to wait for `drained`. */
static inline bool response_write(struct request *request, const struct chunk *chunk)
{
    return !request->output || request->output->write(request->output, chunk);
}

void response_end(struct request *request, const struct fields *trailers);

/* All three at once. Returns VERDICT_FINISHED. */
enum verdict response_send(struct request *request, struct head *head, const struct chunk *body);

/* Logs the fault and, if it is not too late, answers with it. Returns VERDICT_FINISHED. */
enum verdict response_fail(struct request *request, struct fault fault);

/* Only logs it, as for an attempt that is followed by another. */
void response_log_fault(const struct request *request, struct fault fault, enum log_level level,
                        const char *outcome);

/* For a head filter. Body filters run in the order in which they are added. */
void response_add_filter(struct request *request, struct body_filter *filter);

/* True if nothing between the handler and the socket needs to see the body's bytes. */
static inline bool response_takes_pipes(const struct request *request)
{
    return request->output == &request->writer && request->stream->takes_pipes;
}
