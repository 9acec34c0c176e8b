#include "uring/ring.h"

#include <errno.h>
#include <sys/resource.h>

enum {
    MOST_ENTRIES = 512,
    FEWEST_ENTRIES = 8,
    COMPLETIONS_PER_ENTRY = 4,
    /* Kernel threads for what cannot be done inline: file reads and writes, and splice. */
    FILE_THREADS = 4,
    SOCKET_THREADS = 2,
};

_Thread_local struct ring ring;

static size_t locked_bytes(unsigned entries)
{
    size_t each = sizeof(struct io_uring_sqe) + COMPLETIONS_PER_ENTRY * sizeof(struct io_uring_cqe);

    return entries * each + 16 * KiB;
}

/* Rings count as locked memory, and the first workers must leave some for the last. */
static unsigned affordable_entries(unsigned loops)
{
    unsigned entries = MOST_ENTRIES;
    struct rlimit limit;

    getrlimit(RLIMIT_MEMLOCK, &limit);
    while (entries > FEWEST_ENTRIES && locked_bytes(entries) > limit.rlim_cur / MAX(loops, 1))
        entries /= 2;
    return entries;
}

static int open_queues(unsigned entries)
{
    struct io_uring_params params = {
        .flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN | IORING_SETUP_SUBMIT_ALL |
                 IORING_SETUP_CQSIZE,
        .cq_entries = entries * COMPLETIONS_PER_ENTRY,
    };
    int error = io_uring_queue_init_params(entries, &ring.queues, &params);

    if (error)
        return error;
    error = supply_open();
    if (error)
        io_uring_queue_exit(&ring.queues);
    return error;
}

/* Each of these only makes things faster or tidier, so a refusal is no error. */
static void tune(void)
{
    unsigned threads[] = {FILE_THREADS, SOCKET_THREADS};
    cpu_set_t cores;

    io_uring_register_ring_fd(&ring.queues);
    io_uring_set_iowait(&ring.queues, false);
    io_uring_register_iowq_max_workers(&ring.queues, threads);
    if (sched_getaffinity(0, sizeof cores, &cores) == 0)
        io_uring_register_iowq_aff(&ring.queues, sizeof cores, &cores);
}

int ring_open(const struct loop_options *options)
{
    unsigned entries = affordable_entries(options->loops);
    int error;

    while ((error = open_queues(entries)) == -ENOMEM && entries > FEWEST_ENTRIES)
        entries /= 2;
    if (error)
        return error;
    error = io_uring_register_files_sparse(&ring.queues, options->sockets);
    if (error) {
        ring_close();
        return error;
    }
    tune();
    ring.accept_can_poll = !options->baseline && ring.queues.features & IORING_FEAT_RECVSEND_BUNDLE;
    return 0;
}

void ring_close(void)
{
    /* The kernel tears rings down in the background. Sockets should not wait for that. */
    io_uring_submit(&ring.queues);
    io_uring_unregister_files(&ring.queues);
    supply_close();
    io_uring_queue_exit(&ring.queues);
}

struct io_uring_sqe *ring_entry(void)
{
    struct io_uring_sqe *sqe;

    /* Submitting alone runs no callback, so a full queue can be emptied from anywhere. */
    while (!(sqe = io_uring_get_sqe(&ring.queues)))
        io_uring_submit(&ring.queues);
    return sqe;
}

void ring_close_direct(int file)
{
    struct io_uring_sqe *sqe = ring_entry();

    io_uring_prep_close_direct(sqe, (unsigned)file);
    op_forget(sqe);
}
