/* The option types that have a range: numbers, durations and sizes. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "config/option.h"
#include "config/problem.h"

/* Wide enough for any 64-bit amount times any unit. */
typedef unsigned __int128 wide;

struct unit {
    const char *name;
    uint64_t factor;
};

struct quantity {
    const char *expected;
    const struct unit *units; /* ends with a zeroed one; messages use the first that fits */
    bool fractions;
    uint64_t limit;
    const char *readable_limit;
};

static const struct quantity numbers = {
    .expected = "a whole number",
    .units = (const struct unit[]){{"", 1}, {0}},
    .limit = UINT32_MAX,
    .readable_limit = "4294967295",
};

static const struct quantity durations = {
    .expected = "a duration with a unit (ms, s, m, h or d), such as 30s",
    .units =
        (const struct unit[]){
            {"d", 86400000}, {"h", 3600000}, {"m", 60000}, {"s", 1000}, {"ms", 1}, {0}},
    .fractions = true,
    .limit = UINT32_MAX,
    .readable_limit = "49.7d",
};

static const struct unit size_units[] = {
    {"GiB", 1 << 30}, {"GB", 1000000000}, {"MiB", 1 << 20}, {"MB", 1000000}, {"KiB", 1 << 10},
    {"kB", 1000},     {"KB", 1000},       {"B", 1},         {"g", 1 << 30},  {"G", 1 << 30},
    {"m", 1 << 20},   {"M", 1 << 20},     {"k", 1 << 10},   {"K", 1 << 10},  {0},
};

static const struct quantity sizes = {
    .expected = "a size with a unit (B, KiB, MiB, GiB, kB, MB or GB), such as 64KiB",
    .units = size_units,
    .fractions = true,
    .limit = UINT64_MAX,
    .readable_limit = "17179869183GiB",
};

/* The number whole + fraction / scale. */
struct decimal {
    wide whole, fraction, scale;
    bool zero;
};

/* Returns the text after the number, or NULL if there is none. */
static const char *scan_decimal(const char *text, bool fractions, struct decimal *number)
{
    const char *c = text;

    *number = (struct decimal){.scale = 1};
    for (; isdigit((unsigned char)*c); c++)
        if (number->whole <= UINT64_MAX) /* beyond that, it is out of every range */
            number->whole = number->whole * 10 + (unsigned)(*c - '0');
    if (fractions && *c == '.' && isdigit((unsigned char)c[1])) {
        for (c++; isdigit((unsigned char)*c); c++) {
            if (number->scale <= UINT64_MAX) { /* further digits are too fine to matter */
                number->fraction = number->fraction * 10 + (unsigned)(*c - '0');
                number->scale *= 10;
            }
        }
    }
    number->zero = text + strspn(text, "0.") >= c;
    return c == text ? NULL : c;
}

static const struct unit *find_unit(const struct quantity *quantity, const char *name)
{
    if (name[0] == ' ' && name[1])
        name++;
    for (const struct unit *unit = quantity->units; unit->name; unit++)
        if (strcmp(name, unit->name) == 0)
            return unit;
    return NULL;
}

/* Rounds down, but never to 0, which often means "off". */
static bool scan_amount(const struct quantity *quantity, const char *text, wide *amount)
{
    struct decimal number;
    const char *rest = scan_decimal(text, quantity->fractions, &number);

    if (!rest)
        return false;

    const struct unit *unit = find_unit(quantity, rest);

    if (number.zero) {
        *amount = 0;
        return unit || !*rest;
    }
    if (!unit)
        return false;
    *amount = number.whole * unit->factor + number.fraction * unit->factor / number.scale ?: 1;
    return true;
}

static struct config_phrase readable(const struct quantity *quantity, uint64_t amount)
{
    const struct unit *unit = quantity->units;
    struct config_phrase phrase;

    while (amount % unit->factor != 0)
        unit++;
    snprintf(phrase.text, sizeof phrase.text, "%" PRIu64 "%s", amount / unit->factor, unit->name);
    return phrase;
}

static const char *range_of(struct config *config, const struct quantity *quantity, uint64_t min,
                            uint64_t max, bool too_small)
{
    if (max == quantity->limit && !too_small)
        return config_format(config, "at most %s", quantity->readable_limit);
    if (max == quantity->limit)
        return config_format(config, "at least %s", readable(quantity, min).text);
    if (min == 0)
        return config_format(config, "at most %s", readable(quantity, max).text);
    return config_format(config, "between %s and %s", readable(quantity, min).text,
                         readable(quantity, max).text);
}

/* The field is a uint32_t or a uint64_t, as the quantity's limit implies. */
static bool parse_quantity(struct config *config, const struct config_option *option,
                           const struct config_node *node, const struct quantity *quantity,
                           void *field)
{
    uint64_t max = option->max && option->max < quantity->limit ? option->max : quantity->limit;
    wide amount;

    if (node->kind != CONFIG_SCALAR || !scan_amount(quantity, node->text, &amount))
        return config_mismatch(config, node, option->name, quantity->expected);
    if (amount < option->min || amount > max)
        return config_mismatch(config, node, option->name,
                               range_of(config, quantity, option->min, max, amount < option->min));
    if (quantity->limit == UINT32_MAX)
        *(uint32_t *)field = (uint32_t)amount;
    else
        *(uint64_t *)field = (uint64_t)amount;
    return true;
}

static bool parse_number(struct config *config, const struct config_option *option,
                         const struct config_node *node, void *field)
{
    return parse_quantity(config, option, node, &numbers, field);
}

static bool parse_duration(struct config *config, const struct config_option *option,
                           const struct config_node *node, void *field)
{
    return parse_quantity(config, option, node, &durations, field);
}

static bool parse_size(struct config *config, const struct config_option *option,
                       const struct config_node *node, void *field)
{
    return parse_quantity(config, option, node, &sizes, field);
}

const struct config_type config_number = {"number", parse_number};
const struct config_type config_duration = {"duration", parse_duration};
const struct config_type config_size = {"size", parse_size};
