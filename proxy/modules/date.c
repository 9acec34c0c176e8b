/* Dates a response that has no date, as RFC 9110 section 6.6.1 asks of all who have a clock. */
#include "proxy/common/calendar.h"
#include "proxy/engine/response.h"
#include "proxy/modules/modules.h"

static void add_date(struct request *request, const void *settings, struct head *response)
{
    if (!fields_find(&response->fields, FIELD_DATE))
        response_add_field(request, response, BYTES("Date"), calendar_now(CALENDAR_HTTP));
}

const struct module date_module = {
    .name = "date",
    .filter_head = add_date,
};
