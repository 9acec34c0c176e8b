/* Gathers a block of lines that ends with an empty one: a head, or trailers. */
#pragma once

#include "proxy/common/bytes.h"
#include "uring/arena.h"
#include "uring/chain.h"

/* Zeroed, it is at the start of the input. No byte is looked at twice, however they arrive. */
struct block_scanner {
    uint32_t scanned, line_start, lines;
};

enum block_state {
    BLOCK_PARTIAL,
    BLOCK_WHOLE,
    BLOCK_TOO_LONG,
    BLOCK_TOO_MANY_LINES,
};

/* Contiguous, ending with a line feed, and padded for scanning. */
struct block {
    struct bytes text;
    size_t lines;
};

enum block_state block_scan(struct block_scanner *scanner, const struct chain *input, size_t limit);

/* Moves a whole block into the arena, which frees the receive buffer, and resets the scanner. */
struct block block_take(struct block_scanner *scanner, struct chain *input, struct arena *arena);
