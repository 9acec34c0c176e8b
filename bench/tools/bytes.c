#include "bench/tools/bytes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "bench/tools/tool.h"

void bytes_append(struct bytes *bytes, const void *data, size_t size)
{
    if (size > bytes->capacity - bytes->size) {
        bytes->capacity = 2 * (bytes->size + size);

        char *larger = realloc(bytes->data, bytes->capacity);

        if (!larger)
            tool_fail("allocate memory", ENOMEM);
        bytes->data = larger;
    }
    memcpy(bytes->data + bytes->size, data, size);
    bytes->size += size;
}
