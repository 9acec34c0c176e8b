/* Each thread's own state for something that the threads share, such as an upstream. */
#pragma once

#include "uring/base.h"

/* The calling worker's number, from 0. */
extern _Thread_local unsigned local_worker;

/* For state that exists once, whatever the configuration. */
enum { LOCAL_REGEX, LOCAL_HTTP2_MEMORY, LOCAL_FIXED_KEYS };

/* Names one piece of state. Keys are made at load time. */
size_t local_key(void);

/* The calling thread's copy, which starts zeroed. `cleanup`, if any, runs before it is freed. */
void *local_state(size_t key, size_t size, void (*cleanup)(void *state));

void locals_close(void);
