/*
 * The rings of buffers for receiving. A buffer that the kernel fills is replaced at once, so a slow
 * peer that keeps some never starves the others.
 */
#include "uring/ring.h"

static const struct {
    size_t size;
    unsigned count;
} shapes[] = {
    [SUPPLY_MESSAGES] = {BUFFER_LARGE, SUPPLY_BUFFERS},
    /* So few that what one turn reads is still in the cache when the next sends it. */
    [SUPPLY_BULK] = {BUFFER_BULK, 8},
};

static _Thread_local struct supply {
    struct io_uring_buf_ring *entries;
    struct buffer *buffers[SUPPLY_BUFFERS];
    struct list starved;
    struct task feed;
} supplies[SUPPLY_GROUPS];

static void provide(enum supply_group group, unsigned short id)
{
    struct supply *supply = &supplies[group];
    struct buffer *buffer = supply->buffers[id] = buffer_new(shapes[group].size);

    io_uring_buf_ring_add(supply->entries, buffer->bytes, buffer->size, id,
                          io_uring_buf_ring_mask(shapes[group].count), 0);
    io_uring_buf_ring_advance(supply->entries, 1);
}

struct buffer *supply_take(enum supply_group group, unsigned flags)
{
    unsigned short id = flags >> IORING_CQE_BUFFER_SHIFT;
    struct buffer *filled;

    if (!(flags & IORING_CQE_F_BUFFER))
        return NULL;
    filled = supplies[group].buffers[id];
    provide(group, id);
    return filled;
}

/* Waking every starved socket at once would starve most of them again. */
static void feed_the_starved(struct task *feed)
{
    struct supply *supply = container_of(feed, struct supply, feed);
    unsigned count = shapes[supply - supplies].count;
    struct list *node;

    while (count-- && (node = list_shift(&supply->starved)))
        task_post(container_of(node, struct task, node));
    if (!list_empty(&supply->starved))
        task_yield(feed);
}

void supply_await(enum supply_group group, struct task *task)
{
    list_append(&supplies[group].starved, &task->node);
    task_post(&supplies[group].feed);
}

int supply_open(void)
{
    for (enum supply_group group = 0; group < SUPPLY_GROUPS; group++) {
        struct supply *supply = &supplies[group];
        int error;

        supply->entries =
            io_uring_setup_buf_ring(&ring.queues, shapes[group].count, group, 0, &error);
        if (!supply->entries) {
            supply_close();
            return error;
        }
        for (unsigned id = 0; id < shapes[group].count; id++)
            provide(group, id);
        list_init(&supply->starved);
        supply->feed = (struct task){.run = feed_the_starved};
    }
    return 0;
}

void supply_close(void)
{
    for (enum supply_group group = 0; group < SUPPLY_GROUPS && supplies[group].entries; group++) {
        struct supply *supply = &supplies[group];

        io_uring_free_buf_ring(&ring.queues, supply->entries, shapes[group].count, group);
        supply->entries = NULL;
        for (unsigned id = 0; id < shapes[group].count; id++)
            buffer_drop(supply->buffers[id]);
    }
}
