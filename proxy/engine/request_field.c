/* A request's fields by name, those included that the codec has taken out of the list. */
#include "proxy/engine/request.h"

bool request_field_is_readable(struct config *config, struct config_position at, struct bytes name)
{
    enum field_id id = field_identify(name);

    if (id < FIELD_FIRST_CONSUMED || id == FIELD_HOST || id == FIELD_CONTENT_LENGTH ||
        id == FIELD_UPGRADE)
        return true;
    config_error(config, at, "the field '%.*s' concerns one connection only, and cannot be read",
                 BYTES_ARGS(name));
    return false;
}

bool request_field(const struct request *request, struct bytes name, struct bytes *value)
{
    const struct field *field;

    switch (field_identify(name)) {
    case FIELD_HOST:
        *value = request->head->authority;
        return value->length > 0;
    case FIELD_UPGRADE:
        *value = request->head->upgrade;
        return value->length > 0;
    case FIELD_CONTENT_LENGTH:
        *value = request->head->length < 0 ? BYTES("")
                                           : arena_number(request->arena, request->head->length);
        return value->length > 0;
    default:
        field = fields_find_named(&request->head->fields, name);
        *value = field ? field->value : BYTES("");
        return field != NULL;
    }
}
