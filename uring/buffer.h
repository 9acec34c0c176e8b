/* Where bytes are kept on their way through: memory, a pipe or a file. */
#pragma once

#include <sys/types.h>

#include "uring/base.h"

#define BUFFER_SMALL (4 * KiB)
#define BUFFER_LARGE (16 * KiB)
#define BUFFER_BULK (128 * KiB)

enum buffer_kind {
    BUFFER_MEMORY,
    BUFFER_PIPE,
    BUFFER_FILE,
};

/* Counted, and confined to one thread. Chains do the counting for everything above uring/. */
struct buffer {
    uint32_t holds;
    enum buffer_kind kind;
    uint32_t size;
    uint32_t used; /* memory past this is free for any holder to claim; in a pipe, unread bytes */
    int fd;        /* to read a pipe or file from */
    int fill_fd;   /* a pipe's other end */
    _Alignas(16) char bytes[];
};

/* A run of bytes. One that is passed to a function is lent for that call; a chain keeps it. */
struct chunk {
    struct buffer *buffer; /* NULL: memory of the caller's, which must be copied to be kept */
    size_t length;
    union {
        const char *data; /* in memory */
        off_t offset;     /* in a file */
    };
};

/* Each returns a buffer with one hold. */
struct buffer *buffer_new(size_t at_least);
struct buffer *buffer_for_file(int fd); /* which it will close */

void buffer_free(struct buffer *buffer);

static inline struct buffer *buffer_hold(struct buffer *buffer)
{
    buffer->holds++;
    return buffer;
}

static inline void buffer_drop(struct buffer *buffer)
{
    if (buffer && !--buffer->holds)
        buffer_free(buffer);
}

static inline bool chunk_in_memory(const struct chunk *chunk)
{
    return !chunk->buffer || chunk->buffer->kind == BUFFER_MEMORY;
}

/* For the loop. */
void buffers_close(void);
