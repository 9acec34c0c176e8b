/* Reads binary formats without passing their end. After one failure, every read gives nothing. */
#pragma once

#include "proxy/common/bytes.h"

struct cursor {
    struct bytes rest;
    bool failed;
};

static inline bool cursor_more(const struct cursor *cursor)
{
    return !cursor->failed && cursor->rest.length;
}

static inline struct cursor cursor_take(struct cursor *cursor, size_t length)
{
    struct cursor part = {{cursor->rest.data, length}};

    cursor->failed |= length > cursor->rest.length;
    if (cursor->failed)
        return (struct cursor){BYTES(""), .failed = true};
    cursor->rest = bytes_after(cursor->rest, length);
    return part;
}

/* Big-endian, in that many bytes. */
static inline size_t cursor_number(struct cursor *cursor, size_t width)
{
    struct bytes digits = cursor_take(cursor, width).rest;
    size_t number = 0;

    for (size_t i = 0; i < digits.length; i++)
        number = number << 8 | (unsigned char)digits.data[i];
    return number;
}

/* A part that begins with its own length, in that many bytes. */
static inline struct cursor cursor_sized(struct cursor *cursor, size_t width)
{
    return cursor_take(cursor, cursor_number(cursor, width));
}
