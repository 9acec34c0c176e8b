/* The error log. */
#pragma once

#include "proxy/common/log_file.h"

enum log_level {
    LOG_ERROR,
    LOG_WARNING,
    LOG_NOTICE,
    LOG_INFO,
};

extern const char *const log_level_names[];

/* Comes before any worker starts. A NULL file turns the log off. */
void log_configure(struct log_file *file, enum log_level level);

/* `connection` is 0 for a line about none. The message is escaped, so it may hold any text. */
void log_event(enum log_level level, uint64_t connection, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
