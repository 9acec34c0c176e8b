/* The tree that options are read from. A file gives one, and code can build one. */
#pragma once

#include "config/config.h"

enum config_kind {
    CONFIG_NULL, /* a key with no value */
    CONFIG_SCALAR,
    CONFIG_LIST,
    CONFIG_MAP,
};

struct config_entry {
    const struct config_node *key; /* a scalar; NULL in a list */
    const struct config_node *value;
};

/* Aliases share nodes, so a finished tree is never changed. */
struct config_node {
    enum config_kind kind;
    struct config_position at;
    const char *text; /* of a scalar */
    struct config_entry *entries;
    size_t count;
};

struct config_node *config_scalar(struct config *config, struct config_position at,
                                  const char *text);
struct config_node *config_collection(struct config *config, struct config_position at,
                                      enum config_kind kind);
void config_list_add(struct config *config, struct config_node *list,
                     const struct config_node *value);
void config_map_add(struct config *config, struct config_node *map, const char *key,
                    const struct config_node *value);

/* Returns NULL if the key is absent or the node is not a map. */
const struct config_node *config_get(const struct config_node *map, const char *key);

/* Where a list is expected, any other value counts as a list of one. */
size_t config_length(const struct config_node *list);
const struct config_node *config_item(const struct config_node *list, size_t index);
