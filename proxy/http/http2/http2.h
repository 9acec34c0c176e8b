/* HTTP/2, to clients and to backends. */
#pragma once

#include "proxy/http/stream.h"

/* Takes over a client's connection, whose context is a struct http_service. */
void http2_serve(struct conn *conn);

extern const struct codec http2_codec;
