#include "proxy/common/escape.h"

static bool is_safe(unsigned char c, enum escape escape)
{
    switch (escape) {
    case ESCAPE_LOG:
        return c >= ' ' && c <= '~' && c != '"' && c != '\\';
    case ESCAPE_HTML:
        return c != '<' && c != '>' && c != '&' && c != '"' && c != '\'';
    case ESCAPE_JSON:
        return c >= ' ' && c != '"' && c != '\\';
    case ESCAPE_URL:
        return c > ' ' && c <= '~' && c != '"' && c != '\\' && c != '<' && c != '>' && c != '#';
    case ESCAPE_URL_ARGUMENT:
        return ascii_alnum((char)c) || (c && strchr("-._~/:", c));
    case ESCAPE_URL_PATH:
        /* In a decoded path, a percent sign still starts an escape. */
        return ascii_alnum((char)c) || (c && strchr("-._~/%", c));
    default:
        return true;
    }
}

static char *put_code(char *to, unsigned char c, enum escape escape)
{
    static const struct bytes openers[] = {
        [ESCAPE_LOG] = BYTES_INIT("\\x"),    [ESCAPE_HTML] = BYTES_INIT("&#x"),
        [ESCAPE_JSON] = BYTES_INIT("\\u00"), [ESCAPE_URL] = BYTES_INIT("%"),
        [ESCAPE_URL_PATH] = BYTES_INIT("%"), [ESCAPE_URL_ARGUMENT] = BYTES_INIT("%"),
    };

    to = put_bytes(to, openers[escape]);
    *to++ = "0123456789ABCDEF"[c >> 4];
    *to++ = "0123456789ABCDEF"[c & 15];
    if (escape == ESCAPE_HTML)
        *to++ = ';';
    return to;
}

char *put_escaped(char *to, struct bytes text, enum escape escape)
{
    for (size_t i = 0; i < text.length; i++) {
        unsigned char c = (unsigned char)text.data[i];

        if (is_safe(c, escape))
            *to++ = (char)c;
        else
            to = put_code(to, c, escape);
    }
    return to;
}
