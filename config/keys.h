/* Private: checks a map's keys against the option tables that share it. */
#pragma once

#include "config/option.h"

#define CONFIG_ANY_LEVEL (~0U)

static inline bool config_allowed(const struct config_option *option, unsigned level)
{
    return !option->levels || (option->levels & level);
}

/* Records the keys that are unknown, at the wrong level, or required and missing. */
void config_check_keys(struct config *config, const struct config_schema *schema, unsigned level,
                       const struct config_node *map);
