/* One load of a configuration: the memory of its values and the problems found in it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

struct config_position {
    const char *file;
    unsigned line, column; /* from 1; line 0 stands for the file as a whole */
};

struct config {
    void *context; /* the caller's, for its own option types */
    struct config_block *blocks;
    struct config_cleanup *cleanups;
    struct config_problem *problems;
    size_t errors;
};

/* A zeroed struct config is ready for use. This runs the cleanups, newest first, and frees all. */
void config_free(struct config *config);

/* Zeroed memory that lives until config_free(). Aborts when there is none. */
void *config_alloc(struct config *config, size_t count, size_t size);
char *config_format(struct config *config, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void config_on_free(struct config *config, void (*cleanup)(void *), void *argument);

/* Records a problem. Loading goes on, so that one run reports them all. */
void config_error(struct config *config, struct config_position at, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Records something that the user should know, but that stops nothing. */
void config_warning(struct config *config, struct config_position at, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Prints each distinct problem as FILE:LINE:COLUMN: cause, in the order of the text. */
void config_report(struct config *config, FILE *to);

/* Finds the candidate that a mistyped word most likely meant. */
struct config_guess {
    const char *word;
    const char *best; /* NULL while no candidate is near enough */
    size_t distance;
};

void config_guess_offer(struct config_guess *guess, const char *candidate);

/* Returns "; did you mean 'best'?", or "". */
const char *config_guess_hint(struct config *config, const struct config_guess *guess);
