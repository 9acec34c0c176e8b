/* Option tables, and how a map of the tree is read into the structs that they describe. */
#pragma once

#include <stdint.h>

#include "config/node.h"

struct config_option;

struct config_type {
    const char *name; /* as the manual calls it: "duration" */
    /* Stores the value in *field and returns true, or records why it cannot. */
    bool (*parse)(struct config *config, const struct config_option *option,
                  const struct config_node *node, void *field);
};

/* A table of options ends with a zeroed one. */
struct config_option {
    const char *name;
    const struct config_type *type;
    size_t offset;
    const char *initial;                 /* the default, as a user would write it */
    uint64_t min, max;                   /* of a number, duration or size; max 0: the type's own */
    unsigned levels;                     /* the config_level bits where it may stand; 0: any */
    bool required;                       /* at each level where it may stand */
    const char *const *choices;          /* of a choice; ends with NULL */
    const struct config_option *members; /* of a group */
    const char *help;
};

extern const struct config_type config_flag;     /* bool: true, false, on, off, yes, no */
extern const struct config_type config_number;   /* uint32_t */
extern const struct config_type config_duration; /* uint32_t milliseconds: 250ms, 1.5s, 2m, 1h */
extern const struct config_type config_size;     /* uint64_t bytes: 512B, 64KiB, 1MB */
extern const struct config_type config_text;     /* const char * */
extern const struct config_type config_path;     /* const char *, relative to the node's file */
extern const struct config_type config_choice;   /* unsigned: an index into .choices */
extern const struct config_type config_tree;     /* const struct config_node *, left unread */
extern const struct config_type config_group;    /* a struct of .members; see config_read() */

/* Returns the text of a scalar, or records that `what` needs a single value and returns NULL. */
const char *config_expect_text(struct config *config, const struct config_node *node,
                               const char *what);

/* Stores the table's defaults in the struct at `target`, those of its groups included. */
void config_defaults(struct config *config, const struct config_option *options, void *target);

/*
 * Reads a map over the struct at `target`: what the map does not set stays as it is. Any other
 * value is shorthand for a map that sets only the table's first option. Returns false if it
 * recorded an error.
 */
bool config_read(struct config *config, const struct config_option *options,
                 const struct config_node *node, void *target);

/* One table among the several that share a map, and the size of its struct. */
struct config_section {
    const struct config_option *options;
    size_t size;
};

/* A depth of nesting, such as a site. */
struct config_level {
    unsigned bit;
    const char *where; /* completes "... belongs": "on a site" */
};

struct config_schema {
    const struct config_section *sections;
    size_t count;
    const struct config_level *levels; /* ends with a zeroed one */
};

/*
 * Reads a map whose keys belong to many sections, and returns one struct for each. They start
 * from `parent`, or from the defaults where that is NULL. A section that the map does not mention
 * shares its parent's struct. Options are parsed in the order of the schema, not of the text, so
 * a type may rely on those before it.
 */
const void **config_inherit(struct config *config, const struct config_schema *schema,
                            unsigned level, const struct config_node *map,
                            const void *const *parent);
