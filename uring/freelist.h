/* Keeps freed blocks of one size for reuse. The newest goes out first, while it is still cached. */
#pragma once

#include "uring/base.h"

struct freelist {
    size_t block_size;
    size_t room; /* how many more blocks it will keep */
    struct free_block {
        struct free_block *next;
    } * first;
};

static inline void *freelist_take(struct freelist *list)
{
    struct free_block *block = list->first;

    if (!block)
        return must(malloc(list->block_size));
    list->first = block->next;
    list->room++;
    return block;
}

static inline void freelist_give(struct freelist *list, void *memory)
{
    struct free_block *block = memory;

    if (SANITIZED || !list->room) {
        free(memory);
        return;
    }
    block->next = list->first;
    list->first = block;
    list->room--;
}

static inline void freelist_drain(struct freelist *list)
{
    while (list->first)
        free(freelist_take(list));
}
