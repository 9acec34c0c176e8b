/*
 * The ring of buffers for receiving. A buffer that the kernel fills is replaced at once, so a slow
 * peer that keeps some never starves the others.
 */
#include "uring/ring.h"

static _Thread_local struct {
    struct io_uring_buf_ring *entries;
    struct buffer *buffers[SUPPLY_BUFFERS];
    struct list starved;
    struct task feed;
} supply;

static void provide(unsigned short id)
{
    struct buffer *buffer = buffer_new(BUFFER_LARGE);

    supply.buffers[id] = buffer;
    io_uring_buf_ring_add(supply.entries, buffer->bytes, buffer->size, id,
                          io_uring_buf_ring_mask(SUPPLY_BUFFERS), 0);
    io_uring_buf_ring_advance(supply.entries, 1);
}

struct buffer *supply_take(unsigned flags)
{
    unsigned short id = flags >> IORING_CQE_BUFFER_SHIFT;
    struct buffer *filled;

    if (!(flags & IORING_CQE_F_BUFFER))
        return NULL;
    filled = supply.buffers[id];
    provide(id);
    return filled;
}

/* Waking every starved socket at once would starve most of them again. */
static void feed_the_starved(struct task *feed)
{
    struct list *node;

    for (int i = 0; i < SUPPLY_BUFFERS / 2 && (node = list_shift(&supply.starved)); i++)
        task_post(container_of(node, struct task, node));
    if (!list_empty(&supply.starved))
        task_yield(feed);
}

void supply_await(struct task *task)
{
    list_append(&supply.starved, &task->node);
    task_post(&supply.feed);
}

int supply_open(void)
{
    int error;

    supply.entries = io_uring_setup_buf_ring(&ring.queues, SUPPLY_BUFFERS, SUPPLY_GROUP, 0, &error);
    if (!supply.entries)
        return error;
    for (unsigned id = 0; id < SUPPLY_BUFFERS; id++)
        provide(id);
    list_init(&supply.starved);
    supply.feed = (struct task){.run = feed_the_starved};
    return 0;
}

void supply_close(void)
{
    io_uring_free_buf_ring(&ring.queues, supply.entries, SUPPLY_BUFFERS, SUPPLY_GROUP);
    for (unsigned id = 0; id < SUPPLY_BUFFERS; id++)
        buffer_drop(supply.buffers[id]);
}
