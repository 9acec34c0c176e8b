#include "proxy/http/http1/fields.h"

#include "proxy/http/http1/scan.h"

static void note_connection(struct control_fields *control, struct nominations *nominated,
                            struct bytes options)
{
    struct bytes option;

    while (list_next_member(&options, &option)) {
        if (bytes_equal_nocase(option, BYTES("keep-alive")))
            control->wants_keep_alive = true;
        else if (bytes_equal_nocase(option, BYTES("close")))
            control->wants_close = true;
        else if (bytes_equal_nocase(option, BYTES("upgrade")))
            control->wants_upgrade = true;
        else if (nominated->count < MOST_CONNECTION_OPTIONS)
            nominated->names[nominated->count++] = option;
        else
            control->too_many_options = true;
    }
}

static void note_codings(struct control_fields *control, struct bytes codings)
{
    struct bytes coding;

    control->transfer_encodings++;
    while (list_next_member(&codings, &coding)) {
        control->chunked_is_last = bytes_equal_nocase(coding, BYTES("chunked"));
        control->chunked_codings += control->chunked_is_last;
        control->codings++;
    }
}

static void note_te(struct control_fields *control, struct bytes codings)
{
    struct bytes coding;

    while (list_next_member(&codings, &coding))
        control->accepts_trailers |= bytes_equal_nocase(coding, BYTES("trailers"));
}

static void note_field(struct control_fields *control, struct nominations *nominated,
                       const struct field *field)
{
    switch (field->id) {
    case FIELD_HOST:
        control->host = field->value;
        control->hosts++;
        break;
    case FIELD_CONTENT_LENGTH:
        control->length = field->value;
        control->lengths++;
        break;
    case FIELD_CONNECTION:
        note_connection(control, nominated, field->value);
        break;
    case FIELD_TRANSFER_ENCODING:
        note_codings(control, field->value);
        break;
    case FIELD_TE:
        note_te(control, field->value);
        break;
    case FIELD_UPGRADE:
        if (!control->upgrades++)
            control->upgrade = field->value;
        break;
    case FIELD_KEEP_ALIVE:
        control->keep_alive = field->value;
        break;
    default:
        break;
    }
}

static bool is_nominated(const struct nominations *nominated, struct bytes name)
{
    for (size_t i = 0; i < nominated->count; i++)
        if (bytes_equal_nocase(nominated->names[i], name))
            return true;
    return false;
}

static void remove_nominated(struct fields *fields, const struct nominations *nominated)
{
    size_t kept = 0;

    for (size_t i = 0; i < fields->count; i++)
        if (!is_nominated(nominated, fields->items[i].name))
            fields->items[kept++] = fields->items[i];
    fields->count = kept;
}

static const char *explain_bad_name(const char *line, const char *stop)
{
    if (*stop != ' ' && *stop != '\t')
        return "a field line has no valid name and colon";
    return stop == line ? "a field line is folded" : "a field name is followed by a space";
}

static const char *explain_bad_line_end(const char *stop)
{
    if (*stop == '\n')
        return "a line ends with a bare LF";
    return *stop == '\r' ? "a line holds a bare CR" : "a field holds a control byte";
}

static const char *parse_line(const char *line, struct field *field)
{
    const char *colon = skip_token(line), *end;

    if (*colon != ':' || colon == line)
        return explain_bad_name(line, colon);
    end = skip_text(colon + 1);
    if (end[0] != '\r' || end[1] != '\n')
        return explain_bad_line_end(end);
    field->name = bytes_between(line, colon);
    field->value = bytes_trim(bytes_between(colon + 1, end));
    field->id = field_identify(field->name);
    field->line_length = end + 2 - line;
    return NULL;
}

const char *parse_fields(const char *at, size_t lines, struct arena *arena, struct fields *fields,
                         struct control_fields *control)
{
    struct nominations nominated;

    nominated.count = 0;
    *fields = (struct fields){0};
    fields_reserve(fields, lines, arena);
    for (; lines; lines--) {
        struct field *field = &fields->items[fields->count];
        const char *problem = parse_line(at, field);

        if (problem)
            return problem;
        if (field->id >= FIELD_FIRST_CONSUMED)
            note_field(control, &nominated, field);
        else
            fields->count++;
        at += field->line_length;
    }
    if (nominated.count && !control->nominated)
        control->nominated =
            memcpy(arena_make(arena, struct nominations), &nominated, sizeof nominated);
    if (control->nominated)
        remove_nominated(fields, control->nominated);
    return *at == '\r' ? NULL : explain_bad_line_end("\n");
}
