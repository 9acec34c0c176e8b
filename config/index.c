#include "config/index.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "config/memory.h"

struct binding {
    const char *name;
    void *value;
};

static int compare_names(const void *left, const void *right)
{
    const struct binding *a = left, *b = right;

    return strcmp(a->name, b->name);
}

void *config_index_get(const struct config_index *index, const char *name)
{
    struct binding **found = tfind(&(struct binding){.name = name}, &index->root, compare_names);

    return found ? (*found)->value : NULL;
}

void config_index_set(struct config_index *index, const char *name, void *value)
{
    struct binding probe = {name, value};
    struct binding **slot = config_must(tsearch(&probe, &index->root, compare_names));

    if (*slot == &probe)
        *slot = config_must(malloc(sizeof probe));
    **slot = probe;
}

void config_index_free(struct config_index *index)
{
    tdestroy(index->root, free);
    index->root = NULL;
}
