#include "proxy/engine/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "proxy/common/local.h"

enum {
    MATCH_LIMIT = 1000000, /* a few milliseconds of backtracking */
    MOST_MEMORY = 8 * MiB, /* for it, in each worker */
    MOST_GROUPS = 255,
};

struct regex {
    pcre2_code *code;
};

struct matcher {
    pcre2_match_data *data;
    pcre2_match_context *limits;
    pcre2_jit_stack *stack;
};

static void free_regex(void *regex)
{
    pcre2_code_free(((struct regex *)regex)->code);
}

const struct regex *regex_compile(struct config *config, const struct config_node *pattern)
{
    struct regex *regex = config_alloc(config, 1, sizeof *regex);
    PCRE2_UCHAR cause[128];
    size_t offset;
    int error;

    /* A decoded path can hold a line feed, which must not change what `.` and `$` mean. */
    regex->code = pcre2_compile((PCRE2_SPTR)pattern->text, PCRE2_ZERO_TERMINATED,
                                PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY, &error, &offset, NULL);
    if (!regex->code) {
        pcre2_get_error_message(error, cause, sizeof cause);
        config_error(config, pattern->at, "bad regex '%s': %s, at offset %zu", pattern->text,
                     (const char *)cause, offset);
        return NULL;
    }
    pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE);
    config_on_free(config, free_regex, regex);
    if (regex_groups(regex) <= MOST_GROUPS)
        return regex;
    config_error(config, pattern->at, "a regex may have %d capturing groups at most", MOST_GROUPS);
    return NULL;
}

size_t regex_groups(const struct regex *regex)
{
    uint32_t groups;

    pcre2_pattern_info(regex->code, PCRE2_INFO_CAPTURECOUNT, &groups);
    return groups;
}

int regex_group_named(const struct regex *regex, const char *name)
{
    return pcre2_substring_number_from_name(regex->code, (PCRE2_SPTR)name);
}

static void free_matcher(void *state)
{
    struct matcher *matcher = state;

    pcre2_match_data_free(matcher->data);
    pcre2_match_context_free(matcher->limits);
    pcre2_jit_stack_free(matcher->stack);
}

static const struct matcher *own_matcher(void)
{
    struct matcher *matcher = local_state(LOCAL_REGEX, sizeof *matcher, free_matcher);

    if (!matcher->data) {
        matcher->data = must(pcre2_match_data_create(MOST_GROUPS + 1, NULL));
        matcher->limits = must(pcre2_match_context_create(NULL));
        matcher->stack = pcre2_jit_stack_create(32 * KiB, MOST_MEMORY, NULL);
        pcre2_set_match_limit(matcher->limits, MATCH_LIMIT);
        pcre2_set_heap_limit(matcher->limits, MOST_MEMORY / KiB);
        pcre2_jit_stack_assign(matcher->limits, NULL, matcher->stack);
    }
    return matcher;
}

enum regex_outcome regex_try(const struct regex *regex, struct bytes subject, struct arena *arena,
                             struct captures *captures)
{
    const struct matcher *matcher = own_matcher();
    int count = pcre2_match(regex->code, (PCRE2_SPTR)subject.data, subject.length, 0, 0,
                            matcher->data, matcher->limits);
    size_t size = 2 * sizeof(size_t) * count;

    if (count < 0)
        return count == PCRE2_ERROR_NOMATCH ? REGEX_MISSED : REGEX_GAVE_UP;
    captures->offsets =
        memcpy(arena_alloc(arena, size), pcre2_get_ovector_pointer(matcher->data), size);
    captures->count = (size_t)count;
    return REGEX_MATCHED;
}

struct bytes captures_get(const struct captures *captures, struct bytes subject, size_t group)
{
    const size_t *pair;

    if (group >= captures->count)
        return BYTES("");
    pair = &captures->offsets[2 * group];
    if (pair[0] >= pair[1])
        return BYTES("");
    return bytes_between(subject.data + pair[0], subject.data + pair[1]);
}
