/* A line for each request. */
#include "proxy/engine/template.h"
#include "proxy/modules/modules.h"

enum { BATCH_DELAY_MS = 50 };

struct access_log {
    struct log_file *file;
    struct template format;
};

static bool parse_format(struct config *config, const struct config_option *option,
                         const struct config_node *node, void *field)
{
    struct template *format = field;
    struct bytes tail;

    if (!template_type.parse(config, option, node, format))
        return false;
    /* A YAML block scalar brings a line feed of its own. */
    tail = format->tail;
    if (!tail.length || tail.data[tail.length - 1] != '\n')
        format->tail = bytes_of(config_format(config, "%.*s\n", BYTES_ARGS(tail)));
    return true;
}

static const struct config_type format_type = {"text with variables", parse_format};

static const struct config_option members[] = {
    {"path", &log_file_type, offsetof(struct access_log, file), "stdout",
     .help = "off, stdout, stderr or a file."},
    {"format", &format_type, offsetof(struct access_log, format),
     "$remote_addr - - [$time_local] \"$request\" $status $body_bytes_sent \"$http_referer\" "
     "\"$http_user_agent\" conn=$connection time=$request_time upstream=$upstream_addr "
     "error=$error",
     .help = "The line to write."},
    {0},
};

static const struct config_option options[] = {
    {"access_log", &config_group, .members = members, .help = "Where and how requests are logged."},
    {0},
};

static bool is_on(const void *settings)
{
    return ((const struct access_log *)settings)->file != NULL;
}

static enum verdict write_line(struct request *request, const void *settings)
{
    const struct access_log *log = settings;

    log_file_write(log->file, template_render(&log->format, request, ESCAPE_LOG), BATCH_DELAY_MS);
    return VERDICT_NEXT_HANDLER;
}

const struct module access_log_module = {
    .name = "access_log",
    .section = {options, sizeof(struct access_log)},
    .applies = is_on,
    .handlers[PHASE_LOG] = write_line,
};
