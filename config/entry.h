/* Private: adds to a collection an entry whose key, if it has one, is a node already. */
#pragma once

#include "config/node.h"

void config_append(struct config *config, struct config_node *collection,
                   struct config_entry entry);
