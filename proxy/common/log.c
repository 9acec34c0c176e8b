#include "proxy/common/log.h"

#include <stdarg.h>

#include "proxy/common/calendar.h"
#include "proxy/common/escape.h"

enum { LONGEST_MESSAGE = 1024 };

const char *const log_level_names[] = {"error", "warning", "notice", "info", NULL};

static struct log_file *log_file;
static enum log_level log_level;

void log_configure(struct log_file *file, enum log_level level)
{
    log_file = file;
    log_level = level;
}

static char *put_heading(char *to, enum log_level level, uint64_t connection)
{
    to = put_bytes(to, calendar_now(CALENDAR_ISO_8601));
    *to++ = ' ';
    to = put_bytes(to, bytes_of(log_level_names[level]));
    if (connection)
        to = put_number(put_bytes(to, BYTES(" conn=")), connection, 10);
    return put_bytes(to, BYTES(": "));
}

/* The message ends its line, so quotes are harmless in it. */
static char *put_message(char *to, struct bytes message)
{
    for (size_t i = 0; i < message.length; i++)
        to = put_escaped(to, (struct bytes){message.data + i, 1},
                         message.data[i] == '"' ? ESCAPE_NONE : ESCAPE_LOG);
    return to;
}

void log_event(enum log_level level, uint64_t connection, const char *format, ...)
{
    char message[LONGEST_MESSAGE], line[128 + LONGEST_MESSAGE * ESCAPE_GROWTH], *end;
    va_list arguments;

    if (!log_file || level > log_level)
        return;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    end = put_message(put_heading(line, level, connection), bytes_of(message));
    *end++ = '\n';
    log_file_write(log_file, bytes_between(line, end), 0);
}
