/*
 * Small blocks for nghttp2, from the worker's own free lists. It makes several for each stream, and
 * a batch of streams is more than malloc keeps at hand.
 */
#include "proxy/common/local.h"
#include "proxy/http/http2/session.h"
#include "uring/freelist.h"

enum {
    STEP = 64,
    CLASSES = 16,
    KEPT_PER_CLASS = 1024,
};

struct block {
    size_t size;
    _Alignas(16) char bytes[];
};

static void drain(void *state)
{
    for (size_t i = 0; i < CLASSES; i++)
        freelist_drain((struct freelist *)state + i);
}

static struct freelist *freelist_for(struct freelist *lists, size_t size)
{
    return !SANITIZED && size / STEP < CLASSES ? &lists[size / STEP] : NULL;
}

static void *take(size_t size, void *lists)
{
    struct freelist *list = freelist_for(lists, size);
    struct block *block = list ? freelist_take(list) : must(malloc(sizeof *block + size));

    block->size = size;
    return block->bytes;
}

static void give(void *memory, void *lists)
{
    struct block *block = memory ? container_of(memory, struct block, bytes) : NULL;
    struct freelist *list = block ? freelist_for(lists, block->size) : NULL;

    if (list)
        freelist_give(list, block);
    else
        free(block);
}

static void *take_zeroed(size_t count, size_t size, void *lists)
{
    return memset(take(count * size, lists), 0, count * size);
}

static void *resize(void *memory, size_t size, void *lists)
{
    void *moved = take(size, lists);

    if (memory)
        memcpy(moved, memory, MIN(size, container_of(memory, struct block, bytes)->size));
    give(memory, lists);
    return moved;
}

nghttp2_mem framer_memory(void)
{
    struct freelist *lists = local_state(LOCAL_HTTP2_MEMORY, CLASSES * sizeof *lists, drain);

    for (size_t i = 0; i < CLASSES && !lists[i].block_size; i++)
        lists[i] = (struct freelist){sizeof(struct block) + (i + 1) * STEP, KEPT_PER_CLASS};
    return (nghttp2_mem){lists, take, give, take_zeroed, resize};
}
