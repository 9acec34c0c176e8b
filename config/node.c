#include "config/node.h"

#include <string.h>

#include "config/entry.h"
#include "config/memory.h"

enum { FIRST_CAPACITY = 4 };

struct config_node *config_collection(struct config *config, struct config_position at,
                                      enum config_kind kind)
{
    struct config_node *node = config_alloc(config, 1, sizeof *node);

    node->kind = kind;
    node->at = at;
    return node;
}

struct config_node *config_scalar(struct config *config, struct config_position at,
                                  const char *text)
{
    struct config_node *node = config_collection(config, at, CONFIG_SCALAR);

    node->text = config_copy(config, text);
    return node;
}

/* The capacity doubles, so the count alone tells when it is used up. */
static bool is_full(size_t count)
{
    return count >= FIRST_CAPACITY && (count & (count - 1)) == 0;
}

void config_append(struct config *config, struct config_node *collection, struct config_entry entry)
{
    size_t count = collection->count;

    if (count == 0)
        collection->entries = config_alloc(config, FIRST_CAPACITY, sizeof entry);
    else if (is_full(count))
        collection->entries = memcpy(config_alloc(config, 2 * count, sizeof entry),
                                     collection->entries, count * sizeof entry);
    collection->entries[collection->count++] = entry;
}

void config_list_add(struct config *config, struct config_node *list,
                     const struct config_node *value)
{
    config_append(config, list, (struct config_entry){.value = value});
}

void config_map_add(struct config *config, struct config_node *map, const char *key,
                    const struct config_node *value)
{
    config_append(config, map, (struct config_entry){config_scalar(config, value->at, key), value});
}

const struct config_node *config_get(const struct config_node *map, const char *key)
{
    if (!map || map->kind != CONFIG_MAP)
        return NULL;
    for (size_t i = 0; i < map->count; i++) {
        const char *name = map->entries[i].key->text;

        if (*name == *key && strcmp(name, key) == 0)
            return map->entries[i].value;
    }
    return NULL;
}

size_t config_length(const struct config_node *list)
{
    if (!list || list->kind == CONFIG_NULL)
        return 0;
    return list->kind == CONFIG_LIST ? list->count : 1;
}

const struct config_node *config_item(const struct config_node *list, size_t index)
{
    if (index >= config_length(list))
        return NULL;
    return list->kind == CONFIG_LIST ? list->entries[index].value : list;
}
