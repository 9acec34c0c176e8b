/* Answers with a fixed status, and text or a file. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proxy/engine/response.h"
#include "proxy/engine/template.h"
#include "proxy/modules/modules.h"

/* Larger ones fill a connection's output, so that it never has more than one open at a time. */
#define SMALL_PAGE CONN_HIGH_WATER

struct page {
    int fd;
    off_t size;
    char *text; /* of a small one */
};

struct respond {
    uint32_t status;
    struct template body;
    const struct page *file;
    const char *content_type;
    bool given;
    enum escape escape;
};

static void close_page(void *page)
{
    close(((struct page *)page)->fd);
}

static bool read_page(struct config *config, const struct config_node *node, struct page *page)
{
    page->text = config_alloc(config, (size_t)page->size + 1, 1);
    page->size = read(page->fd, page->text, (size_t)page->size);
    if (page->size < 0)
        config_error(config, node->at, "cannot read %s: %s", node->text, strerror(errno));
    return page->size >= 0;
}

static bool parse_file(struct config *config, const struct config_option *option,
                       const struct config_node *node, void *field)
{
    struct page *page = config_alloc(config, 1, sizeof *page);
    struct stat status;
    const char *path;

    if (!config_path.parse(config, option, node, &path))
        return false;
    page->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a FIFO must not hang the load */
    if (page->fd < 0) {
        config_error(config, node->at, "cannot open %s: %s", path, strerror(errno));
        return false;
    }
    config_on_free(config, close_page, page);
    if (fstat(page->fd, &status) < 0 || !S_ISREG(status.st_mode)) {
        config_error(config, node->at, "%s is not a regular file", path);
        return false;
    }
    fcntl(page->fd, F_SETFL, 0);
    page->size = status.st_size;
    *(const struct page **)field = page;
    return (size_t)page->size > SMALL_PAGE || read_page(config, node, page);
}

static enum escape escape_for(const char *content_type)
{
    if (strcasestr(content_type, "html") || strcasestr(content_type, "xml"))
        return ESCAPE_HTML;
    return strcasestr(content_type, "json") ? ESCAPE_JSON : ESCAPE_NONE;
}

static const char *find_conflict(const struct respond *respond)
{
    if (respond->body.source && respond->file)
        return "takes 'body' or 'file', not both";
    if ((respond->body.source || respond->file) &&
        (!status_has_body(respond->status) || respond->status == 205))
        return "has a status that allows no body";
    if (!is_field_value(bytes_of(respond->content_type)))
        return "has a line break or a control character in 'content_type'";
    return NULL;
}

static bool parse_respond(struct config *config, const struct config_option *option,
                          const struct config_node *node, void *field)
{
    struct respond *respond = field;
    const char *conflict;

    if (node->kind == CONFIG_SCALAR && !ascii_digit(*node->text)) {
        config_error(config, node->at, "'respond' takes a status, or a map such as {body: %s}",
                     node->text);
        return false;
    }
    config_defaults(config, option->members, respond);
    if (!config_group.parse(config, option, node, respond))
        return false;
    conflict = find_conflict(respond);
    if (conflict)
        config_error(config, node->at, "'respond' %s", conflict);
    respond->given = true;
    respond->escape = escape_for(respond->content_type);
    return !conflict;
}

static const struct config_type file_type = {"path", parse_file};
static const struct config_type respond_type = {"map", parse_respond};

static const struct config_option members[] = {
    {"status", &config_number, offsetof(struct respond, status), "200", .min = 200, .max = 599,
     .help = "The response's status."},
    {"body", &template_type, offsetof(struct respond, body), .help = "Its text."},
    {"file", &file_type, offsetof(struct respond, file), .help = "A file to send as its body."},
    {"content_type", &config_text, offsetof(struct respond, content_type),
     "text/plain; charset=utf-8", .help = "Its type, which also decides how values are escaped."},
    {0},
};

static const struct config_option options[] = {
    {"respond", &respond_type, .members = members, .levels = LEVEL_ROUTE,
     .help = "Answers with a fixed response."},
    {0},
};

static bool is_given(const void *settings)
{
    return ((const struct respond *)settings)->given;
}

static enum verdict send_page(struct request *request, const struct respond *respond,
                              const struct chunk *body)
{
    struct head *head = response_new(request, respond->status, (int64_t)body->length);

    if (body->length)
        response_add_field(request, head, BYTES("Content-Type"), bytes_of(respond->content_type));
    if (respond->body.count)
        response_add_field(request, head, BYTES("X-Content-Type-Options"), BYTES("nosniff"));
    return response_send(request, head, body);
}

/* The body may be on its way for longer than this configuration lives, so it gets a descriptor. */
static enum verdict send_file(struct request *request, const struct respond *respond)
{
    int fd = fcntl(respond->file->fd, F_DUPFD_CLOEXEC, 0);
    struct chunk body = {.length = (size_t)respond->file->size};

    if (fd < 0)
        return response_fail(request, FAULT(INTERNAL, strerror(errno)));
    body.buffer = buffer_for_file(fd);
    send_page(request, respond, &body);
    chunk_drop(&body);
    return VERDICT_FINISHED;
}

static enum verdict send_response(struct request *request, const void *settings)
{
    const struct respond *respond = settings;
    struct bytes text;

    if (!respond->file)
        text = template_render(&respond->body, request, respond->escape);
    else if (respond->file->text)
        text = (struct bytes){respond->file->text, (size_t)respond->file->size};
    else
        return send_file(request, respond);
    return send_page(request, respond, &(struct chunk){.data = text.data, .length = text.length});
}

const struct module respond_module = {
    .name = "respond",
    .section = {options, sizeof(struct respond)},
    .applies = is_given,
    .handlers[PHASE_CONTENT] = send_response,
};
