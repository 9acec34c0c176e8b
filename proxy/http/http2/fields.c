/* Between nghttp2's names and values and the neutral head. */
#include "proxy/http/http2/session.h"

enum {
    FIELD_OVERHEAD = 32, /* as RFC 9113 counts it */
    EXTRA_FIELDS = 8,
};

static struct bytes keep(struct arena *arena, struct bytes text)
{
    char *copy = arena_alloc(arena, text.length);

    return bytes_between(copy, put_bytes(copy, text));
}

/* nghttp2 has checked which of these may stand where, and how often. */
static void add_pseudo_field(struct arrival *arrival, struct bytes name, struct bytes value)
{
    struct head *head = &arrival->head;

    if (bytes_equal(name, BYTES(":path")))
        head->target = value;
    else if (bytes_equal(name, BYTES(":method")))
        head->method = value;
    else if (bytes_equal(name, BYTES(":authority")))
        head->authority = value;
    else if (bytes_equal(name, BYTES(":status")))
        head->status = (uint16_t)bytes_to_count(value);
    else if (bytes_equal(name, BYTES(":protocol")))
        arrival->protocol = value;
}

/* nghttp2 has refused names and values that HTTP/1.1 could not carry, too. */
static void add_field(struct arrival *arrival, struct arena *arena, struct bytes name,
                      struct bytes value)
{
    struct head *head = &arrival->head;
    enum field_id id = field_identify(name);

    if (id == FIELD_HOST) {
        arrival->host = value;
    } else if (id == FIELD_CONTENT_LENGTH) {
        head->length = bytes_to_count(value);
    } else if (id == FIELD_TE) {
        head->accepts_trailers = true;
    } else if (id < FIELD_FIRST_CONSUMED) {
        fields_reserve(&head->fields, head->fields.capacity ? 1 : EXTRA_FIELDS, arena);
        head->fields.items[head->fields.count++] = (struct field){keep(arena, name), value, id};
    }
}

void arrival_add(struct arrival *arrival, struct arena *arena, struct bytes name,
                 struct bytes value, size_t limit)
{
    arrival->size += name.length + value.length + FIELD_OVERHEAD;
    arrival->too_large |= arrival->size > limit || arrival->head.fields.count == MOST_FIELDS;
    if (arrival->too_large)
        return;
    if (*name.data == ':')
        add_pseudo_field(arrival, name, keep(arena, value));
    else
        add_field(arrival, arena, name, keep(arena, value));
}

void arrival_join_cookies(struct arrival *arrival, struct arena *arena)
{
    struct fields *fields = &arrival->head.fields;
    struct field *first = NULL;
    char *to = NULL;
    size_t kept = 0;

    for (size_t i = 0; i < fields->count; i++) {
        struct field field = fields->items[i];

        if (field.id != FIELD_COOKIE || !first) {
            fields->items[kept++] = field;
            first = field.id == FIELD_COOKIE ? &fields->items[kept - 1] : first;
            continue;
        }
        if (!to) {
            char *joined = arena_alloc(arena, arrival->size);

            to = put_bytes(joined, first->value);
            first->value.data = joined;
        }
        to = put_bytes(put_bytes(to, BYTES("; ")), field.value);
        first->value = bytes_between(first->value.data, to);
    }
    fields->count = kept;
}

struct field_list field_list_new(struct arena *arena, const struct head *head)
{
    return (struct field_list){
        arena_alloc(arena, (head->fields.count + EXTRA_FIELDS) * sizeof(nghttp2_nv))};
}

/* nghttp2 copies them, and puts the names in lower case. */
void field_list_add(struct field_list *list, struct bytes name, struct bytes value)
{
    list->items[list->count++] =
        (nghttp2_nv){(uint8_t *)name.data, (uint8_t *)value.data, name.length, value.length};
}

void field_list_add_head(struct field_list *list, struct arena *arena, const struct head *head,
                         struct bytes except)
{
    for (size_t i = 0; i < head->fields.count; i++)
        if (!bytes_equal_nocase(head->fields.items[i].name, except))
            field_list_add(list, head->fields.items[i].name, head->fields.items[i].value);
    if (head->length != LENGTH_UNKNOWN)
        field_list_add(list, BYTES("content-length"), arena_number(arena, head->length));
}

/* One allocation, for trailers that must wait behind the body. */
nghttp2_nv *fields_copy(const struct fields *fields)
{
    size_t size = fields->count * sizeof(nghttp2_nv);
    struct field_list list = {0};
    char *to;

    for (size_t i = 0; i < fields->count; i++)
        size += fields->items[i].name.length + fields->items[i].value.length;
    list.items = must(malloc(size));
    to = (char *)(list.items + fields->count);
    for (size_t i = 0; i < fields->count; i++) {
        char *name = to, *value = put_bytes(name, fields->items[i].name);

        to = put_bytes(value, fields->items[i].value);
        field_list_add(&list, bytes_between(name, value), bytes_between(value, to));
    }
    return list.items;
}
