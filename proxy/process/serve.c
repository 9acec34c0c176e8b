#include "proxy/process/serve.h"

#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "proxy/process/door.h"
#include "proxy/process/worker.h"
#include "uring/loop.h"

enum { FEWEST_SLOTS = 16 };

static const struct config_position nowhere = {0};

/* Each ring has its own table of sockets, and each table may be as large as the open-file limit. */
static void size_tables(struct config *config, struct crew *crew)
{
    const unsigned largest_table = 1 << 20;
    unsigned overhead = doors_overhead(crew->snapshot->sites);
    struct rlimit files;

    getrlimit(RLIMIT_NOFILE, &files);
    crew->sockets = MIN(crew->snapshot->process->max_connections + overhead,
                        MIN(files.rlim_cur, largest_table));
    crew->slots = crew->sockets - overhead;
    if (crew->sockets < overhead + FEWEST_SLOTS)
        config_error(config, nowhere,
                     "the open-file limit of %u is too low; raise it (`ulimit -n`)", crew->sockets);
}

static void raise_limit(int resource)
{
    struct rlimit limit;

    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
}

/* Workers inherit the mask, so every signal is read from the descriptor that this returns. */
static int take_over_signals(void)
{
    sigset_t signals;

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGHUP, SIG_IGN); /* people send it to reload a proxy, never to end one */
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

static const char *read_signal(int signals)
{
    struct signalfd_siginfo signal = {0};

    while (read(signals, &signal, sizeof signal) < 0)
        continue;
    return signal.ssi_signo == SIGINT ? "SIGINT" : "SIGTERM";
}

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) < 0)
        continue;
}

/* Returns how many threads exist. They start one at a time, so that the first error is the only. */
static unsigned start_workers(struct config *config, struct crew *crew, struct worker *workers)
{
    unsigned count = 0;

    while (count < crew->size && !config->errors) {
        struct worker *worker = &workers[count];
        int error;

        *worker = (struct worker){.crew = crew, .index = count};
        error = pthread_create(&worker->thread, NULL, worker_run, worker);
        if (error) {
            config_error(config, nowhere, "cannot start a worker: %s", strerror(error));
            break;
        }
        pthread_setname_np(worker->thread, "ringway-worker");
        count++;
        await(&crew->started);
        if (worker->error)
            config_error(config, nowhere, "cannot set up io_uring: %s. %s.",
                         strerror(-worker->error), loop_remedy(worker->error));
    }
    return count;
}

/* A further signal ends the wait for open requests. */
static void stop_workers(struct crew *crew, struct worker *workers, unsigned count, int signals)
{
    struct pollfd events[] = {{crew->finished_event, POLLIN, 0}, {signals, POLLIN, 0}};
    eventfd_t finished = 0, more;

    eventfd_write(crew->drain_event, 1);
    for (unsigned i = 0; i < count; i++)
        await(&crew->shut);
    listeners_close(crew->snapshot->sites->listeners);
    while (finished < count) {
        if (poll(events, ARRAY_LENGTH(events), -1) < 0)
            continue;
        if (events[0].revents && eventfd_read(crew->finished_event, &more) == 0)
            finished += more;
        if (events[1].revents && read_signal(signals))
            eventfd_write(crew->stop_event, 1);
    }
    for (unsigned i = 0; i < count; i++)
        pthread_join(workers[i].thread, NULL);
}

static void announce(const struct crew *crew)
{
    for (const struct listener *listener = crew->snapshot->sites->listeners; listener;
         listener = listener->next)
        if (listener->socket_count)
            log_event(LOG_NOTICE, 0, "listening on %s", listener->address.text);
    if (crew->slots < crew->snapshot->process->max_connections)
        log_event(LOG_NOTICE, 0, "the open-file limit lowers max_connections to %u", crew->slots);
    log_event(LOG_NOTICE, 0, "ringway %s is ready, with %u worker%s", RINGWAY_VERSION, crew->size,
              crew->size == 1 ? "" : "s");
}

static void run_crew(struct config *config, struct crew *crew, int signals)
{
    struct worker *workers = config_alloc(config, crew->size, sizeof *workers);
    unsigned count = start_workers(config, crew, workers);
    const char *cause = NULL;

    if (!config->errors) {
        announce(crew);
        cause = read_signal(signals);
    }
    stop_workers(crew, workers, count, signals);
    if (cause)
        log_event(LOG_NOTICE, 0, "stopped on %s", cause);
}

bool serve(struct config *config, const struct snapshot *snapshot)
{
    struct crew crew = {.snapshot = snapshot, .size = snapshot->process->workers};
    int signals;

    raise_limit(RLIMIT_NOFILE);
    raise_limit(RLIMIT_MEMLOCK);
    signals = take_over_signals();
    sem_init(&crew.started, 0, 0);
    sem_init(&crew.shut, 0, 0);
    crew.drain_event = eventfd(0, EFD_CLOEXEC);
    crew.stop_event = eventfd(0, EFD_CLOEXEC);
    crew.finished_event = eventfd(0, EFD_CLOEXEC);
    size_tables(config, &crew);
    log_files_open(config);
    if (!config->errors) {
        log_configure(snapshot->process->error_log.file, snapshot->process->error_log.level);
        listeners_open(config, snapshot->sites->listeners, crew.size);
    }
    if (!config->errors)
        run_crew(config, &crew, signals);
    listeners_close(snapshot->sites->listeners);
    return !config->errors;
}
