#include "tools/client/review/glance.h"

#include <regex.h>
#include <sys/param.h>

enum { ERROR_COUNT_MAX = 3, HEAD_COUNT = 3 };

/* The first is how compilers, runtimes and test runners report an error. The second is for any
 * other program, and would also find a test that passed but has "error" in its name. */
static const struct {
    const char *pattern;
    int flags;
} signs[] = {
    {"([Ee]rror|Exception|[Ff]atal|[Pp]anic)(:|\\[| TS[0-9])|\\<(ERROR|FAIL|FAILED|FATAL)\\>|"
     "panicked at|^ *not ok |^ *(✗|✖)|undefined reference|Assertion.* failed|Segmentation fault",
     0},
    {"\\<(error|failed|failure|cannot|denied|not found|no such)\\>", REG_ICASE},
};

/* False if no line has the sign. */
static bool keep_errors(const str_list_t *lines, const char *pattern, int flags, bool *is_kept)
{
    regex_t sign;
    if (regcomp(&sign, pattern, REG_EXTENDED | REG_NOSUB | flags) != 0)
        return false;
    size_t count = 0;
    for (size_t i = 0; i < lines->count && count < ERROR_COUNT_MAX; i++) {
        if (regexec(&sign, lines->items[i], 0, NULL, 0) != 0)
            continue;
        is_kept[i] = is_kept[MIN(i + 1, lines->count - 1)] = true;
        count++;
    }
    regfree(&sign);
    return count;
}

static void keep_cause(const str_list_t *lines, bool *is_kept)
{
    for (size_t i = 0; i < ARRAY_COUNT(signs); i++)
        if (keep_errors(lines, signs[i].pattern, signs[i].flags, is_kept))
            return;
    for (size_t i = 0; i < MIN(lines->count, HEAD_COUNT); i++)
        is_kept[i] = true;
}

glance_t glance_at(arena_t *arena, const str_list_t *lines, size_t tail_count, bool has_failed)
{
    bool *is_kept = arena_alloc(arena, (lines->count + 1) * sizeof *is_kept);
    for (size_t i = lines->count - MIN(lines->count, tail_count); i < lines->count; i++)
        is_kept[i] = true;
    if (has_failed)
        keep_cause(lines, is_kept);

    glance_t glance = {0};
    for (size_t i = 0, skipped = 0; i < lines->count; i++) {
        /* A single line takes no more room than the count that would stand for it. */
        if (is_kept[i] || (!skipped && is_kept[i + 1])) {
            *LIST_PUSH(arena, &glance) = (glance_line_t){skipped, lines->items[i]};
            skipped = 0;
        } else {
            skipped++;
        }
    }
    return glance;
}
