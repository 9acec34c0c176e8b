/* Private: allocation inside the library. */
#pragma once

#include "config/config.h"

/* A copy that lives until config_free(). */
char *config_copy(struct config *config, const char *text);

_Noreturn void config_out_of_memory(void);

/* Returns the result of an allocation, unless it failed. */
static inline void *config_must(void *allocated)
{
    if (!allocated)
        config_out_of_memory();
    return allocated;
}
