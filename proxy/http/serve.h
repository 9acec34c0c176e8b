/* Takes a client's connection through TLS, if the listener has it, to the right codec. */
#pragma once

#include "proxy/http/stream.h"

void http_serve(struct conn *conn, struct http_service *service);
