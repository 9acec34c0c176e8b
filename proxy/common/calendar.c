#include "proxy/common/calendar.h"

#include <time.h>

static _Thread_local struct stamp {
    time_t second;
    size_t length;
    char text[40];
} stamps[CALENDAR_FORMS];

static size_t format_time(char *text, size_t size, time_t second, enum calendar_form form)
{
    struct tm parts;
    size_t length;

    if (form == CALENDAR_HTTP)
        return strftime(text, size, "%a, %d %b %Y %T GMT", gmtime_r(&second, &parts));
    if (form == CALENDAR_COMMON_LOG)
        return strftime(text, size, "%d/%b/%Y:%T %z", localtime_r(&second, &parts));
    /* strftime has no offset with a colon. */
    length = strftime(text, size, "%FT%T%z", localtime_r(&second, &parts));
    memmove(text + length - 1, text + length - 2, 2);
    text[length - 2] = ':';
    return length + 1;
}

struct bytes calendar_now(enum calendar_form form)
{
    struct stamp *stamp = &stamps[form];
    time_t second = time(NULL);

    if (stamp->second != second) {
        stamp->second = second;
        stamp->length = format_time(stamp->text, sizeof stamp->text, second, form);
    }
    return (struct bytes){stamp->text, stamp->length};
}
