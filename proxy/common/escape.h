/* Keeps a client's text from becoming structure in the place where it is written. */
#pragma once

#include "proxy/common/bytes.h"

enum escape {
    ESCAPE_NONE,
    ESCAPE_LOG,
    ESCAPE_HTML,
    ESCAPE_JSON,
    ESCAPE_URL,          /* for text that is already part of a URL: its delimiters stay */
    ESCAPE_URL_PATH,     /* for decoded text: only its slashes stay */
    ESCAPE_URL_ARGUMENT, /* for any text in a query */
};

enum { ESCAPE_GROWTH = 6 }; /* the most that one byte can become */

char *put_escaped(char *to, struct bytes text, enum escape escape);
