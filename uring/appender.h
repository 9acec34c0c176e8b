/* Appends records to a file or pipe in batches, and never blocks. */
#pragma once

#include <stdatomic.h>
#include <sys/uio.h>

#include "uring/chain.h"
#include "uring/op.h"
#include "uring/timer.h"

#define APPENDER_CAPACITY (4 * MiB)

/* Shared by all threads. They take turns by the batch, so that records never interleave. */
struct append_target {
    int fd;
    atomic_bool taken;
};

struct appender;

/* Told, at most once a second, of records that were dropped, and why. */
typedef void appender_loss(struct appender *appender, size_t records, int error);

struct appender {
    struct owner owner;
    struct append_target *target;
    appender_loss *lost;

    struct chain gathered, writing;
    size_t gathered_records, writing_records;
    struct timer flush;
    struct op write;
    struct iovec parts[64];

    struct timer report;
    size_t lost_records;
    int lost_error;
};

/* The struct must last until the loop has closed. */
void appender_open(struct appender *appender, struct append_target *target, appender_loss *lost);

/* Copies the record, and writes it within `delay` milliseconds if the target allows. */
void appender_add(struct appender *appender, const char *record, size_t length, uint32_t delay);

/* Reports losses and starts writing, without delay. Returns true if nothing was left to do. */
bool appender_drain(struct appender *appender);

/* Drops what is left. */
void appender_close(struct appender *appender);
