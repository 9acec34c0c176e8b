#include "bench/tools/message.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "bench/tools/payload.h"

/* A line ends in a newline, or in a NUL where it was cut: either stops the scans below. */

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bool is_blank(const char *line)
{
    return line[0] == '\r' && line[1] == '\n';
}

static bool starts_with(const char *line, const char *lower_case)
{
    return (line[0] | 0x20) == lower_case[0] &&
           strncasecmp(line, lower_case, strlen(lower_case)) == 0;
}

/* Returns the value of the field on `line` if its name and colon are `label`, or else NULL. */
static const char *field_value(const char *line, const char *label)
{
    if (!starts_with(line, label))
        return NULL;
    line += strlen(label);
    return line + strspn(line, " \t");
}

static bool parse_size(const char *text, int base, size_t *size)
{
    char *end;

    if (*text < '0')
        return false;
    *size = strtoul(text, &end, base);
    return end != text && *end == '\r';
}

static enum message_state after_head(const struct message *message)
{
    if (message->chunked)
        return MESSAGE_CHUNK_SIZE;
    return message->remaining > 0 ? MESSAGE_BODY : MESSAGE_COMPLETE;
}

static enum message_state on_field(struct message *message, const char *line)
{
    const char *length = field_value(line, "content-length:");
    const char *coding = field_value(line, "transfer-encoding:");
    const char *connection = field_value(line, "connection:");

    if (length && !parse_size(length, 10, &message->remaining))
        return MESSAGE_MALFORMED;
    if (coding)
        message->chunked = starts_with(coding, "chunked");
    if (connection)
        message->wants_close = starts_with(connection, "close");
    return MESSAGE_FIELDS;
}

static enum message_state on_line(struct message *message, const char *line, size_t size)
{
    switch (message->state) {
    case MESSAGE_START_LINE:
        memcpy(message->start_line, line, smaller(size, sizeof(message->start_line) - 1));
        return MESSAGE_FIELDS;
    case MESSAGE_FIELDS:
        return is_blank(line) ? after_head(message) : on_field(message, line);
    case MESSAGE_CHUNK_SIZE:
        if (!parse_size(line, 16, &message->remaining))
            return MESSAGE_MALFORMED;
        return message->remaining > 0 ? MESSAGE_BODY : MESSAGE_TRAILERS;
    case MESSAGE_CHUNK_END:
        return is_blank(line) ? MESSAGE_CHUNK_SIZE : MESSAGE_MALFORMED;
    case MESSAGE_TRAILERS:
        return is_blank(line) ? MESSAGE_COMPLETE : MESSAGE_TRAILERS;
    default:
        return MESSAGE_MALFORMED;
    }
}

static void keep_split(struct message *message, const char *data, size_t size)
{
    size = smaller(size, sizeof(message->split) - 1 - message->split_size);
    memcpy(message->split + message->split_size, data, size);
    message->split_size += size;
    message->split[message->split_size] = '\0';
}

static size_t take_line(struct message *message, const char *data, size_t size)
{
    const char *newline = memchr(data, '\n', size);

    if (newline)
        size = newline + 1 - data;
    if (newline && message->split_size == 0) {
        message->state = on_line(message, data, size);
        return size;
    }
    keep_split(message, data, size);
    if (newline) {
        message->state = on_line(message, message->split, message->split_size);
        message->split_size = 0;
    }
    return size;
}

static size_t take_body(struct message *message, const char *data, size_t size)
{
    size = smaller(size, message->remaining);
    if (!payload_matches(message->body_size, data, size))
        message->body_differs = true;
    message->body_size += size;
    message->remaining -= size;
    if (message->remaining == 0)
        message->state = message->chunked ? MESSAGE_CHUNK_END : MESSAGE_COMPLETE;
    return size;
}

enum message_state message_feed(struct message *message, const char *data, size_t size)
{
    while (size > 0 && message->state < MESSAGE_COMPLETE) {
        size_t taken = message->state == MESSAGE_BODY ? take_body(message, data, size)
                                                      : take_line(message, data, size);

        data += taken;
        size -= taken;
    }
    if (size > 0)
        message->state = MESSAGE_MALFORMED;
    return message->state;
}
