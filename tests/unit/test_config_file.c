/* From YAML files to a tree. Each test runs in an empty directory of its own. */
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include <cmocka.h>

#include "config/file.h"

enum { MANY = 100000 };

static struct config config;

static int enter_directory(void **state)
{
    char *directory;

    if (asprintf(&directory, "%s/config-XXXXXX", getenv("TMPDIR") ?: P_tmpdir) < 0)
        return -1;
    *state = directory;
    return mkdtemp(directory) ? chdir(directory) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    return remove(path);
}

static int leave_directory(void **state)
{
    int result = chdir("/") ?: nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);

    config_free(&config);
    free(*state);
    return result;
}

static FILE *create(const char *path)
{
    FILE *file = fopen(path, "w");

    assert_non_null(file);
    return file;
}

static void put_bytes(const char *path, const char *bytes, size_t length)
{
    FILE *file = create(path);

    assert_int_equal(fwrite(bytes, 1, length, file), length);
    assert_int_equal(fclose(file), 0);
}

static void put(const char *path, const char *text)
{
    put_bytes(path, text, strlen(text));
}

static void print_node(FILE *out, const struct config_node *node)
{
    if (node->kind == CONFIG_NULL || node->kind == CONFIG_SCALAR) {
        fputs(node->kind == CONFIG_NULL ? "(null)" : node->text, out);
        return;
    }
    fputc(node->kind == CONFIG_MAP ? '{' : '[', out);
    for (size_t i = 0; i < node->count; i++) {
        fputs(i ? ", " : "", out);
        if (node->entries[i].key)
            fprintf(out, "%s=", node->entries[i].key->text);
        print_node(out, node->entries[i].value);
    }
    fputc(node->kind == CONFIG_MAP ? '}' : ']', out);
}

/* The report, followed by the tree if one is given. */
static const char *outcome(const struct config_node *tree)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);

    config_report(&config, out);
    if (tree)
        print_node(out, tree);
    fclose(out);

    const char *kept = config_format(&config, "%s", text);

    free(text);
    return kept;
}

static const struct config_node *load(const char *path)
{
    config_free(&config);
    return config_read_file(&config, path);
}

static const struct config_node *parse(const char *yaml)
{
    put("c", yaml);
    return load("c");
}

#define assert_loads(path, expected) assert_string_equal(outcome(load(path)), expected)
#define assert_parses(yaml, expected) assert_string_equal(outcome(parse(yaml)), expected)

/* Expects one problem, which starts with `start` and mentions `cause`. */
static void assert_problem(const char *start, const char *cause)
{
    const char *report = outcome(NULL);

    if (strncmp(report, start, strlen(start)) != 0 || !strstr(report, cause) ||
        strchr(report, '\n')[1])
        fail_msg("expected one '%s...%s', got: %s", start, cause, report);
}

static void assert_refused(const char *yaml, const char *start, const char *cause)
{
    parse(yaml);
    assert_problem(start, cause);
}

#define TEST(name) static void name(__attribute__((unused)) void **state)

TEST(reads_scalars_lists_and_maps)
{
    assert_parses("a: 1\nb:\n  - x\n  - {c: 'd e'}\nf: |\n  g\n", "{a=1, b=[x, {c=d e}], f=g\n}");
}

TEST(an_empty_file_is_an_empty_map)
{
    assert_parses("", "{}");
    assert_parses("# nothing\n", "{}");
    assert_parses("---\n", "{}");
}

TEST(only_plain_spellings_are_null)
{
    assert_parses("a:\nb: ~\nc: null\nd: 'null'\ne: ''\nf: !!str ~\nnull: 1\n",
                  "{a=(null), b=(null), c=(null), d=null, e=, f=~, null=1}");
}

TEST(nodes_know_their_position)
{
    const struct config_node *outer = config_get(parse("outer:\n  a: 1\n  omitted:\n"), "outer");

    assert_string_equal(outer->at.file, "c");
    assert_int_equal(outer->at.line, 2);
    assert_int_equal(config_get(outer, "a")->at.column, 6);
    assert_int_equal(config_get(outer, "omitted")->at.line, 3);
    assert_int_equal(config_get(outer, "omitted")->at.column, 3);
}

TEST(an_alias_means_the_latest_anchor)
{
    assert_parses("a: &x [1]\nb: *x\nc: &x 2\nd: *x\n*x : e\n", "{a=[1], b=[1], c=2, d=2, 2=e}");
}

TEST(own_keys_beat_merged_ones_and_earlier_sources_beat_later)
{
    assert_parses("x-a: &a {k: a, l: a}\nx-b: &b {l: b, m: b}\nc: {<<: [*a, *b], k: c}\n",
                  "{c={k=c, l=a, m=b}}");
    assert_parses("x-a: &a {k: a, l: a}\nk: top\n<<: *a\n", "{k=top, l=a}");
    assert_parses("'<<': 1\n", "{<<=1}");
}

TEST(only_maps_merge)
{
    assert_refused("a: {<<: [1]}\n", "c:1:10: ", "'<<' must be a map or a list of maps; found '1'");
    assert_refused("<<:\n", "c:1:1: ", "'<<' needs a value");
    assert_refused("<<: {}\n<<: {}\n", "c:2:1: ", "repeated key '<<'");
}

TEST(a_repeated_key_names_the_first)
{
    assert_parses("a: 1\nb: 2\na: 3\n",
                  "c:3:1: repeated key 'a'; the first is on line 1\n{a=1, b=2}");
}

TEST(yaml_that_no_option_can_hold_is_refused)
{
    assert_refused("[a]: 1\n", "c:1:1: ", "a key must be plain text; found a list");
    assert_refused("a: !secret x\n", "c:1:4: ", "unsupported tag '!secret'");
    assert_refused("a: !!map x\n", "c:1:4: ", "unsupported tag '!!map'");
    assert_refused("a: *b\n", "c:1:4: ", "no anchor '&b'");
    assert_refused("a: {<<: *b}\n", "c:1:9: ", "no anchor '&b'");
    assert_refused("a: &a [*a]\n", "c:1:8: ", "inside the value that it names");
    assert_refused("a: 1\n---\nb: 2\n", "c:2:1: ", "a second YAML document");
    assert_refused("a: \"x\\0y\"\n", "c:1:4: ", "NUL");
    assert_refused("- a\n", "c:1:1: ", "must be a map");
}

TEST(common_slips_get_advice)
{
    assert_refused("hosts: [*.example.com]\n", "c:1:9: ", "in quotes");
    assert_refused("a: &.b\n", "c:1:4: ", "in quotes");
    assert_refused("a: @b\n", "c:1:4: ", "in quotes");
    assert_refused("a:\n\tb: 1\n", "c:2:1: ", "found a tab");
    assert_refused("a: 1\n\tb: 2\n", "c:2:1: ", "found a tab");
    assert_refused("a: [${PORT}]\n", "c:1:6: ", "\"${NAME}\"");
    assert_refused("a: \"\\d\"\n", "c:1:5: ", "single quotes");
    assert_refused("a: 1\nb:2\n\nc: 3\n", "c:2:1: ", "no colon and space");
    assert_refused("a:\n  b: 1\n c: 2\n", "c:3:2: ", "indentation");
    assert_refused("a: 'b\nc: 1\n", "c:3:1: ", "starts on line 1");
}

TEST(reads_what_windows_editors_write)
{
    static const char utf16[] = "\xff\xfek\0:\0 \0\xe9\0\r\0\n\0";

    assert_parses("\xef\xbb\xbfk: 1\r\nl: 2\r\n", "{k=1, l=2}");
    put_bytes("c", utf16, sizeof utf16 - 1);
    assert_loads("c", "{k=é}");
}

TEST(invalid_bytes_have_a_line_and_column)
{
    static const char utf16[] = "\xfe\xff\0#\0\n\0k\0\x01";

    assert_refused("a: 1\r\nb: é\xff\r\n", "c:2:5: ", "UTF-8");
    assert_refused("a: caf\xe9 noir\n", "c:1:7: ", "UTF-8");
    assert_refused("\xef\xbb\xbfk: \x1b\n", "c:1:4: ", "U+001B");
    put_bytes("c", utf16, sizeof utf16 - 1);
    load("c");
    assert_problem("c:2:2: ", "U+0001");
}

TEST(the_environment_fills_values)
{
    setenv("SET", "v", 1);
    setenv("EMPTY", "", 1);
    unsetenv("UNSET");
    assert_parses("a: x${SET}y${SET}\nb: ${EMPTY}\n", "{a=xvyv, b=}");
    assert_parses("a: ${SET:-d} ${EMPTY:-d} ${UNSET:-d} ${UNSET:-}.\n", "{a=v d d .}");
    assert_parses("a: ${UNSET:-x{2}} ${SET:-x{2}}\n", "{a=x{2} v}");
}

TEST(other_dollars_are_left_alone)
{
    assert_parses("a: $$ $host $(host) $1 ${1} ${} ${a.b} $${SET} ^x$\n",
                  "{a=$$ $host $(host) $1 ${1} ${} ${a.b} ${SET} ^x$}");
}

TEST(the_environment_cannot_add_structure)
{
    setenv("SET", "[${SET}]", 1);
    setenv("NOTHING", "null", 1);
    assert_parses("a: &a ${SET}\n*a : ${NOTHING}\n", "{a=[${SET}], ${SET}=null}");
    assert_parses("&k ${SET}: *k\n", "{${SET}=[${SET}]}");
}

TEST(a_failed_substitution_is_the_only_error_about_its_value)
{
    unsetenv("UNSET");
    config_error(&config, config_get(parse("a: ${UNSET}\n"), "a")->at, "not a number");
    assert_problem("c:1:4: ", "environment variable UNSET is not set");
    assert_refused("include: ${UNSET}\n", "c:1:10: ", "UNSET is not set");
    assert_refused("a: ${UNSET:-b\n", "c:1:4: ", "no closing '}'");
}

TEST(includes_append_lists_and_join_maps)
{
    mkdir("d", 0700);
    put("d/2.yaml", "list: [3]\nmap: {c: 3}\nlater: [1]\n");
    put("d/1.yaml", "list: [2]\nmap:\nx-own: 1\ninclude: sibling\n");
    put("d/sibling", "map: {b: 2}\n");
    assert_parses("include: [d/*.yaml, none/*.yaml]\nlist: &l [1]\nmap: {a: 1}\nsame: *l\nlater:\n",
                  "{list=[1, 2, 3], map={a=1, b=2, c=3}, same=[1], later=[1]}");
}

TEST(wildcards_in_a_directory_name_are_literal)
{
    mkdir("[a]\\*", 0700);
    put("[a]\\*/main", "include: [plain, '*.yaml']\n");
    put("[a]\\*/plain", "a: 1\n");
    put("[a]\\*/b.yaml", "b: 2\n");
    assert_loads("[a]\\*/main", "{a=1, b=2}");
}

TEST(conflicts_between_files_name_both)
{
    put("other", "map: {k: 2}\nword: 2\nlist: {}\n");
    assert_parses("map: {k: 1}\nword: 1\nlist: []\ninclude: other\n",
                  "other:1:7: repeated key 'k'; the first is at c:1\n"
                  "other:2:1: repeated key 'word'; the first is at c:2\n"
                  "other:3:1: 'list' is a map here, but a list at c:3\n"
                  "{map={k=1}, word=1, list=[]}");
}

TEST(a_file_reached_twice_is_read_once)
{
    put("shared", "list: [1]\n");
    assert_int_equal(symlink("shared", "link"), 0);
    assert_parses("include: [shared, ./shared, link]\n", "{list=[1]}");
}

TEST(bad_includes_are_refused)
{
    put("back", "include: c\n");
    assert_refused("include: back\n", "back:1:10: ", "cycle");
    assert_refused("include: absent\n", "c:1:10: ", "cannot include 'absent': No such file");
    assert_refused("include: .\n", "c:1:10: ", "it is a directory");
    assert_refused("include: {a: b}\n", "c:1:10: ", "found a map");
    assert_refused("include:\n", "c:1:1: ", "'include' needs a value");
}

TEST(problems_follow_the_order_of_reading)
{
    put("a", "{k: 1, k: 2}\n");
    assert_parses("include: [a, absent]\n",
                  "c:1:14: cannot include 'absent': No such file or directory\n"
                  "a:1:8: repeated key 'k'; the first is on line 1\n"
                  "{k=1}");
}

TEST(an_unreadable_first_file_gives_no_tree)
{
    assert_loads("absent", "absent: cannot read the file: No such file or directory\n");
    assert_loads(".", ".: cannot read the file: it is a directory\n");
}

TEST(a_pipe_includes_from_the_working_directory)
{
    static const char yaml[] = "a: 1\ninclude: other\n";
    char path[32];
    int ends[2];

    put("other", "b: 2\n");
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], yaml, strlen(yaml)), strlen(yaml));
    close(ends[1]);
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    assert_loads(path, "{a=1, b=2}");
    close(ends[0]);
}

TEST(file_size_is_limited)
{
    put("c", "");
    assert_int_equal(truncate("c", (64 << 20) + 1), 0);
    load("c");
    assert_problem("c: ", "limit of 64 MiB");
    load("/dev/zero");
    assert_problem("/dev/zero: ", "limit of 64 MiB");
}

/* A map that holds lists, `depth` levels in all. */
static const struct config_node *parse_nested(int depth, const char *after)
{
    FILE *file = create("c");

    fputs("a: &a ", file);
    for (int i = 0; i < 2 * (depth - 1); i++)
        fputc(i < depth - 1 ? '[' : ']', file);
    fprintf(file, "\n%s", after);
    fclose(file);
    return load("c");
}

TEST(nesting_is_limited)
{
    assert_non_null(parse_nested(64, "b: *a\n"));
    assert_null(parse_nested(64, "b: [*a]\n"));
    assert_problem("c:2:5: ", "more than 64 deep");
    assert_null(parse_nested(MANY, ""));
    assert_problem("c:1:70: ", "more than 64 deep");
}

TEST(include_depth_is_limited)
{
    for (int i = 0; i < 17; i++)
        put(config_format(&config, "%d", i), config_format(&config, "include: %d\n", i + 1));
    put("17", "a: 1\n");
    assert_loads("1", "{a=1}");
    assert_null(config_get(load("0"), "a"));
    assert_problem("16:1:10: ", "more than 16 deep");
}

TEST(alias_expansion_is_limited)
{
    FILE *file = create("c");

    fputs("a0: &a0 {k: v}\n", file);
    for (int i = 1; i < 40; i++)
        fprintf(file, "a%d: &a%d {l: *a%d, <<: {r: *a%d}}\n", i, i, i - 1, i - 1);
    fclose(file);
    assert_null(load("c"));
    assert_problem("c:", "more than 10 million");
}

/* Quadratic work on MANY entries takes minutes, so the bound can be generous. */
static const struct config_node *load_promptly(FILE *file)
{
    fclose(file);

    clock_t start = clock();
    const struct config_node *root = load("c");

    assert_in_range((clock() - start) / CLOCKS_PER_SEC, 0, 15);
    return root;
}

TEST(many_keys_anchors_and_merges_load_promptly)
{
    FILE *file = create("c");

    put("other", "map: {last: 1}\n");
    fputs("include: other\nmap:\n  k0: &a0 {v: 0, base: 1}\n", file);
    for (int i = 1; i < MANY; i++)
        fprintf(file, "  k%d: &a%d {<<: *a%d, v: %d}\n", i, i, i - 1, i);

    const struct config_node *map = config_get(load_promptly(file), "map");

    assert_int_equal(map->count, MANY + 1);
    assert_string_equal(outcome(map->entries[MANY - 1].value), "{v=99999, base=1}");
}

TEST(many_items_and_errors_load_promptly)
{
    FILE *file = create("c");

    fputs("list:\n", file);
    for (int i = 0; i < MANY; i++)
        fputs("- {k: 1, k: 2}\n", file);
    assert_int_equal(config_length(config_get(load_promptly(file), "list")), MANY);
    assert_int_equal(config.errors, MANY);
}

#define IN_DIRECTORY(test) cmocka_unit_test_setup_teardown(test, enter_directory, leave_directory)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_DIRECTORY(reads_scalars_lists_and_maps),
        IN_DIRECTORY(an_empty_file_is_an_empty_map),
        IN_DIRECTORY(only_plain_spellings_are_null),
        IN_DIRECTORY(nodes_know_their_position),
        IN_DIRECTORY(an_alias_means_the_latest_anchor),
        IN_DIRECTORY(own_keys_beat_merged_ones_and_earlier_sources_beat_later),
        IN_DIRECTORY(only_maps_merge),
        IN_DIRECTORY(a_repeated_key_names_the_first),
        IN_DIRECTORY(yaml_that_no_option_can_hold_is_refused),
        IN_DIRECTORY(common_slips_get_advice),
        IN_DIRECTORY(reads_what_windows_editors_write),
        IN_DIRECTORY(invalid_bytes_have_a_line_and_column),
        IN_DIRECTORY(the_environment_fills_values),
        IN_DIRECTORY(other_dollars_are_left_alone),
        IN_DIRECTORY(the_environment_cannot_add_structure),
        IN_DIRECTORY(a_failed_substitution_is_the_only_error_about_its_value),
        IN_DIRECTORY(includes_append_lists_and_join_maps),
        IN_DIRECTORY(wildcards_in_a_directory_name_are_literal),
        IN_DIRECTORY(conflicts_between_files_name_both),
        IN_DIRECTORY(a_file_reached_twice_is_read_once),
        IN_DIRECTORY(bad_includes_are_refused),
        IN_DIRECTORY(problems_follow_the_order_of_reading),
        IN_DIRECTORY(an_unreadable_first_file_gives_no_tree),
        IN_DIRECTORY(a_pipe_includes_from_the_working_directory),
        IN_DIRECTORY(file_size_is_limited),
        IN_DIRECTORY(nesting_is_limited),
        IN_DIRECTORY(include_depth_is_limited),
        IN_DIRECTORY(alias_expansion_is_limited),
        IN_DIRECTORY(many_keys_anchors_and_merges_load_promptly),
        IN_DIRECTORY(many_items_and_errors_load_promptly),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
