/* HTTP/1.0 and 1.1, to clients and to backends. */
#pragma once

#include "proxy/http/stream.h"

/* Takes over a client's connection, whose context is a struct http_service. */
void http1_serve(struct conn *conn);

extern const struct codec http1_codec;
