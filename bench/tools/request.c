#include "bench/tools/request.h"

#include <errno.h>
#include <stdio.h>

#include "bench/tools/payload.h"
#include "bench/tools/tool.h"

enum {
    EXTRA_VALUE_SIZE = 238, /* makes a line of 256 bytes */
};

const struct request_field request_fields[REQUEST_FIELDS] = {
    {"User-Agent", "Mozilla/5.0 (X11; Linux x86_64) bench/1.0"},
    {"Accept", "*/*"},
    {"Accept-Language", "en-GB,en;q=0.9"},
    {"Accept-Encoding", "gzip, br"},
};

static void write_extra_fields(FILE *out, long size)
{
    long end = ftell(out) + size;

    for (unsigned i = 0; ftell(out) < end; i++) {
        fprintf(out, "X-Context-%04u: ", i);
        payload_write(out, (size_t)i * EXTRA_VALUE_SIZE, EXTRA_VALUE_SIZE);
        fputs("\r\n", out);
    }
}

char *request_build(const struct request_shape *shape, size_t *size)
{
    char *text = NULL;
    FILE *out = open_memstream(&text, size);

    if (!out)
        tool_fail("build the request", errno);
    fprintf(out, "%s %s HTTP/1.1\r\nHost: " REQUEST_HOST "\r\n",
            shape->body_size > 0 ? "POST" : "GET", shape->path);
    for (size_t i = 0; i < REQUEST_FIELDS; i++)
        fprintf(out, "%s: %s\r\n", request_fields[i].name, request_fields[i].value);
    write_extra_fields(out, shape->header_bytes);
    if (shape->close)
        fputs("Connection: close\r\n", out);
    if (shape->body_size > 0)
        fprintf(out, "Content-Type: text/plain\r\nContent-Length: %u\r\n", shape->body_size);
    fputs("\r\n", out);
    payload_write(out, 0, shape->body_size);
    if (fclose(out) != 0)
        tool_fail("build the request", errno);
    return text;
}
