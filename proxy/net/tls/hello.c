#include "proxy/net/tls/hello.h"

enum {
    MESSAGE_CLIENT_HELLO = 1,
    EXTENSION_SERVER_NAME = 0,
    EXTENSION_GROUPS = 10,
    EXTENSION_SIGNATURE_SCHEMES = 13,
    EXTENSION_ALPN = 16,
    EXTENSION_VERSIONS = 43,
};

static bool read_extension(struct cursor *extensions, struct hello *hello)
{
    size_t type = cursor_number(extensions, 2);
    struct cursor body = cursor_sized(extensions, 2), names;

    switch (type) {
    case EXTENSION_SERVER_NAME:
        names = cursor_sized(&body, 2);
        if (hello->server_name.length || cursor_number(&names, 1) != 0)
            return false;
        hello->server_name = cursor_sized(&names, 2).rest;
        return hello->server_name.length > 0;
    case EXTENSION_SIGNATURE_SCHEMES:
        hello->schemes = cursor_sized(&body, 2);
        break;
    case EXTENSION_GROUPS:
        hello->groups = cursor_sized(&body, 2);
        break;
    case EXTENSION_ALPN:
        hello->protocols = cursor_sized(&body, 2);
        break;
    case EXTENSION_VERSIONS:
        hello->versions = cursor_sized(&body, 1);
        break;
    default:
        break;
    }
    return !body.failed;
}

static bool read_message(struct cursor message, struct hello *hello)
{
    struct cursor extensions;

    cursor_take(&message, 2 + 32); /* version and random */
    cursor_sized(&message, 1);     /* session */
    hello->suites = cursor_sized(&message, 2);
    cursor_sized(&message, 1); /* compression */
    if (!cursor_more(&message))
        return !message.failed;
    for (extensions = cursor_sized(&message, 2); cursor_more(&extensions);)
        if (!read_extension(&extensions, hello))
            return false;
    return !extensions.failed;
}

enum hello_state hello_read(char *records, size_t length, struct hello *hello)
{
    struct cursor input = {{records, length}};
    size_t joined = 0;

    if (length && *records != RECORD_HANDSHAKE)
        return HELLO_NOT_TLS;
    for (;;) {
        size_t type = cursor_number(&input, 1), major = cursor_number(&input, 2) >> 8;
        size_t size = cursor_number(&input, 2);
        struct cursor message;

        if (!input.failed &&
            (type != RECORD_HANDSHAKE || major != 3 || !size || size > LARGEST_RECORD))
            return HELLO_MALFORMED;
        message = cursor_take(&input, size);
        if (input.failed)
            return length < LONGEST_HELLO ? HELLO_PARTIAL : HELLO_MALFORMED;
        memmove(records + joined, message.rest.data, size);
        joined += size;
        message = (struct cursor){{records, joined}};
        if (cursor_number(&message, 1) != MESSAGE_CLIENT_HELLO)
            return HELLO_MALFORMED;
        message = cursor_sized(&message, 3);
        *hello = (struct hello){.length = joined, .wire_length = length - input.rest.length};
        if (!message.failed)
            return read_message(message, hello) ? HELLO_WHOLE : HELLO_MALFORMED;
    }
}

bool hello_lists(struct cursor list, unsigned code)
{
    while (cursor_more(&list))
        if (cursor_number(&list, 2) == code)
            return true;
    return false;
}

bool hello_offers_protocol(const struct hello *hello, struct bytes protocol)
{
    for (struct cursor list = hello->protocols; cursor_more(&list);)
        if (bytes_equal(cursor_sized(&list, 1).rest, protocol))
            return true;
    return false;
}
