#include "proxy/net/slots.h"

#include <errno.h>
#include <sys/mman.h>

static _Thread_local struct {
    struct conn *table; /* a page costs nothing until a slot in it is first used */
    size_t limit, touched, in_use, closing;
    struct list vacant; /* through idle_node; the newest is last */
    struct list idle;   /* the oldest is first */
    uint64_t next_number, stride;
    bool draining;
} slots;

void slots_open(size_t limit, unsigned worker, unsigned workers)
{
    void *table = mmap(NULL, limit * sizeof(struct conn), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    slots = (typeof(slots)){
        .table = must(table == MAP_FAILED ? NULL : table),
        .limit = limit,
        .next_number = worker + 1,
        .stride = workers,
    };
    list_init(&slots.vacant);
    list_init(&slots.idle);
}

void slots_close(void)
{
    assert(!slots.in_use);
    ASAN_UNPOISON_MEMORY_REGION(slots.table, slots.touched * sizeof(struct conn));
    munmap(slots.table, slots.limit * sizeof(struct conn));
}

/* Returns the number of free slots. Those of the connections it closes follow in a turn or two. */
static size_t make_room(void)
{
    struct list *node;

    while (slots.limit - slots.in_use + slots.closing < slots.limit / 8 &&
           (node = list_shift(&slots.idle))) {
        struct conn *oldest = container_of(node, struct conn, idle_node);

        slots_note_closing(oldest); /* it may say goodbye first */
        oldest->protocol->trouble(oldest, CONN_DRAIN, 0);
    }
    return slots.limit - slots.in_use;
}

bool slots_admit_client(void)
{
    return make_room() > slots.limit / 16;
}

bool slots_admit_backend(void)
{
    return make_room() > 0;
}

size_t slots_in_use(void)
{
    return slots.in_use;
}

struct conn *slots_take(void)
{
    struct conn *conn = &slots.table[slots.touched];

    assert(slots.in_use < slots.limit);
    if (list_empty(&slots.vacant)) {
        slots.touched++;
    } else {
        conn = container_of(slots.vacant.prev, struct conn, idle_node);
        list_remove(&conn->idle_node);
        ASAN_UNPOISON_MEMORY_REGION(conn, sizeof *conn);
    }
    *conn = (struct conn){.number = slots.next_number};
    slots.next_number += slots.stride;
    slots.in_use++;
    return conn;
}

void slots_note_idle(struct conn *conn)
{
    if (!list_linked(&conn->idle_node))
        list_append(&slots.idle, &conn->idle_node);
}

void slots_note_closing(struct conn *conn)
{
    list_remove(&conn->idle_node);
    slots.closing += !conn->leaving;
    conn->leaving = true;
}

void slots_give(struct conn *conn)
{
    slots.in_use--;
    slots.closing--;
    list_append(&slots.vacant, &conn->idle_node);
    ASAN_POISON_MEMORY_REGION(conn, sizeof *conn);
    ASAN_UNPOISON_MEMORY_REGION(&conn->idle_node, sizeof conn->idle_node);
    ASAN_UNPOISON_MEMORY_REGION(&conn->protocol, sizeof(void *));
}

void slots_broadcast(enum conn_trouble trouble)
{
    slots.draining = true;
    for (struct conn *conn = slots.table; conn < slots.table + slots.touched; conn++)
        if (conn->protocol)
            conn->protocol->trouble(conn, trouble, -ECANCELED);
}

bool slots_draining(void)
{
    return slots.draining;
}
