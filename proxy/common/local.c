#include "proxy/common/local.h"

#include <stdatomic.h>
#include <string.h>

_Thread_local unsigned local_worker;

static atomic_size_t keys = LOCAL_FIXED_KEYS;
static _Thread_local struct local {
    void *state;
    void (*cleanup)(void *state);
} * states;
static _Thread_local size_t known;

size_t local_key(void)
{
    return keys++;
}

void *local_state(size_t key, size_t size, void (*cleanup)(void *state))
{
    if (key >= known) {
        size_t count = keys;

        states = must(reallocarray(states, count, sizeof *states));
        memset(states + known, 0, (count - known) * sizeof *states);
        known = count;
    }
    if (!states[key].state)
        states[key] = (struct local){must(calloc(1, size)), cleanup};
    return states[key].state;
}

void locals_close(void)
{
    while (known) {
        struct local *local = &states[--known];

        if (local->cleanup)
            local->cleanup(local->state);
        free(local->state);
    }
    free(states);
    states = NULL;
}
