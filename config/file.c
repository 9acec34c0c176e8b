#include "config/file.h"

#include <errno.h>
#include <glob.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "config/combine.h"
#include "config/document.h"
#include "config/memory.h"
#include "config/path.h"
#include "config/problem.h"

enum {
    MAX_FILE_MIB = 64,
    MAX_FILE_SIZE = MAX_FILE_MIB << 20,
    MAX_INCLUDE_DEPTH = 16,
};

struct loader {
    struct config *config;
    struct config_combination whole;
    struct config_index sources; /* by device and inode, which no link or ".." disguises */
    size_t nodes;
    unsigned depth;
};

struct source {
    const char *path;
    const struct config_node *include; /* what asked for it; NULL for the first file */
    bool including;                    /* its own includes are being read */
};

static void load(struct loader *loader, const char *path, const struct config_node *include);

static void cannot_read(struct loader *loader, const struct source *source, const char *cause)
{
    if (source->include)
        config_error(loader->config, source->include->at, "cannot include '%s': %s", source->path,
                     cause);
    else
        config_error(loader->config, (struct config_position){.file = source->path},
                     "cannot read the file: %s", cause);
}

static const char *explain(struct config *config, int error)
{
    if (error == EFBIG)
        return config_format(config, "it is larger than the limit of %d MiB", MAX_FILE_MIB);
    return error == EISDIR ? "it is a directory" : strerror(error);
}

/* Returns 0 or an errno value; the caller frees *text in either case. A pipe has no size to ask. */
static int read_all(FILE *in, char **text, size_t *length)
{
    FILE *out = config_must(open_memstream(text, length));
    char chunk[BUFSIZ];
    size_t total = 0;

    while (total <= MAX_FILE_SIZE && !feof(in) && !ferror(in))
        total += fwrite(chunk, 1, fread(chunk, 1, sizeof chunk, in), out);

    int error = ferror(in) ? errno : total > MAX_FILE_SIZE ? EFBIG : 0;

    if (ferror(out) || fclose(out) != 0)
        config_out_of_memory();
    return error;
}

static bool is_first_visit(struct loader *loader, struct source *source, const struct stat *status)
{
    const char *identity = config_format(loader->config, "%ju:%ju", (uintmax_t)status->st_dev,
                                         (uintmax_t)status->st_ino);
    const struct source *earlier = config_index_get(&loader->sources, identity);

    if (!earlier)
        config_index_set(&loader->sources, identity, source);
    else if (earlier->including)
        cannot_read(loader, source, "it would include itself, which makes a cycle");
    return !earlier;
}

/* Returns NULL if the file is unusable, or has been read already. */
static const struct config_node *parse_stream(struct loader *loader, struct source *source,
                                              FILE *in)
{
    const struct config_node *root = NULL;
    struct stat status;
    char *text = NULL;
    size_t length = 0;
    int error = fstat(fileno(in), &status) == 0 ? 0 : errno;

    if (!error && !is_first_visit(loader, source, &status))
        return NULL;
    if (!error)
        error = status.st_size > MAX_FILE_SIZE ? EFBIG : read_all(in, &text, &length);
    if (error)
        cannot_read(loader, source, explain(loader->config, error));
    else
        root = config_parse(loader->config, source->path, text, length, &loader->nodes);
    free(text);
    return root;
}

static const struct config_node *parse_file(struct loader *loader, struct source *source)
{
    FILE *in = fopen(source->path, "re");

    if (!in) {
        cannot_read(loader, source, strerror(errno));
        return NULL;
    }

    const struct config_node *root = parse_stream(loader, source, in);

    fclose(in);
    return root;
}

/* A missing directory matches nothing, but an unreadable one would silently drop its files. */
static int stops_glob(const char *directory, int error)
{
    (void)directory;
    return error != ENOENT && error != ENOTDIR;
}

static void include_matches(struct loader *loader, const struct config_node *pattern)
{
    glob_t matches = {0};
    int result = glob(config_resolve_pattern(loader->config, pattern), 0, stops_glob, &matches);

    if (result == GLOB_NOSPACE)
        config_out_of_memory();
    if (result == GLOB_ABORTED)
        config_error(loader->config, pattern->at, "cannot include %s: a directory is unreadable",
                     config_quote(pattern->text).text);
    for (size_t i = 0; result == 0 && i < matches.gl_pathc; i++)
        load(loader, config_copy(loader->config, matches.gl_pathv[i]), pattern);
    globfree(&matches);
}

static void include_one(struct loader *loader, const struct config_node *node)
{
    if (node->kind != CONFIG_SCALAR || !*node->text)
        config_mismatch(loader->config, node, "include", "a path, a glob or a list of them");
    else if (strpbrk(node->text, "*?["))
        include_matches(loader, node);
    else
        load(loader, config_resolve_path(loader->config, node), node);
}

static void include_all(struct loader *loader, const struct config_node *includes)
{
    if (includes && includes->kind == CONFIG_NULL)
        config_error(loader->config, includes->at, "'include' needs a value");
    loader->depth++;
    for (size_t i = 0; i < config_length(includes); i++)
        include_one(loader, config_item(includes, i));
    loader->depth--;
}

static void take_entries(struct loader *loader, const struct config_node *root)
{
    if (!loader->whole.map)
        loader->whole.map = config_collection(loader->config, root->at, CONFIG_MAP);
    for (size_t i = 0; i < root->count; i++) {
        const char *key = root->entries[i].key->text;

        if (strcmp(key, "include") != 0 && strncmp(key, "x-", 2) != 0)
            config_combine(loader->config, &loader->whole, root->entries[i]);
    }
}

/* `path` must last as long as the tree. A file's own entries come before those it includes. */
static void load(struct loader *loader, const char *path, const struct config_node *include)
{
    struct source *source = config_alloc(loader->config, 1, sizeof *source);

    *source = (struct source){.path = path, .include = include};
    if (loader->nodes > CONFIG_MAX_NODES) /* reported by the file that crossed the limit */
        return;
    if (loader->depth > MAX_INCLUDE_DEPTH) {
        cannot_read(loader, source,
                    config_format(loader->config, "includes are nested more than %d deep",
                                  MAX_INCLUDE_DEPTH));
        return;
    }
    config_note_file(loader->config, path);

    const struct config_node *root = parse_file(loader, source);

    if (!root)
        return;
    take_entries(loader, root);
    source->including = true;
    include_all(loader, config_get(root, "include"));
    source->including = false;
}

const struct config_node *config_read_file(struct config *config, const char *path)
{
    struct loader loader = {.config = config};

    load(&loader, config_copy(config, path), NULL);
    config_combination_finish(&loader.whole);
    config_index_free(&loader.sources);
    return loader.whole.map;
}
