#include "bench/tools/payload.h"

#include <stdint.h>
#include <string.h>

enum {
    PERIOD = 16381, /* a prime, so that no buffer size is a multiple of it */
};

static char pattern[PERIOD];

void payload_init(void)
{
    uint32_t state = 1;

    for (size_t i = 0; i < PERIOD; i++) {
        state = state * 1664525 + 1013904223;
        pattern[i] = (char)('a' + (state >> 16) % 26);
    }
}

void payload_write(FILE *out, size_t offset, size_t size)
{
    for (size_t i = offset; i < offset + size; i++)
        putc_unlocked(pattern[i % PERIOD], out);
}

bool payload_matches(size_t offset, const char *data, size_t size)
{
    for (size_t start = offset % PERIOD; size > 0; start = 0) {
        size_t run = size < PERIOD - start ? size : PERIOD - start;

        if (memcmp(data, pattern + start, run) != 0)
            return false;
        data += run;
        size -= run;
    }
    return true;
}
