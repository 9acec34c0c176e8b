/* Text with variables in it, compiled at load time. */
#pragma once

#include "proxy/common/escape.h"
#include "proxy/engine/variables.h"

struct template
{
    const char *source; /* NULL if the option was not given */
    struct template_part {
        struct bytes text; /* comes before the variable */
        struct variable variable;
    } * parts;
    size_t count;
    struct bytes tail;
};

extern const struct config_type template_type;

/* Values are escaped, and the template's own text is not. In a log, an empty value is a dash. */
struct bytes template_render(const struct template *template, const struct request *request,
                             enum escape escape);
