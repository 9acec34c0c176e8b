#include "proxy/http/uri.h"

static size_t host_length(struct bytes authority)
{
    const char *at = authority.data, *end = at + authority.length;

    if (at < end && *at == '[') {
        for (at++; at < end && (ascii_hex(*at) >= 0 || *at == ':' || *at == '.');)
            at++;
        return at < end && *at == ']' && at > authority.data + 2 ? at + 1 - authority.data : 0;
    }
    while (at < end && (ascii_alnum(*at) || *at == '.' || *at == '-' || *at == '_' || *at == '~'))
        at++;
    return at - authority.data;
}

bool authority_valid(struct bytes authority)
{
    size_t length = host_length(authority);
    struct bytes port;

    if (!length || *authority.data == '.')
        return false;
    if (length == authority.length)
        return true;
    port = bytes_after(authority, length + 1);
    return authority.data[length] == ':' &&
           (!port.length || (uint64_t)bytes_to_count(port) <= UINT16_MAX);
}

char *put_host(char *to, struct bytes authority)
{
    size_t length = host_length(authority);

    while (length && authority.data[length - 1] == '.')
        length--;
    for (size_t i = 0; i < length; i++)
        *to++ = ascii_lower(authority.data[i]);
    return to;
}

bool path_is_plain(struct bytes path)
{
    char previous = 0;

    for (size_t i = 0; i < path.length; previous = path.data[i++])
        if (path.data[i] == '%' ||
            (previous == '/' && (path.data[i] == '.' || path.data[i] == '/')))
            return false;
    return true;
}

/* Returns the byte that an escape at the start of the text stands for, or -1. */
static int escaped_byte(struct bytes text)
{
    if (text.length < 3 || text.data[0] != '%' || ascii_hex(text.data[1]) < 0 ||
        ascii_hex(text.data[2]) < 0)
        return -1;
    return ascii_hex(text.data[1]) << 4 | ascii_hex(text.data[2]);
}

/* Returns 1 for ".", 2 for "..", however they are spelled, and otherwise another number. */
static size_t count_dots(struct bytes segment)
{
    size_t dots = 0;

    for (; segment.length; dots++) {
        if (*segment.data == '.')
            segment = bytes_after(segment, 1);
        else if (escaped_byte(segment) == '.')
            segment = bytes_after(segment, 3);
        else
            return 0;
    }
    return dots;
}

char *put_path_without_dots(char *to, struct bytes path)
{
    const char *end = path.data + path.length;
    char *root = to;

    for (const char *slash = path.data, *next; slash < end; slash = next) {
        size_t dots;

        next = memchr(slash + 1, '/', end - slash - 1) ?: end;
        dots = count_dots(bytes_between(slash + 1, next));
        if (dots == 2)
            to = memrchr(root, '/', to - root) ?: root;
        if (dots != 1 && dots != 2)
            to = (char *)memmove(to, slash, next - slash) + (next - slash);
        else if (next == end)
            *to++ = '/';
    }
    return to;
}

char *put_path_merging_slashes(char *to, struct bytes path)
{
    *to++ = '/';
    for (size_t i = 1; i < path.length; i++)
        if (path.data[i] != '/' || to[-1] != '/')
            *to++ = path.data[i];
    return to;
}

char *put_path_decoding_slashes(char *to, struct bytes path)
{
    while (path.length) {
        bool slash = escaped_byte(path) == '/';

        *to++ = slash ? '/' : *path.data;
        path = bytes_after(path, slash ? 3 : 1);
    }
    return to;
}

char *put_path_decoded(char *to, struct bytes path)
{
    while (path.length) {
        bool escape = *path.data == '%';
        int byte = escape ? escaped_byte(path) : (unsigned char)*path.data;

        if (byte <= 0)
            return NULL;
        if (escape && (byte == '/' || byte == '%'))
            to = put_bytes(to, byte == '/' ? BYTES("%2F") : BYTES("%25"));
        else
            *to++ = (char)byte;
        path = bytes_after(path, escape ? 3 : 1);
    }
    return to;
}

bool find_parameter(struct bytes parts, char separator, struct bytes name, struct bytes *value)
{
    while (parts.length) {
        struct bytes part = bytes_trim(bytes_cut(&parts, separator));

        if (bytes_equal(bytes_cut(&part, '='), name)) {
            *value = part;
            return true;
        }
    }
    return false;
}

bool query_value_equals(struct bytes encoded, struct bytes text)
{
    for (; encoded.length && text.length; text = bytes_after(text, 1)) {
        int byte = escaped_byte(encoded);
        char plain = *encoded.data == '+' ? ' ' : *encoded.data;

        if (*text.data != (byte < 0 ? plain : (char)byte))
            return false;
        encoded = bytes_after(encoded, byte < 0 ? 1 : 3);
    }
    return !encoded.length && !text.length;
}
