/* Reads a ClientHello, so that a certificate can be chosen before any handshake state exists. */
#pragma once

#include "proxy/common/cursor.h"

enum {
    LONGEST_HELLO = 32 * KiB,
    LARGEST_RECORD = 16 * KiB,
    RECORD_HANDSHAKE = 22,
};

/* The lists are as they stand in the message. */
struct hello {
    struct bytes server_name;
    struct cursor suites, versions, groups, schemes, protocols;
    size_t length, wire_length; /* of the message, and of the records that it came in */
};

enum hello_state {
    HELLO_PARTIAL,
    HELLO_WHOLE,
    HELLO_NOT_TLS,
    HELLO_MALFORMED,
};

/* Joins the records' fragments in place. `hello` then points into `records`. */
enum hello_state hello_read(char *records, size_t length, struct hello *hello);

bool hello_lists(struct cursor list, unsigned code);
bool hello_offers_protocol(const struct hello *hello, struct bytes protocol);
