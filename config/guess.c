/* Suggestions for mistyped words. */
#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "config/config.h"

enum {
    LONGEST_WORD = 127,
    SHORTEST_ABBREVIATION = 4,
};

static bool alike(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Counts insertions, deletions, replacements and swaps of neighbours. Case is free. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][LONGEST_WORD + 1];

    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];

        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            row[j] = MIN(above[j], row[j - 1]) + 1;
            row[j] = MIN(row[j], above[j - 1] + !alike(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

static void keep_nearest(struct config_guess *guess, const char *candidate, size_t distance)
{
    if (!guess->best || distance < guess->distance) {
        guess->best = candidate;
        guess->distance = distance;
    }
}

/* A candidate is near enough if the word abbreviates it, or at most a third of it differs. */
void config_guess_offer(struct config_guess *guess, const char *candidate)
{
    size_t typed = strnlen(guess->word, LONGEST_WORD + 1);
    size_t meant = strnlen(candidate, LONGEST_WORD + 1);
    size_t longer = MAX(typed, meant), gap = longer - MIN(typed, meant);
    size_t tolerance = (longer + 1) / 3;

    if (longer > LONGEST_WORD)
        return;
    if (typed >= SHORTEST_ABBREVIATION && strncasecmp(guess->word, candidate, typed) == 0) {
        keep_nearest(guess, candidate, gap);
    } else if (gap <= tolerance) {
        size_t distance = edit_distance(guess->word, typed, candidate, meant);

        if (distance <= tolerance)
            keep_nearest(guess, candidate, distance);
    }
}

const char *config_guess_hint(struct config *config, const struct config_guess *guess)
{
    return guess->best ? config_format(config, "; did you mean '%s'?", guess->best) : "";
}
