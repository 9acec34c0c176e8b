#include "uring/task.h"

static _Thread_local struct list this_turn, next_turn;

void task_post(struct task *task)
{
    if (!list_linked(&task->node))
        list_append(&this_turn, &task->node);
}

void task_yield(struct task *task)
{
    if (!list_linked(&task->node))
        list_append(&next_turn, &task->node);
}

void tasks_open(void)
{
    list_init(&this_turn);
    list_init(&next_turn);
}

bool tasks_waiting(void)
{
    return !list_empty(&this_turn) || !list_empty(&next_turn);
}

void tasks_run(void)
{
    struct list *node;

    while ((node = list_shift(&this_turn))) {
        struct task *task = container_of(node, struct task, node);

        task->run(task);
    }
    while ((node = list_shift(&next_turn)))
        list_append(&this_turn, node);
}
