#include "uring/chain.h"

#include <string.h>

#include "uring/freelist.h"

/* Up to here a copy is cheaper than one more element in a send, and pins no large buffer. */
#define WORTH_COPYING (2 * KiB)

static _Thread_local struct freelist links = {sizeof(struct link), .room = 4096};

/* Takes over a hold on the chunk's buffer. */
static void add_last(struct chain *chain, struct chunk chunk)
{
    struct link *link = freelist_take(&links);

    *link = (struct link){.chunk = chunk};
    if (chain->first)
        chain->last->next = link;
    else
        chain->first = link;
    chain->last = link;
    chain->length += chunk.length;
}

/* The last chunk can grow if it ends where its buffer's free space begins. */
static size_t spare_room(const struct chain *chain)
{
    const struct chunk *last;

    if (!chain->first)
        return 0;
    last = &chain->last->chunk;
    if (!chunk_in_memory(last) ||
        last->data + last->length != last->buffer->bytes + last->buffer->used)
        return 0;
    return last->buffer->size - last->buffer->used;
}

char *chain_reserve(struct chain *chain, size_t length)
{
    struct buffer *buffer;

    assert(length > 0);
    if (spare_room(chain) < length) {
        buffer = buffer_new(length);
        add_last(chain, (struct chunk){.buffer = buffer, .data = buffer->bytes});
    }
    buffer = chain->last->chunk.buffer;
    return buffer->bytes + buffer->used;
}

void chain_commit(struct chain *chain, const char *end)
{
    struct chunk *last = &chain->last->chunk;
    size_t added = (size_t)(end - (last->data + last->length));

    assert(added <= last->buffer->size - last->buffer->used);
    last->buffer->used += added;
    last->length += added;
    chain->length += added;
}

void chain_write(struct chain *chain, const char *data, size_t length)
{
    while (length) {
        size_t room = spare_room(chain);
        size_t part = MIN(length, room ? room : BUFFER_LARGE);

        chain_commit(chain, mempcpy(chain_reserve(chain, part), data, part));
        data += part;
        length -= part;
    }
}

void chain_append(struct chain *chain, const struct chunk *chunk)
{
    bool follows_and_small = chain->first && chunk->length <= WORTH_COPYING;

    if (!chunk->buffer || (follows_and_small && chunk_in_memory(chunk))) {
        chain_write(chain, chunk->data, chunk->length);
    } else if (chunk->length) {
        buffer_hold(chunk->buffer);
        add_last(chain, *chunk);
    }
}

void chain_prepend(struct chain *chain, const struct chunk *chunk)
{
    struct chain front = {0};

    chain_append(&front, chunk);
    chain_move(&front, chain);
    *chain = front;
}

void chain_move(struct chain *to, struct chain *from)
{
    if (!from->first)
        return;
    if (to->first)
        to->last->next = from->first;
    else
        to->first = from->first;
    to->last = from->last;
    to->length += from->length;
    *from = (struct chain){0};
}

size_t chain_memory_length(const struct chain *chain, size_t most)
{
    size_t length = 0;

    for (const struct link *link = chain->first;
         link && length < most && chunk_in_memory(&link->chunk); link = link->next)
        length += link->chunk.length;
    return MIN(length, most);
}

void chain_peek(const struct chain *chain, char *to, size_t length)
{
    for (const struct link *link = chain->first; length; link = link->next) {
        size_t part = MIN(length, link->chunk.length);

        to = mempcpy(to, link->chunk.data, part);
        length -= part;
    }
}

void chain_consume(struct chain *chain, size_t length)
{
    struct link *link;

    assert(length <= chain->length);
    chain->length -= length;
    while ((link = chain->first) && link->chunk.length <= length) {
        length -= link->chunk.length;
        chain->first = link->next;
        buffer_drop(link->chunk.buffer);
        freelist_give(&links, link);
    }
    if (!link)
        return;
    link->chunk.length -= length;
    if (chunk_in_memory(&link->chunk))
        link->chunk.data += length;
    else
        link->chunk.offset += (off_t)length;
}

struct chunk chain_take(struct chain *chain, size_t most)
{
    struct chunk chunk = chain->first->chunk;

    chunk.length = MIN(chunk.length, most);
    buffer_hold(chunk.buffer);
    chain_consume(chain, chunk.length);
    return chunk;
}

void chain_shrink(struct chain *chain)
{
    struct chain small = {0};
    char *copy;

    if (!chain->first || chain->length > WORTH_COPYING ||
        chain->first->chunk.buffer->size <= BUFFER_SMALL)
        return;
    copy = chain_reserve(&small, chain->length);
    chain_peek(chain, copy, chain->length);
    chain_commit(&small, copy + chain->length);
    chain_clear(chain);
    *chain = small;
}

void chains_close(void)
{
    freelist_drain(&links);
}
