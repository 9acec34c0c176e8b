/* A buffer that grows. Zero it to begin, and free() its data to end. */
#pragma once

#include <stddef.h>

struct bytes {
    char *data;
    size_t size, capacity;
};

void bytes_append(struct bytes *bytes, const void *data, size_t size);
