#include "tools/chat/term/excerpt.h"

#include "proto/base/text.h"
#include "tools/client/format.h"
#include "tools/client/review/glance.h"
#include "tools/cmdline/output.h"

#include <string.h>

#define INDENT "    "

enum { ERROR_ROW_COUNT = 4 }; /* for one line of a failure */

static str_list_t lines_of(arena_t *arena, const char *text)
{
    return format_lines(arena, text_replace(arena, text, "\r\n", "\n"));
}

/* Returns the last state of a line that redraws itself with carriage returns, as a progress bar
 * does. */
static const char *last_drawn(arena_t *arena, const char *line)
{
    size_t size = strlen(line);
    while (size && line[size - 1] == '\r')
        size--;
    const char *start = memrchr(line, '\r', size);
    start = start ? start + 1 : line;
    return arena_copy(arena, start, size - (size_t)(start - line));
}

/* False if it had to be cut, to fit in so many rows. */
static bool put_indented(page_t *page, attrs_t attrs, const char *text, size_t row_count)
{
    size_t columns = page->format->columns;
    line_t line = {.hang = strlen(INDENT)};
    line_add(&line, ATTR_PLAIN, *text ? INDENT : "");
    line_add(&line, attrs, text);
    bool fits = columns == SIZE_MAX || line.columns <= columns * row_count;
    if (!fits)
        line_cut(&line, page->format, columns * row_count);
    if (line.columns > columns)
        page_put_wrapped(page, &line);
    else
        page_put(page, &line);
    return fits;
}

void excerpt_count_rest(page_t *page, size_t count)
{
    if (count)
        put_indented(page, ATTR_DIM,
                     arena_printf(page->arena, "%s %zu more line%s", MARK_MORE(page->format), count,
                                  count == 1 ? "" : "s"),
                     1);
}

bool excerpt_output(page_t *page, const char *output, size_t tail_count, bool has_failed)
{
    str_list_t lines = lines_of(page->arena, output);
    LIST_EACH (line, &lines)
        *line = last_drawn(page->arena, *line);
    glance_t glance = glance_at(page->arena, &lines, tail_count, has_failed);
    bool is_whole = glance.count == lines.count;
    LIST_EACH (line, &glance) {
        excerpt_count_rest(page, line->skipped);
        is_whole &= put_indented(page, ATTR_DIM, line->text, has_failed ? ERROR_ROW_COUNT : 1);
    }
    return is_whole;
}

void excerpt_all(page_t *page, const char *output, bool is_diff)
{
    str_list_t lines = lines_of(page->arena, output);
    LIST_EACH (text, &lines) {
        line_t line = {0};
        line_add(&line, is_diff ? excerpt_attrs_of_diff(*text) : ATTR_PLAIN,
                 last_drawn(page->arena, *text));
        page_put(page, &line);
    }
}

attrs_t excerpt_attrs_of_diff(const char *line)
{
    static const attrs_t attrs[] = {[STYLE_GOOD] = ATTR_GREEN, [STYLE_BAD] = ATTR_RED};
    return text_starts(line, "@@") ? ATTR_DIM : attrs[style_of_diff(line)];
}

bool excerpt_diff(page_t *page, const char *diff, size_t count_max)
{
    const char *first_hunk = strstr(diff, "\n@@");
    str_list_t lines = lines_of(page->arena, first_hunk ? first_hunk + 1 : diff);
    size_t count = lines.count > count_max + 1 ? count_max : lines.count;
    bool is_whole = count == lines.count;
    for (size_t i = 0; i < count; i++)
        is_whole &= put_indented(page, excerpt_attrs_of_diff(lines.items[i]), lines.items[i], 1);
    excerpt_count_rest(page, lines.count - count);
    return is_whole;
}
