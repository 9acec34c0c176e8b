#include "config/environment.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "config/memory.h"
#include "config/problem.h"

struct substitution {
    struct config *config;
    struct config_position at;
    FILE *out;
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Returns the length of NAME if the text starts with "${NAME}" or "${NAME:-", and else 0. */
static size_t name_length(const char *text)
{
    if (!starts_with(text, "${") || isdigit((unsigned char)text[2]))
        return 0;

    const char *name = text + 2, *end = name;

    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    return *end == '}' || starts_with(end, ":-") ? (size_t)(end - name) : 0;
}

/* Braces pair up, so that a default can hold JSON or a regex's {n}. */
static const char *closing_brace(const char *text)
{
    for (size_t open = 1; (text = strpbrk(text, "{}")); text++) {
        if (*text == '{')
            open++;
        else if (--open == 0)
            break;
    }
    return text;
}

/* Writes what the reference stands for, and returns the text after it. */
static const char *expand_reference(struct substitution *s, const char *reference, const char *name)
{
    const char *after_name = reference + strlen("${") + strlen(name);
    const char *fallback = *after_name == ':' ? after_name + strlen(":-") : NULL;
    const char *end = closing_brace(after_name);
    const char *value = getenv(name);

    if (!end) {
        config_root_cause(s->config, s->at, "the default of ${%s has no closing '}'", name);
        fputs(reference, s->out);
        return "";
    }
    if (fallback && (!value || !*value)) {
        fwrite(fallback, 1, (size_t)(end - fallback), s->out);
    } else if (value) {
        fputs(value, s->out);
    } else {
        config_root_cause(s->config, s->at,
                          "environment variable %s is not set; set it, give a default with "
                          "${%s:-default}, or write $${ for a literal ${",
                          name, name);
        fprintf(s->out, "${%s}", name);
    }
    return end + 1;
}

/* Writes the expansion of whatever starts the text, and returns the rest. */
static const char *expand_next(struct substitution *s, const char *text)
{
    size_t length = name_length(text);

    if (length) {
        char *name = config_must(strndup(text + strlen("${"), length));
        const char *rest = expand_reference(s, text, name);

        free(name);
        return rest;
    }
    if (starts_with(text, "$${")) {
        fputs("${", s->out);
        return text + strlen("$${");
    }
    fputc(*text, s->out);
    return text + 1;
}

const char *config_substitute(struct config *config, struct config_position at, const char *text)
{
    if (!strstr(text, "${"))
        return text;

    char *result;
    size_t length;
    struct substitution s = {config, at, config_must(open_memstream(&result, &length))};

    while (*text)
        text = expand_next(&s, text);
    if (ferror(s.out) || fclose(s.out) != 0)
        config_out_of_memory();
    text = config_copy(config, result);
    free(result);
    return text;
}
