/* A worker's table of connections, and who gets a slot when few are left. */
#pragma once

#include "proxy/net/conn.h"

/* Connection numbers are unique because each of the workers takes every nth. */
void slots_open(size_t limit, unsigned worker, unsigned workers);
void slots_close(void);

/* Each first closes the oldest idle connections, if slots are running low. */
bool slots_admit_client(void);
bool slots_admit_backend(void);

size_t slots_in_use(void);

/* Tells every connection to finish, or to stop. */
void slots_broadcast(enum conn_trouble trouble);
bool slots_draining(void);

/* For conn.c. A slot is taken zeroed, apart from its number. */
struct conn *slots_take(void);
void slots_note_idle(struct conn *conn);
void slots_note_closing(struct conn *conn);
void slots_give(struct conn *conn);
