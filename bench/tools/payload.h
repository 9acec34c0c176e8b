/* The bytes of every benchmark body. They depend on the offset, so misplaced bytes are noticed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

enum {
    PAYLOAD_MAX = 64 << 20,
};

void payload_init(void);
void payload_write(FILE *out, size_t offset, size_t size);
bool payload_matches(size_t offset, const char *data, size_t size);
