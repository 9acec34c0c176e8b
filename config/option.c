#include "config/option.h"

#include <string.h>

#include "config/keys.h"
#include "config/problem.h"

static bool set_option(struct config *config, const struct config_option *option,
                       const struct config_node *value, void *target)
{
    if (value->kind == CONFIG_NULL && option->type != &config_tree) {
        config_error(config, value->at, "'%s' needs a value", option->name);
        return false;
    }
    return option->type->parse(config, option, value, (char *)target + option->offset);
}

static void set_initial(struct config *config, const struct config_option *option,
                        const char *initial, void *target)
{
    static const struct config_position built_in = {.file = "(default)"};

    /* The shorthand of a group, whose required members are the user's to give. */
    for (; option->type == &config_group; option = option->members)
        target = (char *)target + option->offset;
    set_option(config, option, config_scalar(config, built_in, initial), target);
}

void config_defaults(struct config *config, const struct config_option *options, void *target)
{
    for (const struct config_option *option = options; option && option->name; option++) {
        if (option->type == &config_group)
            config_defaults(config, option->members, (char *)target + option->offset);
        if (option->initial)
            set_initial(config, option, option->initial, target);
    }
}

static bool read_map(struct config *config, const struct config_option *options,
                     const struct config_node *map, void *target)
{
    const struct config_section section = {.options = options};
    const struct config_schema schema = {.sections = &section, .count = 1};
    size_t errors = config->errors;

    config_check_keys(config, &schema, CONFIG_ANY_LEVEL, map);
    for (const struct config_option *option = options; option->name; option++) {
        const struct config_node *value = config_get(map, option->name);

        if (value)
            set_option(config, option, value, target);
    }
    return config->errors == errors;
}

/* Errors name `key`, which the user wrote, and not the first option, which they did not. */
static bool read_shorthand(struct config *config, const struct config_option *options,
                           const char *key, const struct config_node *value, void *target)
{
    struct config_option *first = config_alloc(config, 1, sizeof *first);

    *first = options[0];
    first->name = key;
    if (!set_option(config, first, value, target))
        return false;

    size_t errors = config->errors;

    for (const struct config_option *option = options + 1; option->name; option++)
        if (option->required)
            config_error(config, value->at, "missing required key '%s'", option->name);
    return config->errors == errors;
}

bool config_read(struct config *config, const struct config_option *options,
                 const struct config_node *node, void *target)
{
    if (!node)
        return true;
    if (node->kind == CONFIG_MAP)
        return read_map(config, options, node, target);
    return read_shorthand(config, options, options->name, node, target);
}

static bool parse_group(struct config *config, const struct config_option *option,
                        const struct config_node *node, void *field)
{
    if (node->kind == CONFIG_MAP)
        return read_map(config, option->members, node, field);
    return read_shorthand(config, option->members, option->name, node, field);
}

const struct config_type config_group = {"group", parse_group};

/* A copy of the inherited struct, or the defaults if there is none. */
static void *new_struct(struct config *config, const struct config_section *section,
                        const void *inherited)
{
    void *target = config_alloc(config, 1, section->size);

    if (inherited)
        memcpy(target, inherited, section->size);
    else
        config_defaults(config, section->options, target);
    return target;
}

static const void *inherit_section(struct config *config, const struct config_section *section,
                                   unsigned level, const struct config_node *map,
                                   const void *inherited)
{
    void *own = inherited ? NULL : new_struct(config, section, NULL);

    for (const struct config_option *option = section->options; option && option->name; option++) {
        const struct config_node *value =
            config_allowed(option, level) ? config_get(map, option->name) : NULL;

        if (!value)
            continue;
        if (!own)
            own = new_struct(config, section, inherited);
        set_option(config, option, value, own);
    }
    return own ?: inherited;
}

const void **config_inherit(struct config *config, const struct config_schema *schema,
                            unsigned level, const struct config_node *map,
                            const void *const *parent)
{
    const void **structs = config_alloc(config, schema->count, sizeof *structs);

    if (map && map->kind == CONFIG_MAP)
        config_check_keys(config, schema, level, map);
    else if (map)
        config_error(config, map->at, "expected a map of options; found %s",
                     config_describe(map).text);
    for (size_t i = 0; i < schema->count; i++)
        structs[i] =
            inherit_section(config, &schema->sections[i], level, map, parent ? parent[i] : NULL);
    return structs;
}
