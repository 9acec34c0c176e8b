/* Hashes as text, for those who may not include wolfSSL. */
#pragma once

#include "proxy/common/bytes.h"

enum { SHA1_BASE64_LENGTH = 28 };

static inline size_t base64_length(size_t length)
{
    return 4 * howmany(length, 3);
}

/* Each needs room for one byte more than it writes. */
char *put_base64(char *to, struct bytes data);
char *put_sha1_base64(char *to, struct bytes data);
