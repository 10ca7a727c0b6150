#include "store/project/imports.h"

#include "proto/base/text.h"
#include "store/project/markdown.h"

#define SPACE " \t\n"
#define OPENING "([*\"'"
#define MARGIN " \t>-+*.)0123456789" /* a fence may be in a list or a quotation */
#define CLOSING ")]*\"'.,;:!?"

/* Backticks are only text unless as many follow within the paragraph. */
static const char *after_span(const char *opening)
{
    size_t size = markdown_run_size(opening);
    for (const char *at = opening + size; *(at += strcspn(at, "`\n"));) {
        if (*at == '\n' && (markdown_is_blank(at + 1) || markdown_fence(at + 1, MARGIN).size))
            break;
        if (*at == '`' && markdown_run_size(at) == size)
            return at + size;
        at += *at == '`' ? markdown_run_size(at) : 1;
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
        code_fence_t fence =
            at == text || at[-1] == '\n' ? markdown_fence(at, MARGIN) : (code_fence_t){0};
        if (fence.size) {
            at = markdown_next_line(markdown_closing_line(fence, MARGIN));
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
