#include "proxy/net/pool.h"

#include "proxy/net/slots.h"

void pool_list(struct conn *conn, bool available)
{
    struct pool *pool = conn->context;

    if (available == list_linked(&conn->pool_node))
        return;
    if (available)
        list_append(&pool->idle, &conn->pool_node);
    else
        list_remove(&conn->pool_node);
    pool->count += available ? 1 : -1;
}

bool pool_is_overfull(const struct pool *pool, const struct conn *with)
{
    return pool->count + !list_linked(&with->pool_node) > pool->capacity;
}

/* Whatever an idle backend says, be it an end or bytes, the connection is of no more use. */
static void discard(struct conn *conn)
{
    pool_list(conn, false);
    (conn->input_ended ? conn_abort : conn_close)(conn);
}

static void on_trouble(struct conn *conn, enum conn_trouble trouble, int error)
{
    discard(conn);
}

static const struct protocol pooled = {.input = discard, .trouble = on_trouble};

void pool_init(struct pool *pool, uint32_t capacity, uint32_t idle_timeout)
{
    *pool = (struct pool){.capacity = capacity, .idle_timeout = idle_timeout};
    list_init(&pool->idle);
}

struct conn *pool_take(struct pool *pool)
{
    struct conn *conn;

    if (!pool->count)
        return NULL;
    conn = container_of(pool->idle.prev, struct conn, pool_node);
    pool_list(conn, false);
    conn_set_idle(conn, false);
    return conn;
}

void pool_shed(struct pool *pool)
{
    struct conn *oldest = container_of(pool->idle.next, struct conn, pool_node);

    if (pool->count)
        oldest->protocol->trouble(oldest, CONN_DRAIN, 0);
}

void pool_give(struct conn *conn, uint32_t longest)
{
    struct pool *pool = conn->context;

    if (pool_is_overfull(pool, conn) || !longest || slots_draining()) {
        conn_close(conn);
        return;
    }
    conn->protocol = &pooled;
    conn->woken = conn->congested = false;
    pool_list(conn, true);
    conn_set_idle(conn, true);
    conn_set_deadline(conn, MIN(longest, pool->idle_timeout));
    conn_read(conn);
}
