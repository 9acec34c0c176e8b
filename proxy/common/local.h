/* Each thread's own state for something that the threads share, such as an upstream. */
#pragma once

#include "uring/base.h"

/* Names one piece of state. Keys are made at load time. */
size_t local_key(void);

/* The calling thread's copy, which starts zeroed. */
void *local_state(size_t key, size_t size);

void locals_close(void);
