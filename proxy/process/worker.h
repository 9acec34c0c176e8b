/* A thread with a loop, which serves its share of the connections and shares nothing it writes. */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "proxy/process/snapshot.h"

/* What the main thread tells all its workers. */
struct crew {
    const struct snapshot *snapshot;
    unsigned size;
    unsigned slots, sockets; /* for each */
    sem_t started;           /* posted by each worker, whether it could start or not */
    sem_t shut;              /* and again, once it has no more use for the listeners */
    int drain_event, stop_event;
    int finished_event; /* each worker adds one as it ends */
};

struct worker {
    struct crew *crew;
    unsigned index;
    pthread_t thread;
    int error; /* why its loop could not open */
};

/* The thread's body, for a struct worker. */
void *worker_run(void *argument);
