#include "proxy/common/local.h"

#include <stdatomic.h>
#include <string.h>

static atomic_size_t keys;
static _Thread_local void **states;
static _Thread_local size_t known;

size_t local_key(void)
{
    return keys++;
}

void *local_state(size_t key, size_t size)
{
    if (key >= known) {
        size_t count = keys;

        states = must(reallocarray(states, count, sizeof *states));
        memset(states + known, 0, (count - known) * sizeof *states);
        known = count;
    }
    if (!states[key])
        states[key] = must(calloc(1, size));
    return states[key];
}

void locals_close(void)
{
    while (known)
        free(states[--known]);
    free(states);
    states = NULL;
}
