/* Private: joins the top-level entries of several files into one map. */
#pragma once

#include "config/index.h"
#include "config/node.h"

struct config_combination {
    struct config_node *map;
    struct config_index sections;
};

/* Lists under one key are appended and maps are joined. Any other repeat is an error. */
void config_combine(struct config *config, struct config_combination *whole,
                    struct config_entry entry);

/* Frees the bookkeeping. The map stays, as part of the configuration. */
void config_combination_finish(struct config_combination *whole);
