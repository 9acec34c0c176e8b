/* The event loop. A thread has at most one, and everything in uring/ acts on the caller's. */
#pragma once

#include "uring/base.h"

struct loop_options {
    unsigned sockets; /* how many it can hold; at most RLIMIT_NOFILE */
    unsigned loops;   /* how many share the process's allowance of locked memory */
    bool baseline;    /* use nothing newer than Linux 6.1 */
};

/* Returns 0 or a negative errno, which loop_remedy() turns into advice. */
int loop_open(const struct loop_options *options);
const char *loop_remedy(int error);

/* Submits, waits, and then runs completions, timers and tasks, in that order. */
void loop_turn(void);
void loop_turn_without_waiting(void);

/* Every owner must have been retired. This turns until they are released. */
void loop_close(void);
