#include "proxy/http/http1/chunked.h"

enum { LONGEST_SIZE_LINE = 4096 };

static enum chunked_state after_size(char c)
{
    if (c == ';')
        return CHUNKED_EXTENSION;
    return c == ' ' || c == '\t' ? CHUNKED_BEFORE_EXTENSION : CHUNKED_BROKEN;
}

static enum chunked_state add_digit(struct chunked *chunked, char c)
{
    if (ascii_hex(c) < 0 || chunked->size > INT64_MAX >> 4)
        return CHUNKED_BROKEN;
    chunked->size = chunked->size << 4 | (unsigned)ascii_hex(c);
    return CHUNKED_SIZE;
}

static enum chunked_state next_state(struct chunked *chunked, char c)
{
    switch (chunked->state) {
    case CHUNKED_FIRST_DIGIT:
        return add_digit(chunked, c);
    case CHUNKED_SIZE:
        if (ascii_hex(c) >= 0)
            return add_digit(chunked, c);
        return c == '\r' ? CHUNKED_SIZE_LF : after_size(c);
    case CHUNKED_BEFORE_EXTENSION:
        return after_size(c);
    case CHUNKED_EXTENSION:
        if (c == '\r')
            return CHUNKED_SIZE_LF;
        return ((unsigned char)c >= ' ' && c != 0x7f) || c == '\t' ? CHUNKED_EXTENSION
                                                                   : CHUNKED_BROKEN;
    case CHUNKED_SIZE_LF:
        if (c != '\n')
            return CHUNKED_BROKEN;
        return chunked->size ? CHUNKED_DATA_CR : CHUNKED_TRAILERS;
    case CHUNKED_DATA_CR:
        return c == '\r' ? CHUNKED_DATA_LF : CHUNKED_BROKEN;
    case CHUNKED_DATA_LF:
        chunked->line_length = 0;
        return c == '\n' ? CHUNKED_FIRST_DIGIT : CHUNKED_BROKEN;
    default:
        return CHUNKED_BROKEN;
    }
}

size_t chunked_read(struct chunked *chunked, struct bytes input, uint64_t *data)
{
    size_t used = 0;

    while (used < input.length && chunked->state < CHUNKED_TRAILERS) {
        chunked->state = next_state(chunked, input.data[used++]);
        if (chunked->state == CHUNKED_DATA_CR) {
            *data = chunked->size;
            chunked->size = 0;
            break;
        }
        if (chunked->state <= CHUNKED_SIZE_LF && ++chunked->line_length > LONGEST_SIZE_LINE)
            chunked->state = CHUNKED_BROKEN;
    }
    return used;
}
