/* What every load has: memory, problems, suggestions and nodes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "config/node.h"

static struct config config;

static int free_config(void **state)
{
    (void)state;
    config_free(&config);
    return 0;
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

static struct config_position at(const char *file, unsigned line, unsigned column)
{
    return (struct config_position){file, line, column};
}

#define TEST(name) static void name(__attribute__((unused)) void **state)

static void note_cleanup(void *name)
{
    fputs(name, config.context);
}

TEST(cleanups_run_newest_first_while_memory_lives)
{
    char order[8] = "";

    config.context = fmemopen(order, sizeof order, "w");
    config_on_free(&config, note_cleanup, config_format(&config, "%d", 1));
    config_on_free(&config, note_cleanup, config_format(&config, "%d", 2));
    config_free(&config);
    fclose(config.context);
    assert_string_equal(order, "21");
}

TEST(problems_are_sorted_and_distinct)
{
    config_error(&config, at("z", 10, 1), "third");
    config_error(&config, at("a", 1, 1), "last");
    config_error(&config, at("z", 2, 7), "second");
    config_error(&config, at("z", 0, 0), "first");
    config_error(&config, at("z", 2, 7), "second");
    assert_string_equal(report(), "z: first\nz:2:7: second\nz:10:1: third\na:1:1: last\n");
}

TEST(a_problem_without_a_file_is_only_its_cause)
{
    config_error(&config, at(NULL, 0, 0), "cause");
    assert_string_equal(report(), "cause\n");
}

TEST(control_characters_are_escaped)
{
    config_error(&config, at("a\nb", 1, 1), "%s", "\x1b[0m\t\r\x7f\xc2\x9b é");
    assert_string_equal(report(), "a\\nb:1:1: \\x1b[0m\\t\\r\\x7f\\u009b é\n");
}

TEST(a_long_message_keeps_its_ends_and_whole_characters)
{
    char *value = config_alloc(&config, 3001, 1);

    for (char *end = value; end < value + 3000;)
        end = stpcpy(end, "€");
    config_error(&config, at("f", 1, 1), "'%s' is not an address", value);
    assert_in_range(strlen(report()), 100, 530);
    assert_non_null(strstr(report(), "f:1:1: '€"));
    assert_non_null(strstr(report(), "€...€"));
    assert_non_null(strstr(report(), "€' is not an address\n"));
}

static const char *nearest(const char *word)
{
    static const char *const known[] = {"tls", "hosts", "host_header", "read_timeout", NULL};
    struct config_guess guess = {.word = word};

    for (const char *const *candidate = known; *candidate; candidate++)
        config_guess_offer(&guess, *candidate);
    return guess.best ?: "nothing";
}

TEST(guesses_cover_typos_but_not_other_words)
{
    assert_string_equal(nearest("tsl"), "tls");
    assert_string_equal(nearest("TLS"), "tls");
    assert_string_equal(nearest("host"), "hosts");
    assert_string_equal(nearest("readTimeout"), "read_timeout");
    assert_string_equal(nearest("read"), "read_timeout");
    assert_string_equal(nearest("ssl"), "nothing");
    assert_string_equal(nearest(""), "nothing");
    assert_string_equal(nearest(config_format(&config, "%0*d", 1000, 0)), "nothing");
}

TEST(code_can_build_a_tree)
{
    struct config_node *map = config_collection(&config, at("f", 1, 1), CONFIG_MAP);
    struct config_node *list = config_collection(&config, map->at, CONFIG_LIST);

    for (int i = 0; i < 100; i++)
        config_list_add(&config, list,
                        config_scalar(&config, map->at, config_format(&config, "%d", i)));
    config_map_add(&config, map, "list", list);
    assert_ptr_equal(config_get(map, "list"), list);
    assert_null(config_get(map, "other"));
    assert_null(config_get(list, "list"));
    assert_int_equal(config_length(list), 100);
    assert_string_equal(config_item(list, 0)->text, "0");
    assert_string_equal(config_item(list, 99)->text, "99");
}

TEST(a_single_value_is_a_list_of_one_and_no_value_of_none)
{
    const struct config_node *scalar = config_scalar(&config, at("f", 1, 1), "a");

    assert_int_equal(config_length(scalar), 1);
    assert_ptr_equal(config_item(scalar, 0), scalar);
    assert_int_equal(config_length(NULL), 0);
    assert_int_equal(config_length(&(struct config_node){.kind = CONFIG_NULL}), 0);
}

#define FRESH(test) cmocka_unit_test_teardown(test, free_config)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FRESH(cleanups_run_newest_first_while_memory_lives),
        FRESH(problems_are_sorted_and_distinct),
        FRESH(a_problem_without_a_file_is_only_its_cause),
        FRESH(control_characters_are_escaped),
        FRESH(a_long_message_keeps_its_ends_and_whole_characters),
        FRESH(guesses_cover_typos_but_not_other_words),
        FRESH(code_can_build_a_tree),
        FRESH(a_single_value_is_a_list_of_one_and_no_value_of_none),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
