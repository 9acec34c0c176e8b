/* How many cores the process may use, and which. */
#pragma once

#include "uring/base.h"

/* The smaller of the affinity mask and the cgroup's CPU quota, rounded up. */
unsigned cores_usable(void);

/* Pins the calling thread, if the workers have exactly one core each and no quota shares them. */
void cores_pin(unsigned worker, unsigned workers);
