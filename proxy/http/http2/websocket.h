/* The neutral form of a WebSocket handshake is HTTP/1.1's, so its key is made up or answered here.
 */
#pragma once

#include "proxy/http/message.h"

#define WEBSOCKET_KEY BYTES("Sec-WebSocket-Key")
#define WEBSOCKET_ACCEPT BYTES("Sec-WebSocket-Accept")

/* Turns an extended CONNECT into a GET that asks to upgrade. */
void websocket_make_offer(struct head *request, struct arena *arena);

/* Turns the 2xx to an extended CONNECT into the 101 that this request expects. */
void websocket_make_answer(const struct head *request, struct head *response, struct arena *arena);

bool websocket_is_offered(const struct head *request);
