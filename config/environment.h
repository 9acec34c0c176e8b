/* Private: ${NAME} and ${NAME:-default} in the text of a value. */
#pragma once

#include "config/config.h"

/* Returns the text with its references replaced. One that fails is recorded and left as it is. */
const char *config_substitute(struct config *config, struct config_position at, const char *text);
