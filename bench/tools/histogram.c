#include "bench/tools/histogram.h"

enum {
    STEPS = 1 << HISTOGRAM_PRECISION, /* buckets for each power of two */
};

static unsigned bucket_of(uint64_t value)
{
    unsigned shift = 63 - __builtin_clzll(value | STEPS) - HISTOGRAM_PRECISION;

    return shift * STEPS + (unsigned)(value >> shift);
}

static uint64_t middle_of(unsigned bucket)
{
    unsigned shift = bucket < STEPS ? 0 : bucket / STEPS - 1;

    return ((uint64_t)(bucket - shift * STEPS) << shift) + (UINT64_C(1) << shift) / 2;
}

void histogram_add(struct histogram *histogram, uint64_t value)
{
    histogram->counts[bucket_of(value)]++;
    histogram->total++;
}

uint64_t histogram_quantile(const struct histogram *histogram, double fraction)
{
    unsigned bucket = 0;
    uint64_t seen = histogram->counts[0];

    while ((double)seen < fraction * (double)histogram->total)
        seen += histogram->counts[++bucket];
    return middle_of(bucket);
}
