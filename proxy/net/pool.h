/* One worker's idle connections to one server. */
#pragma once

#include "proxy/net/conn.h"

struct pool {
    struct list idle; /* the newest is last, and is reused first so that a surplus can expire */
    uint32_t count, capacity, idle_timeout;
};

void pool_init(struct pool *pool, uint32_t capacity, uint32_t idle_timeout);

/* Returns NULL if the pool is empty. The caller sets the protocol. */
struct conn *pool_take(struct pool *pool);

/* Closes the oldest idle connection, if there is one. */
void pool_shed(struct pool *pool);

/* Returns a connection to the pool that is its context, for at most `longest` milliseconds. */
void pool_give(struct conn *conn, uint32_t longest);
