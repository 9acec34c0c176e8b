#include "config/syntax.h"

#include <string.h>

#include "config/memory.h"

/* Advice for the problems that libyaml words by their symptom, found by a part of its text. */
static const struct {
    const char *problem, *advice;
} remedies[] = {
    {"cannot start any token", "; put the value in quotes"},
    {"mapping values are not allowed",
     "; check the indentation, or put a value that contains ': ' in quotes"},
    {"expected ',' or",
     "; close the bracket, or put quotes around a value with brackets of its own, such as "
     "\"${NAME}\""},
    {"unknown escape character", "; use single quotes to keep a backslash as it is"},
    {"expected key", "; check the indentation"},
    {"expected '-' indicator", "; check the indentation"},
};

static const char *advice_for(const char *problem)
{
    for (size_t i = 0; i < sizeof remedies / sizeof *remedies; i++)
        if (strstr(problem, remedies[i].problem))
            return remedies[i].advice;
    return "";
}

static unsigned code_unit(const unsigned char *bytes, yaml_encoding_t encoding)
{
    if (encoding == YAML_UTF16LE_ENCODING)
        return bytes[0] | (unsigned)bytes[1] << 8;
    if (encoding == YAML_UTF16BE_ENCODING)
        return bytes[1] | (unsigned)bytes[0] << 8;
    return bytes[0];
}

/* The decoder runs ahead of the parser, and locates its errors only by a byte offset. */
static yaml_mark_t mark_of_offset(const unsigned char *input, size_t offset,
                                  yaml_encoding_t encoding)
{
    bool wide = encoding != YAML_UTF8_ENCODING;
    size_t width = wide ? 2 : 1;
    size_t bom = wide ? 2 : offset >= 3 && memcmp(input, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    yaml_mark_t mark = {0};
    unsigned previous = 0;

    for (size_t i = bom; i + width <= offset; i += width) {
        unsigned unit = code_unit(input + i, encoding);
        bool continues = wide ? (unit & 0xfc00) == 0xdc00 : (unit & 0xc0) == 0x80;

        if (unit == '\r' || (unit == '\n' && previous != '\r'))
            mark = (yaml_mark_t){.line = mark.line + 1};
        else if (unit != '\n' && !continues)
            mark.column++;
        previous = unit;
    }
    return mark;
}

static void encoding_error(struct config *config, const yaml_parser_t *parser, const char *file,
                           const unsigned char *input)
{
    yaml_mark_t mark = mark_of_offset(input, parser->problem_offset, parser->encoding);
    struct config_position at = config_mark_position(file, mark);

    if (strstr(parser->problem, "control characters")) {
        config_error(config, at, "control character U+%04X is not allowed",
                     (unsigned)parser->problem_value);
        return;
    }
    if (strstr(parser->problem, "trailing UTF-8")) /* its character began a column earlier */
        at.column--;
    config_error(config, at, "%s; save the file as UTF-8", parser->problem);
}

static bool stopped_at_tab(const yaml_parser_t *parser)
{
    return strstr(parser->problem, "tab character") ||
           (strstr(parser->problem, "cannot start any token") && *parser->buffer.pointer == '\t');
}

static bool was_scanning(const yaml_parser_t *parser, const char *token)
{
    return parser->context && strstr(parser->context, token);
}

static void grammar_error(struct config *config, const yaml_parser_t *parser, const char *file)
{
    struct config_position at = config_mark_position(file, parser->problem_mark);
    struct config_position start = config_mark_position(file, parser->context_mark);
    const char *advice = advice_for(parser->problem);

    if (stopped_at_tab(parser))
        config_error(config, at, "found a tab; YAML is indented with spaces only");
    else if (was_scanning(parser, "an alias"))
        config_error(config, start,
                     "'*' starts a YAML alias; put the value in quotes, as in \"*.example.com\"");
    else if (was_scanning(parser, "an anchor"))
        config_error(config, start, "'&' starts a YAML anchor; put the value in quotes");
    else if (was_scanning(parser, "a simple key"))
        config_error(config, start,
                     "expected 'key: value'; found no colon and space on this line (a no-break "
                     "space does not count)");
    else if (parser->context && start.line != at.line)
        config_error(config, at, "%s %s that starts on line %u%s", parser->problem, parser->context,
                     start.line, advice);
    else
        config_error(config, at, "%s%s", parser->problem, advice);
}

void config_syntax_error(struct config *config, const yaml_parser_t *parser, const char *file,
                         const unsigned char *input)
{
    if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
        config_out_of_memory();
    if (parser->error == YAML_READER_ERROR)
        encoding_error(config, parser, file, input);
    else
        grammar_error(config, parser, file);
}
