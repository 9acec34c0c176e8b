/* One worker's connections to one server that can take a request. */
#pragma once

#include "proxy/net/conn.h"

struct pool {
    struct list idle; /* the newest is last, and is reused first so that a surplus can expire */
    uint32_t count, capacity, idle_timeout;
    uint32_t most_streams; /* that a connection took at once, when last seen; or 0 */
};

void pool_init(struct pool *pool, uint32_t capacity, uint32_t idle_timeout);

/* Returns NULL if the pool is empty. The caller sets the protocol. */
struct conn *pool_take(struct pool *pool);

/* For a connection that keeps its protocol, and can take requests while it carries others. */
void pool_list(struct conn *conn, bool available);
bool pool_is_overfull(const struct pool *pool, const struct conn *with);

/* Retires the oldest connection, if there is one. */
void pool_shed(struct pool *pool);

/* Returns a connection to the pool that is its context, for at most `longest` milliseconds. */
void pool_give(struct conn *conn, uint32_t longest);
