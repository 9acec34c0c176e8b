#include "proxy/common/table.h"

struct table_entry {
    uint64_t hash;
    struct bytes key; /* no data: the entry is free */
    void *value;
};

static uint64_t hash_of(struct bytes key)
{
    uint64_t hash = TABLE_HASH_START;

    for (size_t i = 0; i < key.length; i++)
        hash = table_hash_step(hash, key.data[i]);
    return hash;
}

/* Returns the key's entry, or the free one where it belongs. */
static struct table_entry *probe(const struct table *table, struct bytes key, uint64_t hash)
{
    for (size_t i = hash ^ (hash >> 32);; i++) {
        struct table_entry *entry = &table->entries[i & (table->capacity - 1)];

        if (!entry->key.data || (entry->hash == hash && bytes_equal(entry->key, key)))
            return entry;
    }
}

static void grow(struct config *config, struct table *table)
{
    struct table old = *table;

    table->capacity = MAX(2 * old.capacity, 4);
    table->entries = config_alloc(config, table->capacity, sizeof *table->entries);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].key.data)
            *probe(table, old.entries[i].key, old.entries[i].hash) = old.entries[i];
}

void **table_place(struct config *config, struct table *table, struct bytes key)
{
    uint64_t hash = hash_of(key);
    struct table_entry *entry;

    if (2 * table->count >= table->capacity)
        grow(config, table);
    entry = probe(table, key, hash);
    if (!entry->key.data) {
        *entry = (struct table_entry){.hash = hash, .key = key};
        table->count++;
    }
    return &entry->value;
}

void *table_find_hashed(const struct table *table, struct bytes key, uint64_t hash)
{
    return table->count ? probe(table, key, hash)->value : NULL;
}

void *table_find(const struct table *table, struct bytes key)
{
    return table->count ? probe(table, key, hash_of(key))->value : NULL;
}
