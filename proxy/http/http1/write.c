#include "proxy/http/http1/write.h"

/* More than all the constant text and numbers that a head can be given. */
enum { FIXED_PARTS = 192 };

static size_t fields_size(const struct fields *fields)
{
    size_t size = 0;

    for (const struct field *field = fields->items; field < fields->items + fields->count; field++)
        size += field->line_length ?: field->name.length + field->value.length + 4;
    return size;
}

static char *put_field(char *to, struct bytes name, struct bytes value)
{
    to = put_bytes(put_bytes(to, name), BYTES(": "));
    return put_bytes(put_bytes(to, value), BYTES("\r\n"));
}

/* Lines that arrived side by side leave in one copy. */
static char *put_fields(char *to, const struct fields *fields)
{
    struct bytes run = BYTES("");

    for (size_t i = 0; i < fields->count; i++) {
        const struct field *field = &fields->items[i];

        if (field->line_length && field->name.data == run.data + run.length) {
            run.length += field->line_length;
            continue;
        }
        to = put_bytes(to, run);
        run = (struct bytes){field->name.data, field->line_length};
        if (!field->line_length)
            to = put_field(to, field->name, field->value);
    }
    return put_bytes(to, run);
}

static char *put_fields_and_framing(char *to, const struct head *head, enum framing framing)
{
    to = put_fields(to, &head->fields);
    if (head->upgrade.length)
        to = put_field(put_bytes(to, BYTES("Connection: Upgrade\r\n")), BYTES("Upgrade"),
                       head->upgrade);
    if (framing == FRAMING_CHUNKED)
        return put_bytes(to, BYTES("Transfer-Encoding: chunked\r\n"));
    if (framing == FRAMING_EMPTY)
        return put_bytes(to, BYTES("Content-Length: 0\r\n"));
    if (head->length == LENGTH_UNKNOWN)
        return to;
    to = put_number(put_bytes(to, BYTES("Content-Length: ")), head->length, 10);
    return put_bytes(to, BYTES("\r\n"));
}

static char *reserve_head(struct chain *out, const struct head *head, size_t first_line)
{
    return chain_reserve(out, first_line + fields_size(&head->fields) + head->upgrade.length +
                                  FIXED_PARTS);
}

void write_request(struct chain *out, const struct head *head, enum framing framing)
{
    char *to =
        reserve_head(out, head, head->method.length + head->target.length + head->authority.length);

    to = put_bytes(put_bytes(to, head->method), BYTES(" "));
    to = put_bytes(put_bytes(to, head->target), BYTES(" HTTP/1.1\r\n"));
    to = put_field(to, BYTES("Host"), head->authority);
    to = put_fields_and_framing(to, head, framing);
    if (head->accepts_trailers)
        to = put_bytes(to, BYTES("Connection: TE\r\nTE: trailers\r\n"));
    chain_commit(out, put_bytes(to, BYTES("\r\n")));
}

void write_response(struct chain *out, const struct head *head, enum framing framing,
                    struct bytes connection)
{
    char *to = reserve_head(out, head, head->reason.length + connection.length);

    to = put_number(put_bytes(to, BYTES("HTTP/1.1 ")), head->status, 10);
    to = put_bytes(put_bytes(to, BYTES(" ")), head->reason);
    to = put_fields_and_framing(put_bytes(to, BYTES("\r\n")), head, framing);
    chain_commit(out, put_bytes(put_bytes(to, connection), BYTES("\r\n")));
}

void write_chunk(struct chain *out, const struct chunk *chunk)
{
    char *to = chain_reserve(out, 2 * sizeof chunk->length + 2);

    chain_commit(out, put_bytes(put_number(to, chunk->length, 16), BYTES("\r\n")));
    chain_append(out, chunk);
    chain_write(out, "\r\n", 2);
}

void write_last_chunk(struct chain *out, const struct fields *trailers)
{
    char *to = chain_reserve(out, (trailers ? fields_size(trailers) : 0) + strlen("0\r\n\r\n"));

    to = put_bytes(to, BYTES("0\r\n"));
    if (trailers)
        to = put_fields(to, trailers);
    chain_commit(out, put_bytes(to, BYTES("\r\n")));
}
