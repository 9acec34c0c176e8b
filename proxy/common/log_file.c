#include "proxy/common/log_file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proxy/common/local.h"
#include "proxy/common/log.h"
#include "proxy/common/table.h"
#include "uring/appender.h"

enum { STALLED_MS = 200 };

struct log_file {
    const char *path;
    struct config_position named_at;
    struct append_target own;
    struct append_target *target; /* another file's, if both names lead to one inode */
    struct {
        dev_t device;
        ino_t number;
    } inode;
    size_t writer_key;
    struct log_file *next;
};

/* One thread's side of a file. */
struct writer {
    struct appender appender;
    const struct log_file *file;
    struct list node;
};

static struct {
    struct config memory;
    struct table by_path, by_inode;
    struct log_file *all;
} files;

static _Thread_local struct list writers;

static struct log_file *file_named(const char *name, struct config_position at)
{
    const char *path = config_format(&files.memory, "%s", name);
    void **place = table_place(&files.memory, &files.by_path, bytes_of(path));
    struct log_file *file = *place;

    if (file)
        return file;
    file = config_alloc(&files.memory, 1, sizeof *file);
    *file = (struct log_file){
        .path = path, .named_at = at, .writer_key = local_key(), .next = files.all};
    *place = files.all = file;
    return file;
}

/* The /dev names are taken as the streams too, since a socket cannot be opened again by them. */
static int standard_stream(const char *name)
{
    if (strcmp(name, "stdout") == 0 || strcmp(name, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (strcmp(name, "stderr") == 0 || strcmp(name, "/dev/stderr") == 0)
        return STDERR_FILENO;
    return -1;
}

static bool is_among(const char *word, const char *const *words)
{
    while (*words && strcasecmp(word, *words) != 0)
        words++;
    return *words != NULL;
}

static bool parse_log_file(struct config *config, const struct config_option *option,
                           const struct config_node *node, void *field)
{
    const char *name = config_expect_text(config, node, option->name);
    struct log_file **file = field;

    if (!name)
        return false;
    if (is_among(name, (const char *[]){"off", "false", "no", "none", NULL})) {
        *file = NULL;
        return true;
    }
    if (is_among(name, (const char *[]){"on", "true", "yes", "debug", "warn", "syslog", NULL}) ||
        is_among(name, log_level_names)) {
        config_error(config, node->at,
                     "'%s' would be a file's name here: say stdout, stderr, off or ./%s; the error "
                     "log's level is set as {level: info}",
                     name, name);
        return false;
    }
    if (standard_stream(name) < 0 && !config_path.parse(config, option, node, &name))
        return false;
    *file = file_named(name, node->at);
    return true;
}

const struct config_type log_file_type = {"log file", parse_log_file};

static bool open_file(struct log_file *file)
{
    int stream = standard_stream(file->path);
    struct stat status;
    void **place;

    file->own.fd = stream >= 0 ? fcntl(stream, F_DUPFD_CLOEXEC, 0)
                               : open(file->path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0640);
    if (file->own.fd < 0 || fstat(file->own.fd, &status) < 0)
        return false;
    file->inode.device = status.st_dev;
    file->inode.number = status.st_ino;
    place = table_place(&files.memory, &files.by_inode,
                        (struct bytes){(const char *)&file->inode, sizeof file->inode});
    if (!*place)
        *place = &file->own;
    file->target = *place;
    return true;
}

void log_files_open(struct config *config)
{
    for (struct log_file *file = files.all; file; file = file->next)
        if (!file->target && !open_file(file))
            config_error(config, file->named_at, "cannot open the log %s: %s", file->path,
                         strerror(errno));
}

void log_files_close(void)
{
    for (struct log_file *file = files.all; file; file = file->next)
        if (file->target)
            close(file->own.fd);
    config_free(&files.memory);
    memset(&files, 0, sizeof files);
}

static void on_lines_lost(struct appender *appender, size_t lines, int error)
{
    const struct writer *writer = container_of(appender, struct writer, appender);

    log_event(LOG_ERROR, 0, "dropped %zu lines of the log %s: %s", lines, writer->file->path,
              error == -ENOBUFS ? "it is not being read fast enough" : strerror(-error));
}

static struct appender *appender_for(struct log_file *file)
{
    struct writer *writer = local_state(file->writer_key, sizeof *writer, NULL);

    if (!writer->file) {
        writer->file = file;
        appender_open(&writer->appender, file->target, on_lines_lost);
        list_append(&writers, &writer->node);
    }
    return &writer->appender;
}

void log_file_write(struct log_file *file, struct bytes line, uint32_t delay)
{
    if (list_linked(&writers))
        appender_add(appender_for(file), line.data, line.length, delay);
    else if (poll(&(struct pollfd){file->target->fd, POLLOUT}, 1, STALLED_MS) > 0)
        dprintf(file->target->fd, "%.*s", BYTES_ARGS(line));
}

void log_writers_open(void)
{
    list_init(&writers);
}

bool log_writers_flush(void)
{
    bool flushed = true;

    list_for_each (node, &writers)
        flushed &= appender_drain(&container_of(node, struct writer, node)->appender);
    return flushed;
}

void log_writers_close(void)
{
    struct list *node;

    while ((node = list_shift(&writers)))
        appender_close(&container_of(node, struct writer, node)->appender);
    writers.next = NULL;
}
