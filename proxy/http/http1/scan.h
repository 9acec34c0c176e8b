/*
 * Skips over the bytes that a part of a head may hold, sixteen at a time where the processor can.
 * The text must end with a line feed, which stops every scan, and SCAN_PADDING readable bytes.
 */
#pragma once

#include "proxy/http/message.h"

enum {
    SCAN_PADDING = 16
};

static inline const char *skip_token_portably(const char *at)
{
    while (token_bytes[(unsigned char)*at])
        at++;
    return at;
}

/* Stops at DEL, or at any byte below `lowest`. */
static inline const char *skip_from_portably(const char *at, unsigned char lowest)
{
    while ((unsigned char)*at >= lowest && *at != 0x7f)
        at++;
    return at;
}

/* SSE2 is part of every x86-64, and inlined it beats a call to wider code on lines this short. */
#ifdef __SSE2__
#include <emmintrin.h>

static inline __m128i bytes_within(__m128i block, char low, char high)
{
    __m128i above_low = _mm_sub_epi8(block, _mm_set1_epi8(low));

    return _mm_cmpeq_epi8(_mm_min_epu8(above_low, _mm_set1_epi8((char)(high - low))), above_low);
}

/* Letters and hyphens are nearly all that names hold, so the table has little left to do. */
static inline const char *skip_token(const char *at)
{
    for (;; at += 16) {
        __m128i block = _mm_loadu_si128((const __m128i *)at);
        __m128i letters = bytes_within(_mm_or_si128(block, _mm_set1_epi8(0x20)), 'a', 'z');
        __m128i hyphens = _mm_cmpeq_epi8(block, _mm_set1_epi8('-'));
        unsigned others = 0xffff ^ _mm_movemask_epi8(_mm_or_si128(letters, hyphens));

        if (others)
            return skip_token_portably(at + __builtin_ctz(others));
    }
}

static inline const char *skip_from(const char *at, unsigned char lowest)
{
    for (;; at += 16) {
        __m128i block = _mm_loadu_si128((const __m128i *)at);
        __m128i deletes = _mm_cmpeq_epi8(block, _mm_set1_epi8(0x7f));
        unsigned stops =
            _mm_movemask_epi8(_mm_or_si128(bytes_within(block, 0, (char)(lowest - 1)), deletes));

        if (stops)
            return at + __builtin_ctz(stops);
    }
}
#else
#define skip_token skip_token_portably
#define skip_from skip_from_portably
#endif

static inline const char *skip_target(const char *at)
{
    return skip_from(at, '!');
}

static inline const char *skip_text(const char *at)
{
    while (*(at = skip_from(at, ' ')) == '\t')
        at++;
    return at;
}
