/* From a tree to structs, through option tables. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <cmocka.h>

#include "config/document.h"
#include "config/option.h"

static struct config config;

static int free_config(void **state)
{
    (void)state;
    config_free(&config);
    return 0;
}

static const struct config_node *parse(const char *yaml)
{
    size_t nodes = 0;
    const struct config_node *map = config_parse(&config, "d/c", yaml, strlen(yaml), &nodes);

    assert_non_null(map);
    return map;
}

static const char *report(void)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);

    config_report(&config, out);
    fclose(out);

    const char *kept = config_format(&config, "%s", text);

    free(text);
    return kept;
}

struct probe {
    const char *path;
    uint32_t interval;
};

struct values {
    bool flag;
    uint32_t number, weight, duration, timeout;
    uint64_t size, buffer;
    const char *text, *path;
    unsigned choice;
    const struct config_node *tree;
    struct probe probe;
    struct pair {
        const char *certificate, *key;
    } tls;
};

#define FIELD(owner, field, kind) \
    .name = #field, .type = &(kind), .offset = offsetof(struct owner, field)

static const struct config_option probe_options[] = {
    {FIELD(probe, path, config_text), .initial = "/"},
    {FIELD(probe, interval, config_duration), .initial = "5s"},
    {0},
};

static const struct config_option pair_options[] = {
    {FIELD(pair, certificate, config_text), .required = true},
    {FIELD(pair, key, config_text), .required = true},
    {0},
};

static const char *const colours[] = {"red", "green", "blue", NULL};

static const struct config_option options[] = {
    {FIELD(values, number, config_number), .initial = "7"},
    {FIELD(values, flag, config_flag)},
    {FIELD(values, weight, config_number), .min = 1},
    {FIELD(values, duration, config_duration)},
    {FIELD(values, timeout, config_duration), .min = 1500, .max = 3600000},
    {FIELD(values, size, config_size)},
    {FIELD(values, buffer, config_size), .max = 1 << 20},
    {FIELD(values, text, config_text)},
    {FIELD(values, path, config_path), .initial = "logs"},
    {FIELD(values, choice, config_choice), .choices = colours},
    {FIELD(values, tree, config_tree)},
    {FIELD(values, probe, config_group), .members = probe_options, .initial = "/healthz"},
    {FIELD(values, tls, config_group), .members = pair_options, .initial = "none"},
    {0},
};

static struct values take(const char *yaml)
{
    struct values values = {0};

    config_defaults(&config, options, &values);

    bool ok = config_read(&config, options, parse(yaml), &values);

    assert_string_equal(report(), "");
    assert_true(ok);
    return values;
}

/* Expects one problem, which mentions `cause`. */
static struct values refuse(const char *yaml, const char *cause)
{
    struct values values = {0};

    config_defaults(&config, options, &values);
    assert_false(config_read(&config, options, parse(yaml), &values));
    if (!strstr(report(), cause) || strchr(report(), '\n')[1])
        fail_msg("expected one '%s', got: %s", cause, report());
    config_free(&config);
    return values;
}

#define TEST(name) static void name(__attribute__((unused)) void **state)

TEST(defaults_fill_what_the_map_omits)
{
    struct values values = take("");

    assert_int_equal(values.number, 7);
    assert_string_equal(values.path, "logs");
    assert_string_equal(values.probe.path, "/healthz");
    assert_int_equal(values.probe.interval, 5000);
}

TEST(flags_ignore_case)
{
    assert_true(take("flag: TRUE").flag && take("flag: On").flag && take("flag: yes").flag);
    assert_false(take("flag: False").flag || take("flag: off").flag || take("flag: NO").flag);
    refuse("flag: 1", "d/c:1:7: 'flag' must be true or false; found '1'");
}

TEST(numbers_are_whole_and_in_range)
{
    assert_int_equal(take("number: 4294967295").number, UINT32_MAX);
    assert_int_equal(take("number: 010").number, 10);
    refuse("number: 4294967296", "must be at most 4294967295");
    refuse("number: 340282366920938463463374607431768211457", "must be at most");
    refuse("weight: 0", "'weight' must be at least 1; found '0'");
    refuse("number: -1", "a whole number");
    refuse("number: 1.5", "a whole number");
    refuse("number: '1 '", "a whole number");
    refuse("number: ''", "a whole number");
    refuse("number: [1]", "found a list");
}

TEST(durations_have_units)
{
    assert_int_equal(take("duration: 250ms").duration, 250);
    assert_int_equal(take("duration: 1.5s").duration, 1500);
    assert_int_equal(take("duration: 2 m").duration, 120000);
    assert_int_equal(take("duration: .25h").duration, 900000);
    assert_int_equal(take("duration: 49d").duration, 49U * 86400000);
    assert_int_equal(take("duration: 0").duration, 0);
    refuse("duration: 30", "a duration with a unit");
    refuse("duration: 1  s", "a duration with a unit");
    refuse("duration: 1M", "a duration with a unit");
    refuse("duration: 0x", "a duration with a unit");
    refuse("duration: s", "a duration with a unit");
}

TEST(sizes_have_binary_and_decimal_units)
{
    assert_int_equal(take("size: 512B").size, 512);
    assert_int_equal(take("size: 64KiB").size, 65536);
    assert_int_equal(take("size: 1.5 MiB").size, 3 << 19);
    assert_int_equal(take("size: 8GiB").size, 8ULL << 30);
    assert_int_equal(take("size: 1kB").size, 1000);
    assert_int_equal(take("size: 1KB").size, 1000);
    assert_int_equal(take("size: 1MB").size, 1000000);
    assert_int_equal(take("size: 1GB").size, 1000000000);
    assert_int_equal(take("size: 1k").size, 1 << 10);
    assert_int_equal(take("size: 1M").size, 1 << 20);
    assert_int_equal(take("size: 1g").size, 1 << 30);
    assert_int_equal(take("size: 18446744073709551615B").size, UINT64_MAX);
    refuse("size: 1024", "a size with a unit");
}

TEST(fractions_round_down_but_not_to_zero)
{
    assert_int_equal(take("size: 1.1KiB").size, 1126);
    assert_int_equal(take("duration: 0.1ms").duration, 1);
    assert_int_equal(take("duration: 0.99999999999999999999999999999999999999999s").duration, 999);
}

TEST(ranges_are_stated_in_readable_units)
{
    assert_int_equal(take("timeout: 60m").timeout, 3600000);
    refuse("timeout: 1s", "'timeout' must be between 1500ms and 1h; found '1s'");
    refuse("timeout: 61m", "between 1500ms and 1h");
    refuse("duration: 50d", "at most 49.7d");
    refuse("buffer: 1025k", "at most 1MiB");
    refuse("size: 17179869184GiB", "at most");
}

TEST(paths_are_relative_to_their_file)
{
    assert_string_equal(take("path: a/b").path, "d/a/b");
    assert_string_equal(take("path: /a").path, "/a");
    refuse("path: ''", "must be a path");
}

TEST(a_wrong_choice_lists_the_right_ones)
{
    assert_int_equal(take("choice: blue").choice, 2);
    refuse("choice: gren", "must be red, green or blue; found 'gren'; did you mean 'green'?");
    refuse("choice: {}", "must be red, green or blue; found a map\n");
}

TEST(only_a_tree_may_lack_a_value)
{
    assert_int_equal(take("tree:").tree->kind, CONFIG_NULL);
    refuse("text:", "d/c:1:1: 'text' needs a value");
    refuse("probe: ~", "'probe' needs a value");
    refuse("text: [a]", "'text' must be a single value; found a list");
}

TEST(a_failed_value_leaves_the_earlier_one)
{
    struct values values = refuse("number: x\nweight: 3", "'number'");

    assert_int_equal(values.number, 7);
    assert_int_equal(values.weight, 3);
}

TEST(a_long_value_is_shortened)
{
    refuse(config_format(&config, "flag: %0*d", 10000, 1), "000...'\n");
}

TEST(shorthand_sets_the_first_option)
{
    struct values values = take("probe: /up");

    assert_string_equal(values.probe.path, "/up");
    assert_int_equal(values.probe.interval, 5000);
    assert_true(config_read(&config, options, config_get(parse("a: 9"), "a"), &values));
    assert_int_equal(values.number, 9);
    refuse("probe: [a]", "'probe' must be a single value");
    refuse("tls: a.crt", "d/c:1:6: missing required key 'key'");
}

TEST(an_unknown_key_suggests_the_nearest)
{
    refuse("timeuot: 2s", "d/c:1:1: unknown key 'timeuot'; did you mean 'timeout'?");
    refuse("zebra: 1", "unknown key 'zebra'\n");
}

TEST(a_required_key_is_missing_unless_it_was_mistyped)
{
    refuse("tls:\n  key: k", "d/c:2:3: missing required key 'certificate'");
    refuse("tls: {cert: c, key: k}", "did you mean 'certificate'?");
}

enum { TOP = 1, SITE = 2, ROUTE = 4 };

struct place {
    const char *hosts, *root;
};

static const struct config_option place_options[] = {
    {FIELD(place, hosts, config_text), .levels = SITE, .required = true},
    {FIELD(place, root, config_text), .levels = SITE | ROUTE},
    {0},
};

static const struct config_level levels[] = {
    {TOP, "at the top"},
    {SITE, "on a site"},
    {ROUTE, "on a route"},
    {0},
};

static const struct config_section sections[] = {
    {probe_options, sizeof(struct probe)},
    {NULL, 0},
    {place_options, sizeof(struct place)},
};

static const struct config_schema schema = {sections, 3, levels};

TEST(levels_inherit_and_share_what_they_do_not_mention)
{
    const void **top = config_inherit(&config, &schema, TOP, parse("interval: 1s"), NULL);
    const void **site = config_inherit(&config, &schema, SITE, parse("hosts: h"), top);
    const void **route = config_inherit(&config, &schema, ROUTE, parse("path: /r"), site);
    const struct probe *inner = route[0], *outer = top[0];

    assert_string_equal(report(), "");
    assert_ptr_equal(site[0], top[0]);
    assert_ptr_equal(route[2], site[2]);
    assert_string_equal(inner->path, "/r");
    assert_int_equal(inner->interval, 1000);
    assert_string_equal(outer->path, "/");
}

TEST(keys_are_judged_by_their_level)
{
    const void **top = config_inherit(&config, &schema, TOP, parse("root: r\nhost: h"), NULL);

    config_inherit(&config, &schema, SITE, parse("\n\nroot: r"), top);
    assert_null(((const struct place *)top[2])->root);
    assert_string_equal(report(),
                        "d/c:1:1: 'root' is not allowed here; it belongs on a site or on a route\n"
                        "d/c:2:1: unknown key 'host'\n"
                        "d/c:3:1: missing required key 'hosts'\n");
}

TEST(a_level_that_is_not_a_map_keeps_its_parent)
{
    const void **top = config_inherit(&config, &schema, TOP, NULL, NULL);
    const void **site = config_inherit(&config, &schema, SITE, config_get(parse("a: b"), "a"), top);

    assert_ptr_equal(site[0], top[0]);
    assert_string_equal(report(), "d/c:1:4: expected a map of options; found 'b'\n");
}

static bool log_name(struct config *load, const struct config_option *option,
                     const struct config_node *node, void *field)
{
    (void)node;
    (void)field;
    load->context = config_format(load, "%s%s", (const char *)load->context, option->name);
    return true;
}

TEST(options_are_parsed_in_the_order_of_the_schema)
{
    static const struct config_type logged = {"logged", log_name};
    static const struct config_option ab[] = {
        {.name = "a", .type = &logged}, {.name = "b", .type = &logged}, {0}};
    static const struct config_option c[] = {{.name = "c", .type = &logged}, {0}};
    static const struct config_section both[] = {{ab, 0}, {c, 0}};

    config.context = "";
    config_inherit(&config, &(struct config_schema){both, 2, levels}, TOP,
                   parse("{c: 1, b: 1, a: 1}"), NULL);
    assert_string_equal(config.context, "abc");
}

static struct config_schema wide_schema(size_t count, size_t options_each)
{
    struct config_section *wide = config_alloc(&config, count, sizeof *wide);

    for (size_t i = 0; i < count; i++) {
        struct config_option *table = config_alloc(&config, options_each + 1, sizeof *table);

        for (size_t j = 0; j < options_each; j++) {
            table[j].name = config_format(&config, "%c_%zu", (int)('a' + i), j);
            table[j].type = &config_number;
            table[j].offset = j * sizeof(uint32_t);
        }
        wide[i] = (struct config_section){table, options_each * sizeof(uint32_t)};
    }
    return (struct config_schema){wide, count, levels};
}

TEST(ten_thousand_maps_are_read_promptly)
{
    struct config_schema wide = wide_schema(20, 5);
    const struct config_node *map = parse("{a_0: 1, j_2: 2, t_4: 3}");
    const void **structs = NULL;
    clock_t start = clock();

    for (int i = 0; i < 10000; i++)
        structs = config_inherit(&config, &wide, ROUTE, map, structs);
    assert_true(clock() - start < 2 * CLOCKS_PER_SEC);
    assert_int_equal(((const uint32_t *)structs[19])[4], 3);
}

#define FRESH(test) cmocka_unit_test_teardown(test, free_config)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FRESH(defaults_fill_what_the_map_omits),
        FRESH(flags_ignore_case),
        FRESH(numbers_are_whole_and_in_range),
        FRESH(durations_have_units),
        FRESH(sizes_have_binary_and_decimal_units),
        FRESH(fractions_round_down_but_not_to_zero),
        FRESH(ranges_are_stated_in_readable_units),
        FRESH(paths_are_relative_to_their_file),
        FRESH(a_wrong_choice_lists_the_right_ones),
        FRESH(only_a_tree_may_lack_a_value),
        FRESH(a_failed_value_leaves_the_earlier_one),
        FRESH(a_long_value_is_shortened),
        FRESH(shorthand_sets_the_first_option),
        FRESH(an_unknown_key_suggests_the_nearest),
        FRESH(a_required_key_is_missing_unless_it_was_mistyped),
        FRESH(levels_inherit_and_share_what_they_do_not_mention),
        FRESH(keys_are_judged_by_their_level),
        FRESH(a_level_that_is_not_a_map_keeps_its_parent),
        FRESH(options_are_parsed_in_the_order_of_the_schema),
        FRESH(ten_thousand_maps_are_read_promptly),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
