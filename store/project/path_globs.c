#include "store/project/path_globs.h"

#include "proto/base/text.h"

#include <fnmatch.h>

enum { EXPANSION_COUNT_MAX = 1000, PATTERNS_SIZE_MAX = 4096 };

/* The comma or the brace that ends the alternative which starts here, or the end of the text. */
static const char *alternative_end(const char *at)
{
    for (int depth = 0; *at && (depth || !strchr(",}", *at)); at++)
        depth += (*at == '{') - (*at == '}');
    return at;
}

static void expand(arena_t *arena, const char *pattern, int *budget, str_list_t *globs)
{
    const char *open = strchr(pattern, '{');
    const char *close = open;
    while (close && *close && *close != '}')
        close = alternative_end(close + 1);
    if (!close || !*close) {
        *LIST_PUSH(arena, globs) = text_line(arena, pattern, PATTERNS_SIZE_MAX);
        return;
    }
    for (const char *at = open + 1, *end; at <= close && (*budget)-- > 0; at = end + 1) {
        end = alternative_end(at);
        expand(arena,
               arena_printf(arena, "%.*s%.*s%s", (int)(open - pattern), pattern, (int)(end - at),
                            at, close + 1),
               budget, globs);
    }
}

static str_list_t names_in(arena_t *arena, const char *path)
{
    str_list_t names = {0};
    for (char *rest = arena_strdup(arena, path), *name; (name = strsep(&rest, "/"));)
        if (*name && !text_equal(name, "."))
            *LIST_PUSH(arena, &names) = name;
    return names;
}

static bool matches(arena_t *arena, const char *glob, const str_list_t *names)
{
    const char *slash = strchr(glob, '/');
    str_list_t parts = names_in(arena, slash && slash[1] ? glob : ARENA_CONCAT(arena, "**/", glob));
    /* After a mismatch, the last ** takes one name more. */
    size_t after_stars = 0, resume = 0;
    for (size_t part = 0, name = 0; part < parts.count;) {
        if (text_equal(parts.items[part], "**")) {
            after_stars = ++part;
            resume = name;
        } else if (name < names->count && fnmatch(parts.items[part], names->items[name], 0) == 0) {
            part++;
            name++;
        } else if (after_stars && resume < names->count) {
            part = after_stars;
            name = ++resume;
        } else {
            return false;
        }
    }
    return true;
}

bool path_globs_match(arena_t *arena, const char *patterns, const char *path)
{
    str_list_t globs = {0};
    expand(arena, arena_printf(arena, "{%.*s}", PATTERNS_SIZE_MAX, patterns),
           &(int){EXPANSION_COUNT_MAX}, &globs);
    str_list_t names = names_in(arena, path);
    bool is_matched = false;
    LIST_EACH (glob, &globs) {
        bool excludes = **glob == '!';
        if ((*glob)[excludes] && matches(arena, *glob + excludes, &names))
            is_matched = !excludes;
    }
    return is_matched;
}
