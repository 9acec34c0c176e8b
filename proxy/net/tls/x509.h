/* The few things that are read out of a certificate for people, and for choosing among several. */
#pragma once

#include <time.h>

#include "proxy/common/cursor.h"

enum { SCHEME_RSA = 0 };

struct x509 {
    struct cursor subject, issuer;
    time_t not_before, not_after;
    unsigned scheme; /* the TLS signature scheme of its key, or SCHEME_RSA for any of those */
};

bool x509_read(struct bytes der, struct x509 *x509);

enum { X509_NAME_GROWTH = 4 }; /* the most that a byte of a name becomes */

/* As in RFC 4514, and in printable ASCII. */
char *put_x509_name(char *to, struct cursor name);
