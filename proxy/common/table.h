/* A hash table from bytes to pointers: filled at load time, then read by every worker. */
#pragma once

#include "config/config.h"
#include "proxy/common/bytes.h"

/* A zeroed table is empty. */
struct table {
    struct table_entry *entries;
    size_t capacity, count;
};

#define TABLE_HASH_START UINT64_C(0xcbf29ce484222325)

/* FNV-1a, byte by byte, so that all the prefixes of a key can be looked up in one pass. */
static inline uint64_t table_hash_step(uint64_t hash, char c)
{
    return (hash ^ (unsigned char)c) * UINT64_C(0x100000001b3);
}

/* Returns where the key's value is kept, NULL at first. The key must last as long as the table. */
void **table_place(struct config *config, struct table *table, struct bytes key);

void *table_find(const struct table *table, struct bytes key);
void *table_find_hashed(const struct table *table, struct bytes key, uint64_t hash);
