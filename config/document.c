/* A recursive descent over libyaml's events. A NULL result means that parsing cannot go on. */
#include "config/document.h"

#include <string.h>
#include <sys/param.h>

#include "config/entry.h"
#include "config/environment.h"
#include "config/index.h"
#include "config/memory.h"
#include "config/problem.h"
#include "config/syntax.h"

#define CORE_TAG "tag:yaml.org,2002:"

/* Every node of a document, with what an alias of it needs to know. */
struct element {
    struct config_node node;
    struct element *value; /* of a scalar: what it means when it is not a key, once asked */
    size_t size;           /* in nodes, were every alias written out; 0 until it is complete */
    unsigned height;       /* in levels of nesting */
    bool null, merge;      /* a scalar spelt as no value, or as the merge key */
};

struct document {
    struct config *config;
    const char *file;
    const unsigned char *input;
    size_t *nodes;
    unsigned depth;
    struct config_index anchors;
    yaml_parser_t parser;
    yaml_event_t event; /* reading a node starts at its first event and ends at its last */
};

static struct element *read_node(struct document *d);

static const struct element *element_of(const struct config_node *node)
{
    return (const struct element *)node;
}

static struct config_position here(const struct document *d)
{
    return config_mark_position(d->file, d->event.start_mark);
}

static bool advance(struct document *d)
{
    yaml_event_delete(&d->event);
    if (yaml_parser_parse(&d->parser, &d->event))
        return true;
    config_syntax_error(d->config, &d->parser, d->file, d->input);
    return false;
}

static bool within_limits(struct document *d, size_t size, unsigned height)
{
    *d->nodes += size;
    if (*d->nodes > CONFIG_MAX_NODES) {
        config_error(d->config, here(d),
                     "the configuration has more than %d million values once aliases are expanded",
                     CONFIG_MAX_NODES / 1000000);
        return false;
    }
    if (d->depth + height > CONFIG_MAX_NESTING) {
        config_error(d->config, here(d), "lists and maps are nested more than %d deep",
                     CONFIG_MAX_NESTING);
        return false;
    }
    return true;
}

static struct element *new_leaf(struct document *d, struct config_position at, const char *text)
{
    struct element *leaf = config_alloc(d->config, 1, sizeof *leaf);

    leaf->node =
        (struct config_node){.kind = text ? CONFIG_SCALAR : CONFIG_NULL, .at = at, .text = text};
    leaf->size = 1;
    return leaf;
}

static bool is_one_of(const char *word, const char *const *words)
{
    while (*words && strcmp(word, *words) != 0)
        words++;
    return *words != NULL;
}

static void check_tag(struct document *d, const char *tag, enum config_kind kind)
{
    static const char *const known[][8] = {
        [CONFIG_SCALAR] = {"str", "int", "float", "bool", "null", "merge"},
        [CONFIG_LIST] = {"seq"},
        [CONFIG_MAP] = {"map"},
    };
    bool core = strncmp(tag, CORE_TAG, strlen(CORE_TAG)) == 0;
    const char *name = core ? tag + strlen(CORE_TAG) : tag;

    if (core ? !is_one_of(name, known[kind]) : strcmp(tag, "!") != 0)
        config_root_cause(d->config, here(d),
                          "unsupported tag '%s%s'; put a value that starts with '!' in quotes",
                          core ? "!!" : "", name);
}

static void apply_properties(struct document *d, struct element *element, const yaml_char_t *anchor,
                             const yaml_char_t *tag)
{
    if (anchor)
        config_index_set(&d->anchors, config_copy(d->config, (const char *)anchor), element);
    if (tag)
        check_tag(d, (const char *)tag, element->node.kind);
}

/* Whether the current scalar has the tag, or has none and is one of the unquoted spellings. */
static bool resolves_to(const struct document *d, const char *tag, const char *const *spellings)
{
    if (d->event.data.scalar.tag)
        return strcmp((const char *)d->event.data.scalar.tag, tag) == 0;
    return d->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           is_one_of((const char *)d->event.data.scalar.value, spellings);
}

static struct element *read_scalar(struct document *d)
{
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL", NULL};
    static const char *const merges[] = {"<<", NULL};

    if (!within_limits(d, 1, 0))
        return NULL;

    const char *text = config_copy(d->config, (const char *)d->event.data.scalar.value);
    struct element *scalar = new_leaf(d, here(d), text);

    if (strlen(text) != d->event.data.scalar.length)
        config_root_cause(d->config, here(d), "a NUL character is not allowed");
    scalar->null = resolves_to(d, CORE_TAG "null", nulls);
    scalar->merge = resolves_to(d, CORE_TAG "merge", merges);
    apply_properties(d, scalar, d->event.data.scalar.anchor, d->event.data.scalar.tag);
    return scalar;
}

static struct element *read_alias(struct document *d)
{
    const char *name = (const char *)d->event.data.alias.anchor;
    struct element *target = config_index_get(&d->anchors, name);

    if (target && target->size)
        return within_limits(d, target->size, target->height) ? target : NULL;
    if (target)
        config_root_cause(d->config, here(d), "alias '*%s' is inside the value that it names",
                          name);
    else
        config_root_cause(d->config, here(d),
                          "alias '*%s' has no anchor '&%s' before it in this file; if it is text, "
                          "put it in quotes",
                          name, name);
    return within_limits(d, 1, 0) ? new_leaf(d, here(d), config_format(d->config, "*%s", name))
                                  : NULL;
}

static struct element *interpret(struct document *d, struct element *scalar)
{
    struct config_position at = scalar->node.at;
    const char *text = scalar->null ? NULL : config_substitute(d->config, at, scalar->node.text);

    return text == scalar->node.text ? scalar : new_leaf(d, at, text);
}

/* A scalar stays as it was written, since an alias may yet use it as a key. */
static struct element *read_value(struct document *d)
{
    struct element *element = read_node(d);

    if (!element || element->node.kind != CONFIG_SCALAR)
        return element;
    if (!element->value)
        element->value = interpret(d, element);
    return element->value;
}

static bool read_items(struct document *d, struct config_node *list)
{
    while (advance(d)) {
        if (d->event.type == YAML_SEQUENCE_END_EVENT)
            return true;

        const struct element *item = read_value(d);

        if (!item)
            break;
        config_list_add(d->config, list, &item->node);
    }
    return false;
}

/* A map while it is being read. */
struct draft {
    struct config_node *map;
    struct config_index keys;
    const struct element *merge_key, *merge_value;
};

static void add_entry(struct document *d, struct draft *draft, struct config_entry entry)
{
    config_index_set(&draft->keys, entry.key->text, (void *)entry.key);
    config_append(d->config, draft->map, entry);
}

static bool is_new_key(struct document *d, const struct draft *draft, const struct element *key,
                       struct config_position at)
{
    if (key->node.kind != CONFIG_SCALAR) {
        config_error(d->config, at, "a key must be plain text; found %s",
                     config_describe(&key->node).text);
        return false;
    }

    const struct element *first =
        key->merge ? draft->merge_key : config_index_get(&draft->keys, key->node.text);

    if (first)
        config_error(d->config, at, "repeated key %s; the first is on line %u",
                     config_quote(key->node.text).text, first->node.at.line);
    return !first;
}

static bool is_omitted(const yaml_event_t *value)
{
    return value->type == YAML_SCALAR_EVENT && value->start_mark.index == value->end_mark.index;
}

static bool read_entry(struct document *d, struct draft *draft)
{
    struct config_position at = here(d);
    const struct element *key = read_node(d);

    if (!key || !advance(d))
        return false;
    if (is_omitted(&d->event)) /* there is nothing to point at but the key */
        d->event.start_mark = (yaml_mark_t){.line = at.line - 1, .column = at.column - 1};

    const struct element *value = read_value(d);

    if (!value)
        return false;
    if (!is_new_key(d, draft, key, at))
        return true;
    if (key->merge) {
        draft->merge_key = key;
        draft->merge_value = value;
    } else {
        add_entry(d, draft, (struct config_entry){&key->node, &value->node});
    }
    return true;
}

/* A source's keys are distinct, so they need indexing only if another source follows. */
static void merge_map(struct document *d, struct draft *draft, const struct config_node *source,
                      bool last)
{
    if (source->kind != CONFIG_MAP) {
        config_mismatch(d->config, source, "<<", "a map or a list of maps");
        return;
    }
    for (size_t i = 0; i < source->count; i++) {
        if (config_index_get(&draft->keys, source->entries[i].key->text))
            continue;
        if (last)
            config_append(d->config, draft->map, source->entries[i]);
        else
            add_entry(d, draft, source->entries[i]);
    }
}

/* Runs last, so that the map's own keys win; after them, the earlier source does. */
static void merge(struct document *d, struct draft *draft)
{
    const struct config_node *sources = &draft->merge_value->node;
    size_t count = config_length(sources);

    if (sources->kind == CONFIG_NULL)
        config_error(d->config, sources->at, "'<<' needs a value");
    for (size_t i = 0; i < count; i++)
        merge_map(d, draft, config_item(sources, i), i + 1 == count);
}

static bool read_entries(struct document *d, struct config_node *map)
{
    struct draft draft = {.map = map};
    bool ok = advance(d);

    while (ok && d->event.type != YAML_MAPPING_END_EVENT)
        ok = read_entry(d, &draft) && advance(d);
    if (ok && draft.merge_key)
        merge(d, &draft);
    config_index_free(&draft.keys);
    return ok;
}

static void measure(struct element *collection)
{
    collection->size = collection->height = 1;
    for (size_t i = 0; i < collection->node.count; i++) {
        const struct config_entry *entry = &collection->node.entries[i];
        const struct element *value = element_of(entry->value);

        collection->size += value->size + (entry->key != NULL);
        collection->height = MAX(collection->height, value->height + 1);
    }
}

static struct element *read_collection(struct document *d, enum config_kind kind,
                                       const yaml_char_t *anchor, const yaml_char_t *tag)
{
    if (!within_limits(d, 1, 1))
        return NULL;

    struct element *collection = config_alloc(d->config, 1, sizeof *collection);
    struct config_node *node = &collection->node;

    *node = (struct config_node){.kind = kind, .at = here(d)};
    apply_properties(d, collection, anchor, tag);
    d->depth++;
    if (!(kind == CONFIG_MAP ? read_entries(d, node) : read_items(d, node)))
        return NULL;
    d->depth--;
    measure(collection);
    return collection;
}

static struct element *read_node(struct document *d)
{
    switch (d->event.type) {
    case YAML_MAPPING_START_EVENT:
        return read_collection(d, CONFIG_MAP, d->event.data.mapping_start.anchor,
                               d->event.data.mapping_start.tag);
    case YAML_SEQUENCE_START_EVENT:
        return read_collection(d, CONFIG_LIST, d->event.data.sequence_start.anchor,
                               d->event.data.sequence_start.tag);
    case YAML_ALIAS_EVENT:
        return read_alias(d);
    default:
        return read_scalar(d);
    }
}

/* Steps over the event that brackets the stream or a document, to the one after it. */
static bool advance_past_bracket(struct document *d)
{
    for (int i = 0; i < 2; i++)
        if (!advance(d))
            return false;
    return true;
}

static const struct config_node *empty_map(struct document *d)
{
    return config_collection(d->config, (struct config_position){d->file, 1, 1}, CONFIG_MAP);
}

static const struct config_node *read_stream(struct document *d)
{
    if (!advance_past_bracket(d))
        return NULL;
    if (d->event.type == YAML_STREAM_END_EVENT)
        return empty_map(d);

    const struct element *root = advance(d) ? read_value(d) : NULL;

    if (!root || !advance_past_bracket(d))
        return NULL;
    if (d->event.type != YAML_STREAM_END_EVENT)
        config_error(d->config, here(d), "a second YAML document starts here; a file holds one");
    if (root->node.kind == CONFIG_MAP)
        return &root->node;
    if (root->node.kind == CONFIG_NULL)
        return empty_map(d);
    config_error(d->config, root->node.at, "the file must be a map of 'key: value' lines; found %s",
                 config_describe(&root->node).text);
    return NULL;
}

const struct config_node *config_parse(struct config *config, const char *file, const char *text,
                                       size_t length, size_t *nodes)
{
    struct document d = {.config = config, .file = file, .input = (const unsigned char *)text};

    d.nodes = nodes;
    if (!yaml_parser_initialize(&d.parser))
        config_out_of_memory();
    yaml_parser_set_input_string(&d.parser, d.input, length);

    const struct config_node *root = read_stream(&d);

    yaml_event_delete(&d.event);
    yaml_parser_delete(&d.parser);
    config_index_free(&d.anchors);
    return root;
}
