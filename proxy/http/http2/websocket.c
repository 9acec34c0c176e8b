#include "proxy/http/http2/websocket.h"

#include <sys/random.h>

#include "proxy/net/tls/digest.h"

#define ACCEPT_SUFFIX BYTES("258EAFA5-E914-47DA-95CA-C5AB0DC85B11") /* RFC 6455 section 1.3 */

static void add(struct head *head, struct arena *arena, struct bytes name, struct bytes value)
{
    fields_reserve(&head->fields, 1, arena);
    fields_add(&head->fields, name, value);
}

void websocket_make_offer(struct head *request, struct arena *arena)
{
    char nonce[16] = {0}, *key = arena_alloc(arena, base64_length(sizeof nonce) + 1);
    ssize_t length = getrandom(nonce, sizeof nonce, 0);

    if (!fields_find_named(&request->fields, WEBSOCKET_KEY))
        add(request, arena, WEBSOCKET_KEY,
            bytes_between(key, put_base64(key, (struct bytes){nonce, MAX(length, 0)})));
    request->method = BYTES("GET");
    request->method_id = METHOD_GET;
    request->upgrade = BYTES("websocket");
    request->length = LENGTH_UNKNOWN;
    request->has_body = false;
}

void websocket_make_answer(const struct head *request, struct head *response, struct arena *arena)
{
    const struct field *field = fields_find_named(&request->fields, WEBSOCKET_KEY);
    struct bytes key = field ? field->value : BYTES("");
    char *text = arena_alloc(arena, key.length + ACCEPT_SUFFIX.length);
    char *accept = arena_alloc(arena, SHA1_BASE64_LENGTH + 1);
    struct bytes challenge = bytes_between(text, put_bytes(put_bytes(text, key), ACCEPT_SUFFIX));

    add(response, arena, WEBSOCKET_ACCEPT,
        bytes_between(accept, put_sha1_base64(accept, challenge)));
    response->status = 101;
    response->upgrade = BYTES("websocket");
    response->length = LENGTH_UNKNOWN;
}

bool websocket_is_offered(const struct head *request)
{
    return request->method_id == METHOD_GET &&
           bytes_equal_nocase(request->upgrade, BYTES("websocket"));
}
