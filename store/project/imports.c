#include "store/project/imports.h"

#include "proto/base/text.h"

#define SPACE " \t\n"
#define OPENING "([*\"'"
#define CLOSING ")]*\"'.,;:!?"

typedef struct {
    char mark;
    size_t size; /* 0 for none */
    const char *rest;
} fence_t;

static size_t run_size(const char *at)
{
    return strspn(at, (char[]){*at, '\0'});
}

static const char *next_line(const char *at)
{
    at = strchrnul(at, '\n');
    return *at ? at + 1 : at;
}

static bool is_blank_line(const char *line)
{
    return strchr("\n", line[strspn(line, " \t")]);
}

/* The fence on a line, which may be in a list or a quotation. */
static fence_t fence_on(const char *line)
{
    const char *at = line + strspn(line, " \t>-+*.)0123456789");
    size_t size = *at == '`' || *at == '~' ? run_size(at) : 0;
    bool is_span = *at == '`' && at[size + strcspn(at + size, "`\n")] == '`';
    return size < 3 || is_span ? (fence_t){0} : (fence_t){*at, size, at + size};
}

static const char *after_block(const char *line, fence_t opening)
{
    while (*(line = next_line(line))) {
        fence_t fence = fence_on(line);
        if (fence.mark == opening.mark && fence.size >= opening.size && is_blank_line(fence.rest))
            return next_line(line);
    }
    return line;
}

/* Backticks that as many do not close within the paragraph are only text. */
static const char *after_span(const char *opening)
{
    size_t size = run_size(opening);
    for (const char *at = opening + size; *(at += strcspn(at, "`\n"));) {
        if (*at == '\n' && (is_blank_line(at + 1) || fence_on(at + 1).size))
            break;
        if (*at == '`' && run_size(at) == size)
            return at + size;
        at += *at == '`' ? run_size(at) : 1;
    }
    return opening + size;
}

/* Adds the name that starts here, and gives its end. A backslash keeps a space in it. */
static const char *take_name(arena_t *arena, const char *start, str_list_t *names)
{
    const char *end = start;
    while (!strchr(SPACE "`<", *end))
        end += text_starts(end, "\\ ") ? 2 : 1;
    char *name = arena_copy(arena, start, (size_t)(end - start));
    size_t size = strcspn(name, "#");
    while (size && strchr(CLOSING, name[size - 1]))
        size--;
    name[size] = '\0';
    if (size)
        str_list_add(names, text_replace(arena, name, "\\ ", " "), arena);
    return end;
}

str_list_t imports_scan(arena_t *arena, const char *text)
{
    str_list_t names = {0};
    bool starts_word = true;
    text = text_replace(arena, text, "\u00A0", " "); /* as pasted from a web page */
    for (const char *at = text; *at && names.count < IMPORT_COUNT_MAX;) {
        fence_t fence = at == text || at[-1] == '\n' ? fence_on(at) : (fence_t){0};
        if (fence.size) {
            at = after_block(at, fence);
        } else if (text_starts(at, "<!--")) {
            const char *end = strstr(at, "-->");
            at = end ? end : strchr(at, '\0');
        } else if (*at == '`') {
            at = after_span(at);
        } else if (*at == '@' && starts_word) {
            at = take_name(arena, at + 1, &names);
        } else {
            starts_word = strchr(SPACE, *at) || (starts_word && strchr(OPENING, *at));
            at += text_starts(at, "\\`") ? 2 : 1;
            continue;
        }
        starts_word = fence.size;
    }
    return names;
}
