/* The option types that are words or text. */
#include <string.h>

#include "config/option.h"
#include "config/path.h"
#include "config/problem.h"

const char *config_expect_text(struct config *config, const struct config_node *node,
                               const char *what)
{
    if (node->kind == CONFIG_SCALAR)
        return node->text;
    if (node->kind == CONFIG_NULL)
        config_error(config, node->at, "'%s' needs a value", what);
    else
        config_mismatch(config, node, what, "a single value");
    return NULL;
}

static bool parse_flag(struct config *config, const struct config_option *option,
                       const struct config_node *node, void *field)
{
    static const struct {
        const char *word;
        bool value;
    } flags[] = {
        {"true", true},   {"on", true},   {"yes", true},
        {"false", false}, {"off", false}, {"no", false},
    };

    for (size_t i = 0; node->kind == CONFIG_SCALAR && i < sizeof flags / sizeof *flags; i++) {
        if (strcasecmp(node->text, flags[i].word) == 0) {
            *(bool *)field = flags[i].value;
            return true;
        }
    }
    return config_mismatch(config, node, option->name, "true or false");
}

static bool parse_text(struct config *config, const struct config_option *option,
                       const struct config_node *node, void *field)
{
    const char *text = config_expect_text(config, node, option->name);

    if (text)
        *(const char **)field = text;
    return text != NULL;
}

static bool parse_path(struct config *config, const struct config_option *option,
                       const struct config_node *node, void *field)
{
    if (node->kind != CONFIG_SCALAR || !*node->text)
        return config_mismatch(config, node, option->name, "a path");
    *(const char **)field = config_resolve_path(config, node);
    return true;
}

static void reject_choice(struct config *config, const struct config_option *option,
                          const struct config_node *node)
{
    struct config_guess guess = {.word = node->kind == CONFIG_SCALAR ? node->text : ""};
    const char *choices = "";

    for (const char *const *choice = option->choices; *choice; choice++) {
        choices = config_alternative(config, choices, *choice, !choice[1]);
        config_guess_offer(&guess, *choice);
    }
    config_error(config, node->at, "'%s' must be %s; found %s%s", option->name, choices,
                 config_describe(node).text, config_guess_hint(config, &guess));
}

static bool parse_choice(struct config *config, const struct config_option *option,
                         const struct config_node *node, void *field)
{
    for (unsigned i = 0; node->kind == CONFIG_SCALAR && option->choices[i]; i++) {
        if (strcmp(node->text, option->choices[i]) == 0) {
            *(unsigned *)field = i;
            return true;
        }
    }
    reject_choice(config, option, node);
    return false;
}

static bool parse_tree(struct config *config, const struct config_option *option,
                       const struct config_node *node, void *field)
{
    (void)config;
    (void)option;
    *(const struct config_node **)field = node;
    return true;
}

const struct config_type config_flag = {"flag", parse_flag};
const struct config_type config_text = {"text", parse_text};
const struct config_type config_path = {"path", parse_path};
const struct config_type config_choice = {"choice", parse_choice};
const struct config_type config_tree = {"tree", parse_tree};
