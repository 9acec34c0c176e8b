/* A borrowed run of bytes, and the ways to take one apart and to write one out. */
#pragma once

#include <string.h>

#include "uring/arena.h"

struct bytes {
    const char *data;
    size_t length;
};

#define BYTES_INIT(literal)             \
    {                                   \
        "" literal, sizeof(literal) - 1 \
    }
#define BYTES(literal) ((struct bytes)BYTES_INIT(literal))

/* For "%.*s". */
#define BYTES_ARGS(bytes) (int)(bytes).length, (bytes).data ? (bytes).data : ""

enum { DECIMAL_DIGITS = 20 }; /* of the largest uint64_t */

static inline struct bytes bytes_of(const char *text)
{
    return (struct bytes){text, strlen(text)};
}

static inline struct bytes bytes_between(const char *start, const char *end)
{
    return (struct bytes){start, (size_t)(end - start)};
}

static inline struct bytes bytes_after(struct bytes bytes, size_t count)
{
    return (struct bytes){bytes.data + count, bytes.length - count};
}

static inline char ascii_lower(char c)
{
    return c >= 'A' && c <= 'Z' ? (char)(c | 0x20) : c;
}

static inline bool ascii_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool ascii_alnum(char c)
{
    return ascii_digit(c) || (ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z');
}

/* Returns -1 for anything but a hexadecimal digit. */
static inline int ascii_hex(char c)
{
    if (ascii_digit(c))
        return c - '0';
    return ascii_lower(c) >= 'a' && ascii_lower(c) <= 'f' ? ascii_lower(c) - 'a' + 10 : -1;
}

static inline bool bytes_equal(struct bytes a, struct bytes b)
{
    return a.length == b.length && (!a.length || memcmp(a.data, b.data, a.length) == 0);
}

static inline bool bytes_begin(struct bytes bytes, struct bytes prefix)
{
    return bytes.length >= prefix.length && memcmp(bytes.data, prefix.data, prefix.length) == 0;
}

static inline bool bytes_begin_nocase(struct bytes bytes, struct bytes prefix)
{
    if (bytes.length < prefix.length)
        return false;
    for (size_t i = 0; i < prefix.length; i++)
        if (ascii_lower(bytes.data[i]) != ascii_lower(prefix.data[i]))
            return false;
    return true;
}

static inline bool bytes_equal_nocase(struct bytes a, struct bytes b)
{
    return a.length == b.length && bytes_begin_nocase(a, b);
}

/* Returns what comes before the separator, or everything, and leaves in `rest` what follows. */
static inline struct bytes bytes_cut(struct bytes *rest, char separator)
{
    const char *found = rest->length ? memchr(rest->data, separator, rest->length) : NULL;
    struct bytes first = found ? bytes_between(rest->data, found) : *rest;

    *rest = found ? bytes_after(*rest, first.length + 1) : BYTES("");
    return first;
}

/* Strips spaces and tabs. */
static inline struct bytes bytes_trim(struct bytes bytes)
{
    while (bytes.length && (*bytes.data == ' ' || *bytes.data == '\t'))
        bytes = bytes_after(bytes, 1);
    while (bytes.length &&
           (bytes.data[bytes.length - 1] == ' ' || bytes.data[bytes.length - 1] == '\t'))
        bytes.length--;
    return bytes;
}

/* Digits alone, with no sign or space. Returns -1 for anything else, or on overflow. */
static inline int64_t bytes_to_count(struct bytes digits)
{
    int64_t count = 0;

    for (size_t i = 0; i < digits.length; i++)
        if (!ascii_digit(digits.data[i]) || __builtin_mul_overflow(count, 10, &count) ||
            __builtin_add_overflow(count, digits.data[i] - '0', &count))
            return -1;
    return digits.length ? count : -1;
}

/* Each put_ function writes at `to`, which must have room, and returns where it stopped. */
static inline char *put_bytes(char *to, struct bytes bytes)
{
    return bytes.length ? mempcpy(to, bytes.data, bytes.length) : to;
}

static inline char *put_number(char *to, uint64_t number, unsigned base)
{
    char *end = to + 1;

    for (uint64_t rest = number / base; rest; rest /= base)
        end++;
    for (char *digit = end; digit > to; number /= base)
        *--digit = "0123456789abcdef"[number % base];
    return end;
}

static inline char *put_hex_byte(char *to, char c)
{
    return put_number(put_number(to, (unsigned char)c >> 4, 16), c & 15, 16);
}

static inline struct bytes arena_number(struct arena *arena, uint64_t number)
{
    char *text = arena_alloc(arena, DECIMAL_DIGITS);

    return bytes_between(text, put_number(text, number, 10));
}
