#include "uring/buffer.h"

#include "uring/freelist.h"
#include "uring/op.h"
#include "uring/pipe.h"

static _Thread_local struct freelist freelists[] = {
    {sizeof(struct buffer) + BUFFER_SMALL, .room = 1024},
    {sizeof(struct buffer) + BUFFER_LARGE, .room = 256},
    {sizeof(struct buffer) + BUFFER_BULK, .room = 32},
};

static struct freelist *freelist_for(size_t size)
{
    if (size > BUFFER_BULK)
        return NULL;
    return &freelists[(size > BUFFER_SMALL) + (size > BUFFER_LARGE)];
}

struct buffer *buffer_new(size_t at_least)
{
    struct freelist *list = freelist_for(at_least);
    struct buffer *buffer = list ? freelist_take(list) : must(malloc(sizeof *buffer + at_least));

    *buffer = (struct buffer){
        .holds = 1,
        .kind = BUFFER_MEMORY,
        .size = list ? list->block_size - sizeof *buffer : at_least,
    };
    return buffer;
}

struct buffer *buffer_for_file(int fd)
{
    struct buffer *buffer = must(malloc(sizeof *buffer));

    *buffer = (struct buffer){.holds = 1, .kind = BUFFER_FILE, .fd = fd};
    return buffer;
}

void buffer_free(struct buffer *buffer)
{
    struct freelist *list = freelist_for(buffer->size);

    if (buffer->kind == BUFFER_PIPE) {
        pipe_recycle(buffer);
    } else if (buffer->kind == BUFFER_FILE) {
        op_close(buffer->fd);
        free(buffer);
    } else if (list) {
        freelist_give(list, buffer);
    } else {
        free(buffer);
    }
}

void buffers_close(void)
{
    for (size_t i = 0; i < ARRAY_LENGTH(freelists); i++)
        freelist_drain(&freelists[i]);
}
