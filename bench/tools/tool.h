/* What every benchmark tool needs as a program: options, failure, memory and the time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* One command-line option. Exactly one of `flag`, `number` and `text` receives its value. */
struct tool_option {
    const char *name;
    const char *help;
    bool *flag;
    unsigned *number;
    const char **text;
    unsigned min, max; /* of a number; one whose default is below `min` is required */
};

/* `options` ends with an empty entry. Exits on --help and on a bad command line. */
void tool_parse_options(int argc, char **argv, const char *summary,
                        const struct tool_option *options);

/* Exits with a complaint about the command line. */
_Noreturn void tool_refuse(const char *argument, const char *reason);

/* Exits with "cannot `action`" and the text of the errno value `error`. */
_Noreturn void tool_fail(const char *action, int error);

/* Returns zeroed memory, or exits. */
void *tool_alloc(size_t size);

uint64_t tool_now_ns(void);
