#include "proxy/engine/template.h"

static bool is_name_byte(char c)
{
    return ascii_alnum(c) || c == '_';
}

/* Reads the name after a dollar sign. It is empty if none follows, and NULL if it is unclosed. */
static struct bytes take_name(const char **at)
{
    const char *start = *at, *end = start;

    if (*start == '(') {
        for (end = ++start; is_name_byte(*end) || *end == '-' || *end == '.';)
            end++;
        *at = end + 1;
        return *end == ')' && end > start ? bytes_between(start, end) : (struct bytes){0};
    }
    if (ascii_digit(*start))
        end++;
    else
        while (is_name_byte(*end))
            end++;
    *at = end;
    return bytes_between(start, end);
}

static size_t count_dollars(const char *text)
{
    size_t count = 0;

    for (; (text = strchr(text, '$')); text++)
        count++;
    return count;
}

static bool compile(struct config *config, const struct config_node *node,
                    struct template *template)
{
    char *literal = config_alloc(config, strlen(node->text) + 1, 1), *end = literal;
    bool valid = true;

    template->parts = config_alloc(config, count_dollars(node->text), sizeof *template->parts);
    for (const char *at = node->text; *at;) {
        char c = *at++;
        struct bytes name = c == '$' ? take_name(&at) : BYTES("");

        if (!name.data) {
            config_error(config, node->at, "expected a variable's name and ) after $(");
            return false;
        }
        if (name.length) {
            struct template_part *part = &template->parts[template->count++];

            part->text = bytes_between(literal, end);
            valid &= variable_resolve(config, node->at, name, &part->variable);
            literal = end;
        } else {
            *end++ = c;
            at += c == '$' && *at == '$';
        }
    }
    template->tail = bytes_between(literal, end);
    return valid;
}

static bool parse_template(struct config *config, const struct config_option *option,
                           const struct config_node *node, void *field)
{
    struct template template = {.source = config_expect_text(config, node, option->name)};

    if (!template.source || !compile(config, node, &template))
        return false;
    *(struct template *)field = template;
    return true;
}

const struct config_type template_type = {"text with variables", parse_template};

static enum escape escape_in_url(const struct template_part *part, struct bytes before)
{
    if (part->variable.form == FORM_DECODED_PATH)
        return ESCAPE_URL_PATH;
    if (part->variable.form == FORM_TEXT && memchr(before.data, '?', before.length))
        return ESCAPE_URL_ARGUMENT;
    return ESCAPE_URL;
}

struct bytes template_render(const struct template *template, const struct request *request,
                             enum escape escape)
{
    struct bytes *values;
    size_t most = template->tail.length;
    char *text, *to;

    if (!template->count)
        return template->tail;
    values = arena_alloc(request->arena, template->count * sizeof *values);
    for (size_t i = 0; i < template->count; i++) {
        const struct template_part *part = &template->parts[i];

        values[i] = part->variable.get(request, &part->variable);
        if (!values[i].length && escape == ESCAPE_LOG)
            values[i] = BYTES("-");
        most += part->text.length + values[i].length * ESCAPE_GROWTH;
    }
    text = to = arena_alloc(request->arena, most);
    for (size_t i = 0; i < template->count; i++) {
        const struct template_part *part = &template->parts[i];

        to = put_bytes(to, part->text);
        to = put_escaped(to, values[i],
                         escape == ESCAPE_URL ? escape_in_url(part, bytes_between(text, to))
                                              : escape);
    }
    return bytes_between(text, put_bytes(to, template->tail));
}
