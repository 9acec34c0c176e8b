/* Private: paths that are relative to the file in which they were written. */
#pragma once

#include "config/node.h"

const char *config_resolve_path(struct config *config, const struct config_node *scalar);

/* The same for a glob: only the scalar's own wildcards count, not any in the file's directory. */
const char *config_resolve_pattern(struct config *config, const struct config_node *scalar);
