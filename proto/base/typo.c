#include "proto/base/typo.h"

#include "proto/base/mem.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

enum { WORD_SIZE_MAX = 32 };

static bool alike(char one, char other)
{
    return tolower((unsigned char)one) == tolower((unsigned char)other);
}

/* The edit distance, in which swapping two adjacent letters counts as one edit. */
static size_t distance(const char *one, const char *other)
{
    size_t rows = strlen(one);
    size_t columns = strlen(other);
    if (rows > WORD_SIZE_MAX || columns > WORD_SIZE_MAX)
        return SIZE_MAX;
    size_t edits[WORD_SIZE_MAX + 1][WORD_SIZE_MAX + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            size_t best = MAX(i, j);
            if (i && j)
                best = MIN(MIN(edits[i - 1][j], edits[i][j - 1]) + 1,
                           edits[i - 1][j - 1] + !alike(one[i - 1], other[j - 1]));
            if (i > 1 && j > 1 && alike(one[i - 1], other[j - 2]) &&
                alike(one[i - 2], other[j - 1]))
                best = MIN(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = best;
        }
    }
    return edits[rows][columns];
}

const char *typo_hint(arena_t *arena, const char *word, const str_list_t *names)
{
    const char *nearest = NULL;
    size_t bound = strlen(word) > 3 ? 3 : 2;
    LIST_EACH (name, names) {
        size_t edits = distance(word, *name);
        if (edits < bound) {
            nearest = *name;
            bound = edits;
        }
    }
    return nearest ? arena_printf(arena, "; did you mean %s?", nearest) : "";
}

const char *typo_lookalike(const char *text)
{
    static const char *const lookalikes[][2] = {
        {"\u00A0", "a no-break space"}, {"\u200B", "a zero-width space"}, {"“", "curly quotes"},
        {"”", "curly quotes"},          {"’", "a curly apostrophe"},      {"–", "a long dash"},
        {"—", "a long dash"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(lookalikes); i++)
        if (strstr(text, lookalikes[i][0]))
            return lookalikes[i][1];
    return NULL;
}
