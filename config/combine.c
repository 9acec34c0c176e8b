#include "config/combine.h"

#include "config/entry.h"
#include "config/problem.h"

/* One top-level key. */
struct section {
    size_t place;               /* among the entries of the whole */
    struct config_node *joined; /* made when a second file adds to it, as an alias may share it */
    struct config_index keys;   /* of `joined` */
};

static void report_repeat(struct config *config, const struct config_node *key,
                          const struct config_node *first)
{
    config_error(config, key->at, "repeated key %s; the first is at %s:%u",
                 config_quote(key->text).text, first->at.file, first->at.line);
}

static void extend(struct config *config, struct section *section, const struct config_node *part)
{
    for (size_t i = 0; i < part->count; i++) {
        const struct config_node *key = part->entries[i].key;
        const struct config_node *first = key ? config_index_get(&section->keys, key->text) : NULL;

        if (first) {
            report_repeat(config, key, first);
            continue;
        }
        if (key)
            config_index_set(&section->keys, key->text, (void *)key);
        config_append(config, section->joined, part->entries[i]);
    }
}

static void join(struct config *config, struct section *section, struct config_entry *held,
                 const struct config_node *part)
{
    if (!section->joined) {
        section->joined = config_collection(config, held->value->at, held->value->kind);
        extend(config, section, held->value);
        held->value = section->joined;
    }
    extend(config, section, part);
}

static void add_again(struct config *config, struct section *section, struct config_entry *held,
                      struct config_entry entry)
{
    enum config_kind had = held->value->kind, has = entry.value->kind;

    if (had == CONFIG_SCALAR || has == CONFIG_SCALAR)
        report_repeat(config, entry.key, held->key);
    else if (had == CONFIG_NULL) /* a bare heading, left for other files to fill */
        *held = entry;
    else if (had == has)
        join(config, section, held, entry.value);
    else if (has != CONFIG_NULL)
        config_error(config, entry.key->at, "%s is %s here, but %s at %s:%u",
                     config_quote(entry.key->text).text, config_describe(entry.value).text,
                     config_describe(held->value).text, held->key->at.file, held->key->at.line);
}

void config_combine(struct config *config, struct config_combination *whole,
                    struct config_entry entry)
{
    struct section *section = config_index_get(&whole->sections, entry.key->text);

    if (section) {
        add_again(config, section, &whole->map->entries[section->place], entry);
        return;
    }
    section = config_alloc(config, 1, sizeof *section);
    section->place = whole->map->count;
    config_index_set(&whole->sections, entry.key->text, section);
    config_append(config, whole->map, entry);
}

void config_combination_finish(struct config_combination *whole)
{
    for (size_t i = 0; whole->map && i < whole->map->count; i++) {
        struct section *section =
            config_index_get(&whole->sections, whole->map->entries[i].key->text);

        config_index_free(&section->keys);
    }
    config_index_free(&whole->sections);
}
