/* Private: turns libyaml's errors into messages that a user can act on. */
#pragma once

#include <yaml.h>

#include "config/config.h"

static inline struct config_position config_mark_position(const char *file, yaml_mark_t mark)
{
    return (struct config_position){file, (unsigned)mark.line + 1, (unsigned)mark.column + 1};
}

/* Records why the parser failed on `input`, the bytes of `file`. */
void config_syntax_error(struct config *config, const yaml_parser_t *parser, const char *file,
                         const unsigned char *input);
