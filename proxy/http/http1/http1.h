/* HTTP/1.0 and 1.1, to clients and to backends. */
#pragma once

#include "proxy/http/stream.h"

/* Serves a client's connection until it ends. */
void http1_serve(struct conn *conn, struct http_service *service);

/* Starts an exchange on a connection whose context is a pool. Closing may return it there. */
struct stream *http1_open(struct conn *conn, struct arena *arena);
