/* Private: finds values by name, so that large inputs never take quadratic time. */
#pragma once

/* A zeroed index is empty. It borrows its names and values. */
struct config_index {
    void *root;
};

/* Returns NULL if the name is absent. */
void *config_index_get(const struct config_index *index, const char *name);

/* Stores the value, replacing any other of that name. */
void config_index_set(struct config_index *index, const char *name, void *value);

void config_index_free(struct config_index *index);
