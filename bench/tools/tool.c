#include "bench/tools/tool.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    EXIT_TROUBLE = 2, /* 1 is left for "ran, and saw errors" */
};

void tool_refuse(const char *argument, const char *reason)
{
    fprintf(stderr, "%s: %s %s; see --help\n", program_invocation_short_name, argument, reason);
    exit(EXIT_TROUBLE);
}

static _Noreturn void print_help(const char *summary, const struct tool_option *options)
{
    printf("usage: %s [OPTION]...\n%s\n\n", program_invocation_short_name, summary);
    for (const struct tool_option *option = options; option->name; option++) {
        printf("  %-16s %s", option->name, option->help);
        if (option->text)
            printf(" (default: %s)", *option->text);
        else if (option->number && *option->number < option->min)
            printf(" (required)");
        else if (option->number)
            printf(" (default: %u)", *option->number);
        putchar('\n');
    }
    exit(EXIT_SUCCESS);
}

static const struct tool_option *find_option(const struct tool_option *options, const char *name)
{
    for (const struct tool_option *option = options; option->name; option++)
        if (strcmp(option->name, name) == 0)
            return option;
    tool_refuse(name, "is not an option");
}

static unsigned parse_number(const struct tool_option *option, const char *text)
{
    char *end;
    unsigned long number = strtoul(text, &end, 10);

    if (end == text || *end || number < option->min || number > option->max)
        tool_refuse(option->name, "needs a number within its range");
    return (unsigned)number;
}

void tool_parse_options(int argc, char **argv, const char *summary,
                        const struct tool_option *options)
{
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--help") == 0)
            print_help(summary, options);

        const struct tool_option *option = find_option(options, argv[i]);

        if (option->flag)
            *option->flag = true;
        else if (++i == argc)
            tool_refuse(option->name, "needs a value");
        else if (option->text)
            *option->text = argv[i];
        else
            *option->number = parse_number(option, argv[i]);
    }
    for (const struct tool_option *option = options; option->name; option++)
        if (option->number && *option->number < option->min)
            tool_refuse(option->name, "is required");
}

void tool_fail(const char *action, int error)
{
    fprintf(stderr, "%s: cannot %s: %s\n", program_invocation_short_name, action, strerror(error));
    exit(EXIT_TROUBLE);
}

void *tool_alloc(size_t size)
{
    void *memory = calloc(1, size);

    if (!memory)
        tool_fail("allocate memory", ENOMEM);
    return memory;
}

uint64_t tool_now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
