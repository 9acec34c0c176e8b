/* Private: the YAML text of one file, as a tree with its aliases, merges and ${ENV} resolved. */
#pragma once

#include "config/node.h"

enum {
    CONFIG_MAX_NESTING = 64,
    CONFIG_MAX_NODES = 10 * 1000 * 1000, /* were every alias written out */
};

/*
 * Returns the top-level map, or NULL if the text has none or cannot be followed to its end.
 * `file` must last as long as the tree. `*nodes` is the running count over all files of a load.
 */
const struct config_node *config_parse(struct config *config, const char *file, const char *text,
                                       size_t length, size_t *nodes);
