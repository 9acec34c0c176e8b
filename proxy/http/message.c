#include "proxy/http/message.h"

/* clang-format off */
const bool token_bytes[256] = {
    ['0' ... '9'] = true, ['A' ... 'Z'] = true, ['a' ... 'z'] = true, ['#' ... '\''] = true,
    ['!'] = true, ['*'] = true, ['+'] = true, ['-'] = true, ['.'] = true,
    ['^'] = true, ['_'] = true, ['`'] = true, ['|'] = true, ['~'] = true,
};
/* clang-format on */

bool is_token(struct bytes text)
{
    for (size_t i = 0; i < text.length; i++)
        if (!token_bytes[(unsigned char)text.data[i]])
            return false;
    return text.length > 0;
}

bool is_field_value(struct bytes text)
{
    for (size_t i = 0; i < text.length; i++)
        if (((unsigned char)text.data[i] < ' ' && text.data[i] != '\t') || text.data[i] == 0x7f)
            return false;
    return true;
}

static bool named(struct bytes name, struct bytes lower_case)
{
    if (name.length != lower_case.length)
        return false;
    /* No other byte of a token becomes a letter or a hyphen this way. */
    for (size_t i = 0; i < lower_case.length; i++)
        if ((name.data[i] | 0x20) != lower_case.data[i])
            return false;
    return true;
}

/* CGI and its heirs read an underscore as a hyphen. */
static bool begins_loosely(struct bytes name, struct bytes lower_case)
{
    if (name.length < lower_case.length)
        return false;
    for (size_t i = 0; i < lower_case.length; i++)
        if ((name.data[i] == '_' ? '-' : name.data[i] | 0x20) != lower_case.data[i])
            return false;
    return true;
}

static bool named_loosely(struct bytes name, struct bytes lower_case)
{
    return name.length == lower_case.length && begins_loosely(name, lower_case);
}

static bool is_x_forwarding(struct bytes name)
{
    return begins_loosely(name, BYTES("x-forwarded-")) || named_loosely(name, BYTES("x-real-ip"));
}

static bool is_client_cert(struct bytes name)
{
    return named_loosely(name, BYTES("client-cert")) ||
           named_loosely(name, BYTES("client-cert-chain"));
}

enum field_id field_identify(struct bytes name)
{
#define IS(literal, id) named(name, BYTES(literal)) ? (id)
    /* clang-format off */
    switch (name.data[0] | 0x20) {
    case 'a': return IS("authorization", FIELD_AUTHORIZATION) : FIELD_OTHER;
    case 'c': return IS("content-length", FIELD_CONTENT_LENGTH) :
                     IS("connection", FIELD_CONNECTION) :
                     IS("cookie", FIELD_COOKIE) :
                     is_client_cert(name) ? FIELD_FORWARDING : FIELD_OTHER;
    case 'd': return IS("date", FIELD_DATE) : FIELD_OTHER;
    case 'e': return IS("expect", FIELD_EXPECT) : FIELD_OTHER;
    case 'f': return IS("forwarded", FIELD_FORWARDING) : FIELD_OTHER;
    case 'h': return IS("host", FIELD_HOST) : FIELD_OTHER;
    case 'k': return IS("keep-alive", FIELD_KEEP_ALIVE) : FIELD_OTHER;
    case 'p': return IS("proxy-connection", FIELD_HOP_BY_HOP) :
                     IS("proxy-authenticate", FIELD_HOP_BY_HOP) :
                     IS("proxy-authorization", FIELD_HOP_BY_HOP) : FIELD_OTHER;
    case 't': return IS("transfer-encoding", FIELD_TRANSFER_ENCODING) :
                     IS("te", FIELD_TE) : FIELD_OTHER;
    case 'u': return IS("upgrade", FIELD_UPGRADE) : FIELD_OTHER;
    case 'x': return is_x_forwarding(name) ? FIELD_FORWARDING : FIELD_OTHER;
    default: return FIELD_OTHER;
    }
    /* clang-format on */
#undef IS
}

enum method method_identify(struct bytes name)
{
    static const struct {
        struct bytes name;
        enum method id;
    } methods[] = {
        {BYTES_INIT("GET"), METHOD_GET},         {BYTES_INIT("HEAD"), METHOD_HEAD},
        {BYTES_INIT("PUT"), METHOD_PUT},         {BYTES_INIT("DELETE"), METHOD_DELETE},
        {BYTES_INIT("OPTIONS"), METHOD_OPTIONS}, {BYTES_INIT("CONNECT"), METHOD_CONNECT},
        {BYTES_INIT("TRACE"), METHOD_TRACE},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(methods); i++)
        if (bytes_equal(name, methods[i].name))
            return methods[i].id;
    return METHOD_OTHER;
}

void fields_reserve(struct fields *fields, size_t more, struct arena *arena)
{
    const struct field *old = fields->items;

    if (fields->count + more <= fields->capacity)
        return;
    fields->capacity = 2 * fields->count + more;
    fields->items = arena_alloc(arena, fields->capacity * sizeof *old);
    if (fields->count)
        memcpy(fields->items, old, fields->count * sizeof *old);
}

const struct field *fields_find(const struct fields *fields, enum field_id id)
{
    for (size_t i = 0; i < fields->count; i++)
        if (fields->items[i].id == id)
            return &fields->items[i];
    return NULL;
}

const struct field *fields_find_named(const struct fields *fields, struct bytes name)
{
    for (size_t i = 0; i < fields->count; i++)
        if (bytes_equal_nocase(fields->items[i].name, name))
            return &fields->items[i];
    return NULL;
}

bool head_expects_continue(const struct head *request)
{
    const struct field *expect =
        request->has_body ? fields_find(&request->fields, FIELD_EXPECT) : NULL;

    return expect && bytes_equal_nocase(expect->value, BYTES("100-continue"));
}

bool list_next_member(struct bytes *list, struct bytes *member)
{
    while (list->length) {
        *member = bytes_trim(bytes_cut(list, ','));
        if (member->length)
            return true;
    }
    return false;
}
