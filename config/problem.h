/* Private: what the library needs, beyond config_error(), to word and order its problems. */
#pragma once

#include "config/node.h"

/* Gives a file its place in the report, after those noted before it. */
void config_note_file(struct config *config, const char *file);

/* Records why a value is unusable. The report omits the ordinary errors at the same position. */
void config_root_cause(struct config *config, struct config_position at, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Records "'key' must be <expected>; found <node>". Returns false, for a parser to pass on. */
bool config_mismatch(struct config *config, const struct config_node *node, const char *key,
                     const char *expected);

/* Returned by value, so `.text` lasts to the end of the expression that asked for it. */
struct config_phrase {
    char text[80];
};

/* A user's text in quotes, shortened if it is long. */
struct config_phrase config_quote(const char *text);

/* "a list", "a map", "no value", or a scalar in quotes. */
struct config_phrase config_describe(const struct config_node *node);

/* Extends "a, b" by one alternative: "a, b, c", or "a, b or c" if it is the last. */
const char *config_alternative(struct config *config, const char *list, const char *word,
                               bool last);
