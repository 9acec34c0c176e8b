/* The files that logs go to. They belong to the process, and are shared by its threads. */
#pragma once

#include "config/option.h"
#include "proxy/common/bytes.h"

struct log_file;

/* struct log_file *: stdout, stderr, a path, or off for NULL. Nothing is opened yet. */
extern const struct config_type log_file_type;

/* Opens every file that the configuration named. Failures are recorded as its errors. */
void log_files_open(struct config *config);
void log_files_close(void);

/* The line leaves within `delay` milliseconds or, on a thread with no loop, at once. */
void log_file_write(struct log_file *file, struct bytes line, uint32_t delay);

/* For a thread with a loop. Flushing returns true once nothing is left to write. */
void log_writers_open(void);
bool log_writers_flush(void);
void log_writers_close(void);
