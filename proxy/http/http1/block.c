#include "proxy/http/http1/block.h"

#include "proxy/http/http1/scan.h"

/* A line of one byte is taken for the empty line too. If it is not a CR, the parser objects. */
static bool scan_bytes(struct block_scanner *scanner, const char *at, const char *end)
{
    const char *feed;

    for (; (feed = memchr(at, '\n', end - at)); at = feed + 1) {
        scanner->scanned += feed + 1 - at;
        if (scanner->scanned - scanner->line_start <= 2)
            return true;
        scanner->line_start = scanner->scanned;
        scanner->lines++;
    }
    scanner->scanned += end - at;
    return false;
}

enum block_state block_scan(struct block_scanner *scanner, const struct chain *input, size_t limit)
{
    bool whole = false;
    size_t start = 0;

    for (const struct link *link = input->first; link && !whole; link = link->next) {
        size_t length = MIN(link->chunk.length, limit - start);

        if (start + length > scanner->scanned)
            whole = scan_bytes(scanner, link->chunk.data + (scanner->scanned - start),
                               link->chunk.data + length);
        start += length;
    }
    if (scanner->lines > MOST_FIELDS + 1)
        return BLOCK_TOO_MANY_LINES;
    if (whole)
        return BLOCK_WHOLE;
    return scanner->scanned == limit ? BLOCK_TOO_LONG : BLOCK_PARTIAL;
}

struct block block_take(struct block_scanner *scanner, struct chain *input, struct arena *arena)
{
    char *text = arena_alloc(arena, scanner->scanned + SCAN_PADDING);
    struct block block = {{text, scanner->scanned}, scanner->lines};

    chain_peek(input, text, block.text.length);
    memset(text + block.text.length, 0, SCAN_PADDING);
    chain_consume(input, block.text.length);
    *scanner = (struct block_scanner){0};
    return block;
}
