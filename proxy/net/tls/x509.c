#include "proxy/net/tls/x509.h"

#include <stdio.h>

enum {
    TAG_UTF8 = 0x0c,
    TAG_PRINTABLE = 0x13,
    TAG_IA5 = 0x16,
    TAG_UTC_TIME = 0x17,
    TAG_VERSION = 0xa0,
    MOST_NAME_PARTS = 64,
};

static const struct {
    struct bytes oid;
    const char *label;
} attributes[] = {
    {BYTES_INIT("\x55\x04\x03"), "CN"},
    {BYTES_INIT("\x55\x04\x06"), "C"},
    {BYTES_INIT("\x55\x04\x07"), "L"},
    {BYTES_INIT("\x55\x04\x08"), "ST"},
    {BYTES_INIT("\x55\x04\x09"), "STREET"},
    {BYTES_INIT("\x55\x04\x0a"), "O"},
    {BYTES_INIT("\x55\x04\x0b"), "OU"},
    {BYTES_INIT("\x55\x04\x05"), "serialNumber"},
    {BYTES_INIT("\x09\x92\x26\x89\x93\xf2\x2c\x64\x01\x01"), "UID"},
    {BYTES_INIT("\x09\x92\x26\x89\x93\xf2\x2c\x64\x01\x19"), "DC"},
    {BYTES_INIT("\x2a\x86\x48\x86\xf7\x0d\x01\x09\x01"), "emailAddress"},
};

static const struct {
    struct bytes oid; /* of the curve, or else of the algorithm */
    unsigned scheme;
} key_kinds[] = {
    {BYTES_INIT("\x2a\x86\x48\xce\x3d\x03\x01\x07"), 0x0403}, /* P-256 */
    {BYTES_INIT("\x2b\x81\x04\x00\x22"), 0x0503},             /* P-384 */
    {BYTES_INIT("\x2b\x81\x04\x00\x23"), 0x0603},             /* P-521 */
    {BYTES_INIT("\x2b\x65\x70"), 0x0807},                     /* Ed25519 */
};

static size_t next_tag(struct cursor cursor)
{
    return cursor_number(&cursor, 1);
}

/* Returns the contents of the next DER element. */
static struct cursor take_element(struct cursor *cursor)
{
    size_t length = cursor_number(cursor, 2) & 0xff;

    return length & 0x80 ? cursor_sized(cursor, length & 0x7f) : cursor_take(cursor, length);
}

static time_t take_time(struct cursor *validity)
{
    bool short_year = next_tag(*validity) == TAG_UTC_TIME;
    struct bytes digits = take_element(validity).rest;
    const char *century = digits.length && *digits.data >= '5' ? "19" : "20";
    struct tm parts = {0};
    char text[32];

    snprintf(text, sizeof text, "%s%.*s", short_year ? century : "", BYTES_ARGS(digits));
    validity->failed |= !strptime(text, "%Y%m%d%H%M%S", &parts);
    return timegm(&parts);
}

static unsigned scheme_of(struct cursor key_info)
{
    struct cursor algorithm = take_element(&key_info);
    struct bytes oid = take_element(&algorithm).rest, curve = take_element(&algorithm).rest;

    for (size_t i = 0; i < ARRAY_LENGTH(key_kinds); i++)
        if (bytes_equal(curve.length ? curve : oid, key_kinds[i].oid))
            return key_kinds[i].scheme;
    return SCHEME_RSA;
}

bool x509_read(struct bytes der, struct x509 *x509)
{
    struct cursor whole = {der}, certificate = take_element(&whole);
    struct cursor body = take_element(&certificate), validity;

    if (next_tag(body) == TAG_VERSION)
        take_element(&body);
    take_element(&body); /* serial number */
    take_element(&body); /* signature algorithm */
    x509->issuer = take_element(&body);
    validity = take_element(&body);
    x509->not_before = take_time(&validity);
    x509->not_after = take_time(&validity);
    x509->subject = take_element(&body);
    x509->scheme = scheme_of(take_element(&body));
    return !body.failed && !validity.failed;
}

static char *put_oid(char *to, struct bytes oid)
{
    uint64_t arc = 0;
    bool first = true;

    for (size_t i = 0; i < oid.length; i++) {
        arc = arc << 7 | (oid.data[i] & 0x7f);
        if (oid.data[i] & 0x80)
            continue;
        if (first) {
            to = put_number(to, MIN(arc / 40, 2), 10);
            arc -= MIN(arc / 40, 2) * 40;
        }
        to = put_number(put_bytes(to, BYTES(".")), arc, 10);
        arc = first = false;
    }
    return to;
}

static char *put_value(char *to, struct bytes value)
{
    for (size_t i = 0; i < value.length; i++) {
        unsigned char c = (unsigned char)value.data[i];
        bool at_an_end = i == 0 || i == value.length - 1;

        /* A header would lose a space at its end, escaped or not. */
        if (c < ' ' || c > '~' || (c == ' ' && at_an_end)) {
            to = put_hex_byte(put_bytes(to, BYTES("\\")), (char)c);
            continue;
        }
        if (strchr("\"+,;<>\\", c) || (c == '#' && i == 0))
            *to++ = '\\';
        *to++ = (char)c;
    }
    return to;
}

static char *put_attribute(char *to, struct cursor attribute)
{
    struct bytes oid = take_element(&attribute).rest;
    size_t tag = next_tag(attribute), known = 0;

    while (known < ARRAY_LENGTH(attributes) && !bytes_equal(attributes[known].oid, oid))
        known++;
    to = known < ARRAY_LENGTH(attributes) ? put_bytes(to, bytes_of(attributes[known].label))
                                          : put_oid(to, oid);
    *to++ = '=';
    if (known < ARRAY_LENGTH(attributes) &&
        (tag == TAG_UTF8 || tag == TAG_PRINTABLE || tag == TAG_IA5))
        return put_value(to, take_element(&attribute).rest);
    *to++ = '#';
    for (size_t i = 0; i < attribute.rest.length; i++)
        to = put_hex_byte(to, attribute.rest.data[i]);
    return to;
}

/* The last part comes first. A name of absurd length is given as none, never as part of itself. */
char *put_x509_name(char *to, struct cursor name)
{
    struct cursor parts[MOST_NAME_PARTS];
    size_t count = 0;

    while (cursor_more(&name) && count < MOST_NAME_PARTS)
        parts[count++] = take_element(&name);
    if (cursor_more(&name))
        return to;
    while (count--) {
        while (cursor_more(&parts[count])) {
            to = put_attribute(to, take_element(&parts[count]));
            if (cursor_more(&parts[count]))
                *to++ = '+';
        }
        if (count)
            *to++ = ',';
    }
    return to;
}
