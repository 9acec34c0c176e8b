#include "proxy/process/worker.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "proxy/common/local.h"
#include "proxy/net/slots.h"
#include "proxy/process/cores.h"
#include "proxy/process/door.h"
#include "uring/loop.h"

enum { LOG_FLUSH_MS = 1000 };

/* How far the worker has been told to go towards stopping. */
struct orders {
    struct owner owner;
    struct op drain, stop;
    struct timer deadline;
    bool overdue;
};

static void on_order(struct op *op, int result, unsigned flags)
{
    /* That the operation is no longer busy says it all. */
}

static void on_deadline(struct timer *timer)
{
    container_of(timer, struct orders, deadline)->overdue = true;
}

static void set_deadline(struct orders *orders, uint32_t milliseconds)
{
    orders->overdue = false;
    timer_set(&orders->deadline, milliseconds);
}

static void await_orders(struct orders *orders, const struct crew *crew)
{
    *orders = (struct orders){.deadline.fire = on_deadline};
    owner_init(&orders->owner, NULL);
    op_init(&orders->drain, &orders->owner);
    op_init(&orders->stop, &orders->owner);
    op_poll(&orders->drain, crew->drain_event, POLLIN, on_order);
    op_poll(&orders->stop, crew->stop_event, POLLIN, on_order);
}

static void drain(struct orders *orders, uint32_t timeout)
{
    slots_broadcast(CONN_DRAIN);
    set_deadline(orders, timeout);
    while (slots_in_use() && !orders->overdue && op_busy(&orders->stop))
        loop_turn();
    /* Ending a request can leave its other connection closing, for a second round. */
    slots_broadcast(CONN_STOP);
    slots_broadcast(CONN_STOP);
    set_deadline(orders, LOG_FLUSH_MS);
    while (!log_writers_flush() && !orders->overdue)
        loop_turn();
}

static void serve(struct worker *worker)
{
    struct crew *crew = worker->crew;
    struct orders orders;
    struct door *doors;

    slots_open(crew->slots, worker->index, crew->size);
    log_writers_open();
    await_orders(&orders, crew);
    doors = doors_open(crew->snapshot->sites, worker->index);
    sem_post(&crew->started);

    while (op_busy(&orders.drain))
        loop_turn();

    doors_close(doors);
    sem_post(&crew->shut);
    drain(&orders, crew->snapshot->process->shutdown_timeout);
    log_writers_close();
    timer_remove(&orders.deadline);
    owner_retire(&orders.owner);
    loop_close();
    doors_free(doors);
    slots_close();
    locals_close();
}

void *worker_run(void *argument)
{
    struct worker *worker = argument;
    struct crew *crew = worker->crew;
    struct loop_options options = {
        .sockets = crew->sockets,
        .loops = crew->size,
        .baseline = crew->snapshot->process->kernel_features == KERNEL_FEATURES_BASELINE,
    };

    local_worker = worker->index;
    cores_pin(worker->index, crew->size);
    worker->error = loop_open(&options);
    if (worker->error) {
        sem_post(&crew->started);
        sem_post(&crew->shut);
    } else {
        serve(worker);
    }
    eventfd_write(crew->finished_event, 1);
    return NULL;
}
