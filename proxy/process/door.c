#include "proxy/process/door.h"

#include "proxy/engine/service.h"
#include "proxy/http/serve.h"
#include "proxy/net/slots.h"
#include "uring/acceptor.h"

enum { WARNING_INTERVAL_MS = 10000 };

struct door {
    struct acceptor acceptor;
    struct service service;
    uint64_t quiet_until;
    struct door *next;
};

static bool on_accepted(struct acceptor *acceptor, int file, const struct sockaddr *peer)
{
    struct door *door = container_of(acceptor, struct door, acceptor);

    if (slots_admit_client()) {
        http_serve(conn_accept(file, peer), &door->service.http);
        return true;
    }
    if (timer_now >= door->quiet_until) {
        door->quiet_until = timer_now + WARNING_INTERVAL_MS;
        log_event(LOG_WARNING, 0,
                  "new clients of %s are waiting: this worker has nearly all of its "
                  "max_connections slots in use",
                  door->service.binding->listener.address.text);
    }
    return false;
}

static void on_failed(struct acceptor *acceptor, int error)
{
    const struct door *door = container_of(acceptor, struct door, acceptor);

    log_event(LOG_ERROR, 0, "cannot accept on %s: %s", door->service.binding->listener.address.text,
              strerror(-error));
}

static const struct acceptor_events events = {.accepted = on_accepted, .failed = on_failed};

struct door *doors_open(const struct sites *sites, unsigned worker)
{
    struct door *first = NULL;

    for (struct listener *listener = sites->listeners; listener; listener = listener->next) {
        int fd = listener_socket(listener, worker);
        struct door *door;

        if (fd < 0)
            continue;
        door = must(calloc(1, sizeof *door));
        service_bind(&door->service, binding_of(listener));
        acceptor_open(&door->acceptor, fd, &events);
        door->next = first;
        first = door;
    }
    return first;
}

void doors_close(struct door *first)
{
    for (struct door *door = first; door; door = door->next)
        acceptor_close(&door->acceptor);
}

void doors_free(struct door *first)
{
    for (struct door *next; first; first = next) {
        next = first->next;
        free(first);
    }
}

unsigned doors_overhead(const struct sites *sites)
{
    unsigned overhead = 0;

    for (const struct listener *listener = sites->listeners; listener; listener = listener->next)
        overhead += ACCEPTOR_DEPTH;
    return overhead;
}
