/* Reads the framing between the data of a chunked body, wherever the input is split. */
#pragma once

#include "proxy/common/bytes.h"

enum chunked_state {
    CHUNKED_FIRST_DIGIT,
    CHUNKED_SIZE,
    CHUNKED_BEFORE_EXTENSION,
    CHUNKED_EXTENSION,
    CHUNKED_SIZE_LF,
    CHUNKED_DATA_CR,
    CHUNKED_DATA_LF,
    CHUNKED_TRAILERS,
    CHUNKED_BROKEN,
};

/* Zeroed, it is at the start of a body. */
struct chunked {
    enum chunked_state state;
    uint32_t line_length;
    uint64_t size;
};

/*
 * Returns how many bytes it used. It stops where `*data` bytes of data come next, which the
 * caller takes before calling again, and at CHUNKED_TRAILERS or CHUNKED_BROKEN.
 */
size_t chunked_read(struct chunked *chunked, struct bytes input, uint64_t *data);
