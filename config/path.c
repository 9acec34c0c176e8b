#include "config/path.h"

#include <fnmatch.h>
#include <string.h>

/* Such a name says nothing of where the text came from, so the working directory stands in. */
static bool names_a_descriptor(const char *file)
{
    return strcmp(file, "/dev/stdin") == 0 || fnmatch("/dev/fd/*", file, FNM_PATHNAME) == 0 ||
           fnmatch("/proc/*/fd/*", file, FNM_PATHNAME) == 0;
}

/* How much of the file's name goes before the path: its directory and a slash, or nothing. */
static size_t prefix_length(const struct config_node *scalar)
{
    const char *file = scalar->at.file;
    const char *slash = file ? strrchr(file, '/') : NULL;

    if (!slash || *scalar->text == '/' || names_a_descriptor(file))
        return 0;
    return (size_t)(slash + 1 - file);
}

const char *config_resolve_path(struct config *config, const struct config_node *scalar)
{
    size_t length = prefix_length(scalar);

    if (length == 0)
        return scalar->text;
    return config_format(config, "%.*s%s", (int)length, scalar->at.file, scalar->text);
}

const char *config_resolve_pattern(struct config *config, const struct config_node *scalar)
{
    size_t length = prefix_length(scalar);
    char *prefix = config_alloc(config, 2 * length + 1, 1), *end = prefix;

    for (size_t i = 0; i < length; i++) {
        if (strchr("*?[\\", scalar->at.file[i]))
            *end++ = '\\';
        *end++ = scalar->at.file[i];
    }
    return config_format(config, "%s%s", prefix, scalar->text);
}
