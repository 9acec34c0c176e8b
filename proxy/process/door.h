/* A worker's end of each listener: it admits clients and hands them to HTTP. */
#pragma once

#include "proxy/engine/sites.h"

/* Returns a list of doors, which connections point to until the loop has closed. */
struct door *doors_open(const struct sites *sites, unsigned worker);
void doors_close(struct door *first);
void doors_free(struct door *first);

/* How many sockets a worker's doors may hold beyond its slots. */
unsigned doors_overhead(const struct sites *sites);
