/* Memory and cleanups that last as long as one configuration. */
#include "config/memory.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Each value is an allocation of its own, so sanitizers see an overrun. */
struct config_block {
    struct config_block *next;
    max_align_t data[];
};

struct config_cleanup {
    struct config_cleanup *next;
    void (*run)(void *);
    void *argument;
};

void config_out_of_memory(void)
{
    fputs("out of memory while loading the configuration\n", stderr);
    abort();
}

void *config_alloc(struct config *config, size_t count, size_t size)
{
    size_t bytes;

    if (__builtin_mul_overflow(count, size, &bytes) ||
        __builtin_add_overflow(bytes, sizeof(struct config_block), &bytes))
        config_out_of_memory();

    struct config_block *block = config_must(calloc(1, bytes));

    block->next = config->blocks;
    config->blocks = block;
    return block->data;
}

char *config_copy(struct config *config, const char *text)
{
    size_t size = strlen(text) + 1;

    return memcpy(config_alloc(config, size, 1), text, size);
}

char *config_format(struct config *config, const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        config_out_of_memory();
    va_end(arguments);

    char *kept = config_copy(config, text);

    free(text);
    return kept;
}

void config_on_free(struct config *config, void (*cleanup)(void *), void *argument)
{
    struct config_cleanup *newest = config_alloc(config, 1, sizeof *newest);

    *newest = (struct config_cleanup){config->cleanups, cleanup, argument};
    config->cleanups = newest;
}

void config_free(struct config *config)
{
    for (struct config_cleanup *cleanup = config->cleanups; cleanup; cleanup = cleanup->next)
        cleanup->run(cleanup->argument);

    struct config_block *block = config->blocks;

    /* Cleared first, because the struct may itself live in one of the blocks. */
    *config = (struct config){.context = config->context};
    while (block) {
        struct config_block *next = block->next;

        free(block);
        block = next;
    }
}
