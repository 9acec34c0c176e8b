#include "proxy/engine/condition.h"

#include "proxy/engine/request.h"
#include "proxy/http/uri.h"

static bool parse_methods(struct config *config, const struct config_option *option,
                          const struct config_node *node, void *field)
{
    struct requirements *methods = field;
    size_t errors = config->errors;

    methods->count = config_length(node);
    methods->items = config_alloc(config, methods->count, sizeof *methods->items);
    if (!methods->count)
        config_error(config, node->at, "'%s' is empty", option->name);
    for (size_t i = 0; i < methods->count; i++) {
        const struct config_node *item = config_item(node, i);
        const char *name = config_expect_text(config, item, option->name);

        if (name && (!is_token(bytes_of(name)) || strpbrk(name, "abcdefghijklmnopqrstuvwxyz|")))
            config_error(config, item->at, "expected a method in capitals, such as GET, not '%s'",
                         name);
        methods->items[i].name = bytes_of(name ?: "");
    }
    return config->errors == errors;
}

static bool parse_pairs(struct config *config, const struct config_option *option,
                        const struct config_node *node, void *field)
{
    struct requirements *pairs = field;
    size_t errors = config->errors;

    if (node->kind != CONFIG_MAP) {
        config_error(config, node->at, "'%s' takes names and values, as in {name: value}",
                     option->name);
        return false;
    }
    pairs->count = node->count;
    pairs->items = config_alloc(config, pairs->count, sizeof *pairs->items);
    for (size_t i = 0; i < pairs->count; i++) {
        const char *name = node->entries[i].key->text;
        const char *value = config_expect_text(config, node->entries[i].value, name);

        pairs->items[i] = (struct requirement){bytes_of(name), bytes_of(value ?: "")};
    }
    return config->errors == errors;
}

static bool parse_headers(struct config *config, const struct config_option *option,
                          const struct config_node *node, void *field)
{
    bool valid = parse_pairs(config, option, node, field);

    for (size_t i = 0; node->kind == CONFIG_MAP && i < node->count; i++) {
        const struct config_node *name = node->entries[i].key;

        if (!is_token(bytes_of(name->text))) {
            config_error(config, name->at, "'%s' is not a field name", name->text);
            valid = false;
        } else if (!request_field_is_readable(config, name->at, bytes_of(name->text))) {
            valid = false;
        }
    }
    return valid;
}

static const struct config_type methods_type = {"methods", parse_methods};
static const struct config_type headers_type = {"map of fields", parse_headers};
static const struct config_type arguments_type = {"map", parse_pairs};

const struct config_option condition_options[] = {
    {"method", &methods_type, offsetof(struct conditions, methods),
     .help = "Any one of these methods. GET includes HEAD."},
    {"header", &headers_type, offsetof(struct conditions, headers),
     .help = "Fields that the request must have, with exactly these values."},
    {"query", &arguments_type, offsetof(struct conditions, arguments),
     .help = "Query arguments that it must have, with these values once decoded."},
    {0},
};

static bool method_allowed(const struct requirements *methods, const struct head *head)
{
    for (size_t i = 0; i < methods->count; i++)
        if (bytes_equal(methods->items[i].name, head->method) ||
            (head->method_id == METHOD_HEAD && bytes_equal(methods->items[i].name, BYTES("GET"))))
            return true;
    return !methods->count;
}

bool conditions_hold(const struct conditions *conditions, const struct request *request)
{
    struct bytes value;

    for (size_t i = 0; i < conditions->headers.count; i++) {
        const struct requirement *header = &conditions->headers.items[i];

        if (!request_field(request, header->name, &value) || !bytes_equal(value, header->value))
            return false;
    }
    for (size_t i = 0; i < conditions->arguments.count; i++) {
        const struct requirement *argument = &conditions->arguments.items[i];

        if (!find_parameter(request->query, '&', argument->name, &value) ||
            !query_value_equals(value, argument->value))
            return false;
    }
    return method_allowed(&conditions->methods, request->head);
}
