#include "proto/base/wildcard.h"

#include "proto/base/text.h"

#include <fnmatch.h>
#include <string.h>

enum { PATTERN_SIZE_MAX = KIB, CHOICE_COUNT_MAX = 256 };

static str_list_t split(arena_t *arena, const char *path)
{
    str_list_t names = {0};
    char *rest = arena_copy(arena, path, strlen(path));
    for (const char *name; (name = strsep(&rest, "/"));)
        if (*name && !text_equal(name, "."))
            *LIST_PUSH(arena, &names) = name;
    return names;
}

/* The first of these characters that is neither escaped nor in nested braces, or the end. */
static const char *find_unnested(const char *at, const char *wanted)
{
    for (int depth = 0; *at && (depth || !strchr(wanted, *at)); at++) {
        depth += (*at == '{') - (*at == '}' && depth);
        at += at[0] == '\\' && at[1];
    }
    return at;
}

static void add_choice(arena_t *arena, const char *pattern, wildcard_t *self)
{
    const char *form = !strchr(pattern, '/') ? "**/" : "";
    const char *below = text_ends(pattern, "/") ? "**" : "";
    *LIST_PUSH(arena, self) = split(arena, arena_printf(arena, "%s%s%s", form, pattern, below));
}

bool wildcard_expand(arena_t *arena, const char *pattern, str_list_t *choices)
{
    const char *open = find_unnested(pattern, "{");
    const char *close = *open ? find_unnested(open + 1, "}") : open;
    if (!*close)
        *LIST_PUSH(arena, choices) = pattern;
    for (const char *at = open; *close && at < close && choices->count <= CHOICE_COUNT_MAX;) {
        const char *choice = at + 1;
        at = find_unnested(choice, ",}");
        wildcard_expand(arena,
                        arena_printf(arena, "%.*s%.*s%s", (int)(open - pattern), pattern,
                                     (int)(at - choice), choice, close + 1),
                        choices);
    }
    return choices->count <= CHOICE_COUNT_MAX;
}

int wildcard_parse(arena_t *arena, const char *pattern, wildcard_t *self, err_t *err)
{
    *self = (wildcard_t){0};
    if (strlen(pattern) > PATTERN_SIZE_MAX)
        return err_set(err, "The pattern is over the limit of %d bytes.", PATTERN_SIZE_MAX);
    str_list_t choices = {0};
    if (!wildcard_expand(arena, pattern, &choices))
        return err_set(err, "The pattern's braces make more than %d choices.", CHOICE_COUNT_MAX);
    LIST_EACH (choice, &choices)
        add_choice(arena, *choice, self);
    return 0;
}

/* Matches name by name. After a mismatch it backtracks to the latest **, which then takes one more
 * name; no earlier ** need be tried again. */
static bool names_match(const str_list_t *pattern, const str_list_t *path)
{
    size_t at = 0;
    size_t after_stars = 0;
    size_t stars_end = 0;
    for (size_t name = 0; name < path->count;) {
        if (at < pattern->count && text_equal(pattern->items[at], "**")) {
            after_stars = ++at;
            stars_end = name;
        } else if (at < pattern->count && fnmatch(pattern->items[at], path->items[name], 0) == 0) {
            at++;
            name++;
        } else if (after_stars) {
            at = after_stars;
            name = ++stars_end;
        } else {
            return false;
        }
    }
    return at == pattern->count;
}

bool wildcard_matches(arena_t *arena, const wildcard_t *self, const char *path)
{
    str_list_t names = split(arena, path);
    LIST_EACH (choice, self)
        if (names_match(choice, &names))
            return true;
    return false;
}
