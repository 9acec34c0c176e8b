/* Memory that is all freed at once, such as a request's. */
#pragma once

#include <string.h>

#include "uring/buffer.h"

struct arena {
    char *next, *end;
    struct arena_block *blocks;
};

/* The arena lives in its own first block. */
struct arena *arena_new(void);
void arena_free(struct arena *arena);
void *arena_grow(struct arena *arena, size_t size);

static inline void *arena_alloc(struct arena *arena, size_t size)
{
    size_t rounded = roundup(size, sizeof(void *));
    char *memory = arena->next;

    if (SANITIZED || rounded > (size_t)(arena->end - memory))
        return arena_grow(arena, size);
    arena->next += rounded;
    return memory;
}

#define arena_make(arena, type) ((type *)arena_alloc((arena), sizeof(type)))
