/* Counts values of any size in buckets less than 1% wide. */
#pragma once

#include <stdint.h>

enum {
    HISTOGRAM_PRECISION = 7, /* bits kept after a value's leading one */
};

struct histogram {
    uint64_t total;
    uint64_t counts[64 << HISTOGRAM_PRECISION];
};

void histogram_add(struct histogram *histogram, uint64_t value);

/* The value that `fraction` of all do not exceed; 0 if there are none. */
uint64_t histogram_quantile(const struct histogram *histogram, double fraction);
