/* Work put off until the callbacks on the stack have returned. */
#pragma once

#include "uring/list.h"

struct task {
    struct list node;
    void (*run)(struct task *task);
};

/* Runs the task at the end of this turn. A task that is already waiting keeps its place. */
void task_post(struct task *task);

/* Runs the task in the next turn, after other connections have had theirs. */
void task_yield(struct task *task);

static inline void task_cancel(struct task *task)
{
    list_remove(&task->node);
}

/* For the loop. */
void tasks_open(void);
bool tasks_waiting(void);
void tasks_run(void);
