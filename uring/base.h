/* Small tools that every layer uses. */
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>

#define container_of(pointer, type, member) ((type *)((char *)(pointer) - (offsetof(type, member))))
#define ARRAY_LENGTH(array) (sizeof(array) / sizeof(*(array)))

#define KiB ((size_t)1024)
#define MiB (1024 * KiB)

/* Under AddressSanitizer, free lists and arenas step aside so that they hide nothing. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define SANITIZED true
#else
#define SANITIZED false
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#endif

/* Every use of memory is bounded, so running out of it is not an error to recover from. */
static inline void *must(void *allocated)
{
    if (!allocated)
        abort();
    return allocated;
}
