#include "uring/arena.h"

/* Stands at the start of a buffer's bytes. */
struct arena_block {
    struct arena_block *older;
};

void *arena_grow(struct arena *arena, size_t size)
{
    size_t rounded = roundup(size, sizeof(void *));
    struct buffer *buffer = buffer_new(sizeof(struct arena_block) + rounded);
    struct arena_block *block = (struct arena_block *)buffer->bytes;
    char *memory = (char *)(block + 1);

    block->older = arena->blocks;
    arena->blocks = block;
    arena->next = memory + rounded;
    arena->end = buffer->bytes + buffer->size;
    ASAN_POISON_MEMORY_REGION(memory + size, arena->end - (memory + size));
    return memory;
}

struct arena *arena_new(void)
{
    struct arena first = {0};
    struct arena *arena = arena_grow(&first, sizeof first);

    *arena = first;
    return arena;
}

void arena_free(struct arena *arena)
{
    struct arena_block *block = arena->blocks;

    while (block) {
        struct buffer *buffer = container_of(block, struct buffer, bytes);

        block = block->older;
        buffer_drop(buffer);
    }
}
