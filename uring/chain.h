/* A queue of chunks that keeps their buffers alive. A zeroed chain is empty. */
#pragma once

#include "uring/buffer.h"

struct link {
    struct chunk chunk;
    struct link *next;
};

struct chain {
    struct link *first, *last;
    size_t length;
};

/* Shares the chunk's buffer or, for a small chunk, copies it in behind the bytes before it. */
void chain_append(struct chain *chain, const struct chunk *chunk);
void chain_prepend(struct chain *chain, const struct chunk *chunk);
void chain_write(struct chain *chain, const char *data, size_t length);

/* Returns room for `length` contiguous bytes. chain_commit() adds those written, up to `end`. */
char *chain_reserve(struct chain *chain, size_t length);
void chain_commit(struct chain *chain, const char *end);

/* Moves everything from `from` to the end of `to`. */
void chain_move(struct chain *to, struct chain *from);

/* How many bytes at the front are in memory, up to `most`. */
size_t chain_memory_length(const struct chain *chain, size_t most);

/* Copies out the first bytes, which must be in memory, and leaves them in the chain. */
void chain_peek(const struct chain *chain, char *to, size_t length);
void chain_consume(struct chain *chain, size_t length);

/* Removes up to `most` bytes of the first chunk. They stay valid until chunk_drop(). */
struct chunk chain_take(struct chain *chain, size_t most);

static inline void chunk_drop(struct chunk *chunk)
{
    buffer_drop(chunk->buffer);
}

/* Trades a large buffer that holds only a few bytes for a small one. */
void chain_shrink(struct chain *chain);

static inline void chain_clear(struct chain *chain)
{
    if (chain->first)
        chain_consume(chain, chain->length);
}

/* For the loop. */
void chains_close(void);
