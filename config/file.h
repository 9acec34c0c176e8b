/* Reads a YAML file, and those it includes, into one tree. */
#pragma once

#include "config/node.h"

/*
 * Aliases, merge keys, ${ENV} and `include` are resolved, and top-level x- keys dropped. Returns a
 * map, which is worth reading even if errors were recorded, or NULL if nothing could be parsed.
 */
const struct config_node *config_read_file(struct config *config, const char *path);
