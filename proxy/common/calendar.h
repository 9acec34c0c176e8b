/* The time of day as text. Each form is made at most once a second, and lasts until the next. */
#pragma once

#include "proxy/common/bytes.h"

enum calendar_form {
    CALENDAR_HTTP,       /* Sat, 02 Jan 2027 10:15:00 GMT */
    CALENDAR_COMMON_LOG, /* 02/Jan/2027:10:15:00 +0000 */
    CALENDAR_ISO_8601,   /* 2027-01-02T10:15:00+00:00 */
    CALENDAR_FORMS,
};

struct bytes calendar_now(enum calendar_form form);
