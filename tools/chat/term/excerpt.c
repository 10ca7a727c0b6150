#include "tools/chat/term/excerpt.h"

#include "proto/base/text.h"
#include "tools/client/format.h"
#include "tools/cmdline/output.h"

#include <string.h>

#define INDENT "    "

static str_list_t lines_of(arena_t *arena, const char *text)
{
    return format_lines(arena, text_replace(arena, text, "\r\n", "\n"));
}

/* Of a progress bar, which draws itself over and over, its last state. */
static const char *last_drawn(arena_t *arena, const char *line)
{
    size_t size = strlen(line);
    while (size && line[size - 1] == '\r')
        size--;
    const char *start = memrchr(line, '\r', size);
    start = start ? start + 1 : line;
    return arena_copy(arena, start, size - (size_t)(start - line));
}

static void put_indented(page_t *page, attrs_t attrs, const char *text)
{
    line_t line = {0};
    line_add(&line, ATTR_PLAIN, *text ? INDENT : "");
    line_add(&line, attrs, text);
    page_put_cut(page, &line);
}

void excerpt_count_rest(page_t *page, size_t count)
{
    if (count)
        put_indented(page, ATTR_DIM,
                     arena_printf(page->arena, "%s %zu more line%s", MARK_MORE(page->format), count,
                                  count == 1 ? "" : "s"));
}

void excerpt_tail(page_t *page, const char *output, size_t count_max)
{
    str_list_t lines = lines_of(page->arena, output);
    size_t skipped = lines.count > count_max + 1 ? lines.count - count_max : 0;
    excerpt_count_rest(page, skipped);
    for (size_t i = skipped; i < lines.count; i++)
        put_indented(page, ATTR_DIM, last_drawn(page->arena, lines.items[i]));
}

void excerpt_all(page_t *page, const char *output)
{
    str_list_t lines = lines_of(page->arena, output);
    LIST_EACH (text, &lines) {
        line_t line = {0};
        line_add(&line, ATTR_PLAIN, last_drawn(page->arena, *text));
        page_put(page, &line);
    }
}

attrs_t excerpt_attrs_of_diff(const char *line)
{
    static const attrs_t attrs[] = {[STYLE_GOOD] = ATTR_GREEN, [STYLE_BAD] = ATTR_RED};
    return text_starts(line, "@@") ? ATTR_DIM : attrs[style_of_diff(line)];
}

void excerpt_diff(page_t *page, const char *diff, size_t count_max)
{
    const char *first_hunk = strstr(diff, "\n@@");
    str_list_t lines = lines_of(page->arena, first_hunk ? first_hunk + 1 : diff);
    size_t count = lines.count > count_max + 1 ? count_max : lines.count;
    for (size_t i = 0; i < count; i++)
        put_indented(page, excerpt_attrs_of_diff(lines.items[i]), lines.items[i]);
    excerpt_count_rest(page, lines.count - count);
}
