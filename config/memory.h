/* Private: how the library meets a lack of memory. */
#pragma once

_Noreturn void config_out_of_memory(void);

/* Returns the result of an allocation, unless it failed. */
static inline void *config_must(void *allocated)
{
    if (!allocated)
        config_out_of_memory();
    return allocated;
}
