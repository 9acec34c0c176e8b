/*
 * Skips over the bytes that a part of a head may hold, many at a time where the processor can.
 * The text must end with a line feed, which stops every scan, and SCAN_PADDING readable bytes.
 */
#pragma once

#include "proxy/http/message.h"

enum { SCAN_PADDING = 64 };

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

/* Most lines are short, and for them SSE2, which is inlined, beats a call to wider code. */
#ifdef __x86_64__
#include <immintrin.h>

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

__attribute__((target("avx2"))) static inline uint64_t stops_in_32(const char *at, char highest)
{
    __m256i block = _mm256_loadu_si256((const __m256i *)at);
    __m256i low = _mm256_cmpeq_epi8(_mm256_min_epu8(block, _mm256_set1_epi8(highest)), block);
    __m256i deletes = _mm256_cmpeq_epi8(block, _mm256_set1_epi8(0x7f));

    return (uint32_t)_mm256_movemask_epi8(_mm256_or_si256(low, deletes));
}

/* For cookies and tokens, which run to kilobytes. */
__attribute__((target("avx2"))) static inline const char *skip_far(const char *at, char highest)
{
    for (;; at += 64) {
        uint64_t stops = stops_in_32(at, highest) | stops_in_32(at + 32, highest) << 32;

        if (stops)
            return at + __builtin_ctzll(stops);
    }
}

static inline const char *skip_from(const char *at, unsigned char lowest)
{
    const char *far = at + 48;
    char highest = (char)(lowest - 1);

    for (; at != far || !__builtin_cpu_supports("avx2"); at += 16) {
        __m128i block = _mm_loadu_si128((const __m128i *)at);
        __m128i deletes = _mm_cmpeq_epi8(block, _mm_set1_epi8(0x7f));
        unsigned stops = _mm_movemask_epi8(_mm_or_si128(bytes_within(block, 0, highest), deletes));

        if (stops)
            return at + __builtin_ctz(stops);
    }
    return skip_far(at, highest);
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
