/* cmocka, and seeded randomness for property tests. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "uring/loop.h"

/* xorshift64*, from a fixed seed. */
static inline size_t random_below(size_t bound)
{
    static uint64_t state = 0x9e3779b97f4a7c15;

    state ^= state >> 12;
    state ^= state << 25;
    state ^= state >> 27;
    return (state * 0x2545f4914f6cdd1d >> 16) % bound;
}

/* A fixture. Closing also empties the free lists, so that the leak checker sees only leaks. */
static inline int open_loop(void **state)
{
    return loop_open(&(struct loop_options){.sockets = 1024, .loops = 1});
}

static inline int close_loop(void **state)
{
    loop_close();
    return 0;
}
