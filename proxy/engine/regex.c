#include "proxy/engine/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* A few milliseconds of backtracking, and a bound on the memory for it. */
enum {
    MATCH_LIMIT = 1000000,
    HEAP_LIMIT_KIB = 16384,
};

struct regex {
    pcre2_code *code;
    pcre2_match_context *limits;
};

static void free_regex(void *argument)
{
    struct regex *regex = argument;

    pcre2_code_free(regex->code);
    pcre2_match_context_free(regex->limits);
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
    regex->limits = must(pcre2_match_context_create(NULL));
    pcre2_set_match_limit(regex->limits, MATCH_LIMIT);
    pcre2_set_heap_limit(regex->limits, HEAP_LIMIT_KIB);
    config_on_free(config, free_regex, regex);
    return regex;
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

static void *allocate(size_t size, void *arena)
{
    return arena_alloc(arena, size);
}

static void leave_to_arena(void *memory, void *arena)
{
}

struct regex_match *regex_match_new(struct arena *arena, size_t groups)
{
    return (struct regex_match *)pcre2_match_data_create(
        groups + 1, pcre2_general_context_create(allocate, leave_to_arena, arena));
}

enum regex_outcome regex_try(const struct regex *regex, struct bytes subject,
                             struct regex_match *match, struct captures *captures)
{
    pcre2_match_data *data = (pcre2_match_data *)match;
    PCRE2_SPTR text = (PCRE2_SPTR)subject.data;
    int count = pcre2_match(regex->code, text, subject.length, 0, 0, data, regex->limits);

    /* Compiled code has a small stack, which a repeated group can fill on a long path. */
    if (count == PCRE2_ERROR_JIT_STACKLIMIT)
        count =
            pcre2_match(regex->code, text, subject.length, 0, PCRE2_NO_JIT, data, regex->limits);
    if (count < 0)
        return count == PCRE2_ERROR_NOMATCH ? REGEX_MISSED : REGEX_GAVE_UP;
    *captures = (struct captures){pcre2_get_ovector_pointer(data), (size_t)count};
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
