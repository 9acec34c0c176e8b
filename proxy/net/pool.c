#include "proxy/net/pool.h"

#include "proxy/net/slots.h"

static void leave(struct conn *conn)
{
    struct pool *pool = conn->context;

    list_remove(&conn->pool_node);
    pool->count--;
}

/* Whatever an idle backend says, be it an end or bytes, the connection is of no more use. */
static void discard(struct conn *conn)
{
    leave(conn);
    conn_abort(conn);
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
    leave(conn);
    conn_set_idle(conn, false);
    return conn;
}

void pool_shed(struct pool *pool)
{
    if (pool->count)
        discard(container_of(pool->idle.next, struct conn, pool_node));
}

void pool_give(struct conn *conn, uint32_t longest)
{
    struct pool *pool = conn->context;

    if (pool->count == pool->capacity || !longest || slots_draining()) {
        conn_close(conn);
        return;
    }
    conn->protocol = &pooled;
    conn->woken = conn->congested = false;
    list_append(&pool->idle, &conn->pool_node);
    pool->count++;
    conn_set_idle(conn, true);
    conn_set_deadline(conn, MIN(longest, pool->idle_timeout));
    conn_read(conn);
}
