/* Collects problems and prints them. */
#include "config/problem.h"

#include <search.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "config/index.h"
#include "config/memory.h"

enum {
    LONGEST_QUOTE = 64,
    LONGEST_MESSAGE = 512,
    KEPT_HEAD = 320, /* of a longer message; its end often holds the cause */
    KEPT_TAIL = 160,
};

struct file {
    const char *name;
    size_t rank;
};

struct message {
    const struct file *file;
    unsigned line, column;
    bool root_cause;
    const char *text;
};

/* All the problems of one load. A tree keeps them sorted, and stores an alias's repeats once. */
struct config_problem {
    void *messages;
    struct config_index files;
    size_t file_count;
};

static int order(size_t a, size_t b)
{
    return (a > b) - (a < b);
}

static int compare_positions(const struct message *a, const struct message *b)
{
    if (a->file != b->file)
        return order(a->file->rank, b->file->rank);
    return order(a->line, b->line) ?: order(a->column, b->column);
}

static int compare_messages(const void *left, const void *right)
{
    const struct message *a = left, *b = right;
    int result = compare_positions(a, b) ?: order(b->root_cause, a->root_cause);

    return result ?: strcmp(a->text, b->text);
}

static void free_problems(void *argument)
{
    struct config_problem *problems = argument;

    tdestroy(problems->messages, free);
    config_index_free(&problems->files);
}

static struct config_problem *problems_of(struct config *config)
{
    if (!config->problems) {
        config->problems = config_alloc(config, 1, sizeof *config->problems);
        config_on_free(config, free_problems, config->problems);
    }
    return config->problems;
}

static const struct file *file_named(struct config *config, const char *name)
{
    struct config_problem *problems = problems_of(config);
    struct file *file = config_index_get(&problems->files, name);

    if (!file) {
        file = config_alloc(config, 1, sizeof *file);
        *file = (struct file){config_copy(config, name), problems->file_count++};
        config_index_set(&problems->files, file->name, file);
    }
    return file;
}

void config_note_file(struct config *config, const char *file)
{
    file_named(config, file);
}

/* Moves an offset back to the start of its UTF-8 character. */
static size_t character_start(const char *text, size_t offset)
{
    while (offset > 0 && (text[offset] & 0xc0) == 0x80)
        offset--;
    return offset;
}

static void shorten(char *text, size_t length)
{
    if (length <= LONGEST_MESSAGE)
        return;

    const char *tail = text + length - KEPT_TAIL;

    while ((*tail & 0xc0) == 0x80)
        tail++;
    memmove(stpcpy(text + character_start(text, KEPT_HEAD), "..."), tail, strlen(tail) + 1);
}

__attribute__((format(printf, 4, 0))) static void record(struct config *config,
                                                         struct config_position at, bool root_cause,
                                                         const char *format, va_list arguments)
{
    char *text;
    int length = vasprintf(&text, format, arguments);

    if (length < 0)
        config_out_of_memory();
    shorten(text, (size_t)length);

    const struct file *file = file_named(config, at.file ?: "");
    struct message probe = {file, at.line, at.column, root_cause, text};
    struct message **slot =
        config_must(tsearch(&probe, &config->problems->messages, compare_messages));

    if (*slot == &probe) {
        probe.text = config_copy(config, text);
        *slot = memcpy(config_must(malloc(sizeof probe)), &probe, sizeof probe);
    }
    free(text);
    config->errors++;
}

void config_error(struct config *config, struct config_position at, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    record(config, at, false, format, arguments);
    va_end(arguments);
}

void config_warning(struct config *config, struct config_position at, const char *format, ...)
{
    va_list arguments;
    char text[2 * LONGEST_MESSAGE];

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    config_error(config, at, "warning: %s", text);
    config->errors--;
}

void config_root_cause(struct config *config, struct config_position at, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    record(config, at, true, format, arguments);
    va_end(arguments);
}

/* Users' text must not break a line of the report, or drive the terminal that shows it. */
static void print_escaped(FILE *to, const char *text)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c == '\n')
            fputs("\\n", to);
        else if (*c == '\r')
            fputs("\\r", to);
        else if (*c == '\t')
            fputs("\\t", to);
        else if (*c < ' ' || *c == 0x7f)
            fprintf(to, "\\x%02x", *c);
        else if (*c == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0) /* a C1 control in UTF-8 */
            fprintf(to, "\\u%04x", *++c);
        else
            fputc(*c, to);
    }
}

static void print_message(FILE *to, const struct message *message)
{
    if (*message->file->name) {
        print_escaped(to, message->file->name);
        if (message->line)
            fprintf(to, ":%u:%u", message->line, message->column);
        fputs(": ", to);
    }
    print_escaped(to, message->text);
    fputc('\n', to);
}

struct report {
    FILE *to;
    const struct message *cause; /* the latest root cause; they sort first at their position */
};

static void visit_message(const void *node, VISIT visit, void *argument)
{
    const struct message *message = *(const struct message *const *)node;
    struct report *report = argument;

    if (visit != postorder && visit != leaf) /* twalk's name for in-order is postorder */
        return;
    if (message->root_cause)
        report->cause = message;
    else if (report->cause && compare_positions(report->cause, message) == 0)
        return;
    print_message(report->to, message);
}

void config_report(struct config *config, FILE *to)
{
    if (config->problems)
        twalk_r(config->problems->messages, visit_message, &(struct report){.to = to});
}

struct config_phrase config_quote(const char *text)
{
    struct config_phrase phrase;
    size_t length = strnlen(text, LONGEST_QUOTE + 1);
    bool cut = length > LONGEST_QUOTE;

    if (cut)
        length = character_start(text, LONGEST_QUOTE);
    snprintf(phrase.text, sizeof phrase.text, "'%.*s%s'", (int)length, text, cut ? "..." : "");
    return phrase;
}

struct config_phrase config_describe(const struct config_node *node)
{
    static const struct config_phrase kinds[] = {
        [CONFIG_NULL] = {"no value"},
        [CONFIG_LIST] = {"a list"},
        [CONFIG_MAP] = {"a map"},
    };

    return node->kind == CONFIG_SCALAR ? config_quote(node->text) : kinds[node->kind];
}

bool config_mismatch(struct config *config, const struct config_node *node, const char *key,
                     const char *expected)
{
    config_error(config, node->at, "'%s' must be %s; found %s", key, expected,
                 config_describe(node).text);
    return false;
}

const char *config_alternative(struct config *config, const char *list, const char *word, bool last)
{
    return *list ? config_format(config, "%s%s%s", list, last ? " or " : ", ", word) : word;
}
