#include "config/keys.h"

#include <string.h>

#include "config/index.h"
#include "config/problem.h"

struct check {
    struct config *config;
    const struct config_schema *schema;
    unsigned level;
    struct config_index suggested; /* names offered for unknown keys */
};

/* A walk over every option of a schema. */
struct walk {
    const struct config_section *section, *end;
    const struct config_option *option;
};

static struct walk walk_of(const struct config_schema *schema)
{
    return (struct walk){schema->sections, schema->sections + schema->count, NULL};
}

static inline bool step(struct walk *walk)
{
    if (walk->option)
        walk->option++;
    while (!walk->option || !walk->option->name) {
        if (walk->section == walk->end)
            return false;
        walk->option = walk->section++->options;
    }
    return true;
}

/* Returns CONFIG_ANY_LEVEL if the name may stand here, and else the levels where it may. */
static unsigned levels_of(const struct check *check, const char *name)
{
    unsigned levels = 0;

    for (struct walk walk = walk_of(check->schema); step(&walk);) {
        const struct config_option *option = walk.option;

        if (*option->name != *name || strcmp(option->name, name) != 0)
            continue;
        if (config_allowed(option, check->level))
            return CONFIG_ANY_LEVEL;
        levels |= option->levels;
    }
    return levels;
}

static void report_misplaced(struct check *check, const struct config_node *key, unsigned levels)
{
    const char *places = "";

    for (const struct config_level *level = check->schema->levels; level && level->bit; level++) {
        if (levels & level->bit) {
            levels &= ~level->bit;
            places = config_alternative(check->config, places, level->where, !levels);
        }
    }
    config_error(check->config, key->at, "'%s' is not allowed here%s%s", key->text,
                 *places ? "; it belongs " : "", places);
}

static void report_unknown(struct check *check, const struct config_node *key)
{
    struct config_guess guess = {.word = key->text};

    for (struct walk walk = walk_of(check->schema); step(&walk);) {
        const struct config_option *option = walk.option;

        if (config_allowed(option, check->level))
            config_guess_offer(&guess, option->name);
    }
    if (guess.best)
        config_index_set(&check->suggested, guess.best, (void *)key);
    config_error(check->config, key->at, "unknown key %s%s", config_quote(key->text).text,
                 config_guess_hint(check->config, &guess));
}

static void report_missing(struct check *check, const struct config_node *map)
{
    for (struct walk walk = walk_of(check->schema); step(&walk);) {
        const struct config_option *option = walk.option;

        if (option->required && config_allowed(option, check->level) &&
            !config_get(map, option->name) && !config_index_get(&check->suggested, option->name))
            config_error(check->config, map->at, "missing required key '%s'", option->name);
    }
}

void config_check_keys(struct config *config, const struct config_schema *schema, unsigned level,
                       const struct config_node *map)
{
    struct check check = {.config = config, .schema = schema, .level = level};

    for (size_t i = 0; i < map->count; i++) {
        const struct config_node *key = map->entries[i].key;
        unsigned levels = levels_of(&check, key->text);

        if (!levels)
            report_unknown(&check, key);
        else if (levels != CONFIG_ANY_LEVEL)
            report_misplaced(&check, key, levels);
    }
    report_missing(&check, map);
    config_index_free(&check.suggested);
}
