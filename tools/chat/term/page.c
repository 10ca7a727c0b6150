#include "tools/chat/term/page.h"

#include "proto/base/text.h"
#include "tools/client/format.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { TAB_COLUMNS = 4, CHARACTER_COLUMNS_MAX = 2 };

static void add_escaped(line_t *self, attrs_t attrs, const char *text)
{
    buf_puts(&self->text, text);
    self->columns += text_width(text);
    while (self->attrs.size < self->text.size)
        buf_putc(&self->attrs, (char)attrs);
}

void line_add(line_t *self, attrs_t attrs, const char *text)
{
    static const char spaces[TAB_COLUMNS + 1] = "    ";
    buf_t escaped = {0};
    text_escape(&escaped, text);
    for (char *at = escaped.data; at;) {
        size_t size = strcspn(at, "\t\n");
        char stop = at[size];
        at[size] = '\0';
        add_escaped(self, attrs, at);
        if (stop)
            add_escaped(self, attrs, stop == '\t' ? &spaces[self->columns % TAB_COLUMNS] : " ");
        at = stop ? at + size + 1 : NULL;
    }
    buf_free(&escaped);
}

void line_printf(line_t *self, attrs_t attrs, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = mem_vprintf(format, args);
    va_end(args);
    line_add(self, attrs, text);
    free(text);
}

void line_cut(line_t *self, const format_t *format, size_t columns)
{
    if (self->columns <= columns)
        return;
    const char *more = columns > text_width(MARK_MORE(format)) ? MARK_MORE(format) : "";
    size_t size = text_fit(self->text.data, columns - text_width(more));
    attrs_t attrs = (attrs_t)self->attrs.data[size];
    buf_truncate(&self->text, size);
    buf_truncate(&self->attrs, size);
    self->columns = text_width(self->text.data);
    add_escaped(self, attrs, more);
}

line_t line_copy(const line_t *self, size_t size_max)
{
    const char *text = buf_text(&self->text);
    size_t from = text_floor(text, self->text.size - MIN(self->text.size, size_max));
    line_t copy = {.columns = text_width(text + from), self->hang, self->wrapped};
    buf_puts(&copy.text, text + from);
    buf_add(&copy.attrs, buf_text(&self->attrs) + from, copy.text.size);
    return copy;
}

void line_free(line_t *self)
{
    buf_free(&self->text);
    buf_free(&self->attrs);
    *self = (line_t){0};
}

page_t page_new(const format_t *format)
{
    return (page_t){.format = format, .arena = arena_new()};
}

void page_clear(page_t *self)
{
    arena_clear(self->arena);
    *self = (page_t){self->format, self->arena, .needs_gap = self->needs_gap};
}

void page_free(page_t *self)
{
    arena_destroy(&self->arena);
}

static void switch_attrs(buf_t *out, attrs_t from, attrs_t to)
{
    static const char *const codes[] = {"1", "2", "3", "31", "32", "33", "36"};
    if (from)
        buf_puts(out, "\033[m");
    for (size_t i = 0; i < ARRAY_COUNT(codes); i++)
        if (to & 1U << i)
            buf_printf(out, "\033[%sm", codes[i]);
}

static size_t margin_of(const page_t *self, const line_t *line)
{
    return line->wrapped ? MIN(line->hang, self->format->columns / 2) : 0;
}

static void add_row(page_t *self, const line_t *line, size_t from, size_t to)
{
    const char *text = arena_copy(self->arena, buf_text(&line->text) + from, to - from);
    buf_t painted = {0};
    buf_printf(&painted, "%*s", (int)margin_of(self, line), "");
    size_t columns = painted.size + text_width(text);
    attrs_t attrs = ATTR_PLAIN;
    for (size_t at = from; at < to; at++) {
        attrs_t next = self->format->styled ? (attrs_t)line->attrs.data[at] : ATTR_PLAIN;
        if (next != attrs)
            switch_attrs(&painted, attrs, next);
        attrs = next;
        buf_putc(&painted, line->text.data[at]);
    }
    switch_attrs(&painted, attrs, ATTR_PLAIN);
    *LIST_PUSH(self->arena, &self->rows) = (row_t){buf_finish(&painted, self->arena), columns};
    self->needs_gap = to > from;
}

void page_put(page_t *self, line_t *line)
{
    if (line->text.size || !line->wrapped)
        add_row(self, line, 0, line->text.size);
    line_free(line);
}

void page_put_cut(page_t *self, line_t *line)
{
    line_cut(line, self->format, self->format->columns);
    page_put(self, line);
}

/* Where to end a row of which `fit` bytes fit: at a space, unless that would waste most of it, as
 * in a long path, or in a script that has no spaces. */
static size_t find_break(const char *text, size_t fit)
{
    const char *space = memrchr(text + fit / 3, ' ', fit + 1 - fit / 3);
    return space && space > text + strspn(text, " ") ? (size_t)(space - text) : fit;
}

void page_put_full_rows(page_t *self, line_t *line)
{
    if (margin_of(self, line) + line->columns <= self->format->columns)
        return;
    size_t at = 0;
    for (;; line->wrapped = true) {
        const char *text = line->text.data + at;
        size_t room = self->format->columns - margin_of(self, line);
        size_t fit = text_fit(text, MAX(room, CHARACTER_COLUMNS_MAX));
        if (!text[fit])
            break;
        size_t size = find_break(text, fit);
        add_row(self, line, at, at + size);
        at += size + (text[size] == ' ');
    }
    buf_consume(&line->text, at);
    buf_consume(&line->attrs, at);
    line->columns = text_width(buf_text(&line->text));
}

void page_put_wrapped(page_t *self, line_t *line)
{
    page_put_full_rows(self, line);
    page_put(self, line);
}

void page_say(page_t *self, attrs_t attrs, int indent, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = arena_vprintf(self->arena, format, args);
    va_end(args);
    str_list_t lines = format_lines(self->arena, text_escaped(self->arena, text));
    LIST_EACH (one, &lines) {
        line_t line = {.hang = (size_t)indent};
        line_printf(&line, ATTR_PLAIN, "%*s", **one ? indent : 0, "");
        line_add(&line, attrs, *one);
        page_put_wrapped(self, &line);
    }
}

void page_put_beside(page_t *self, size_t first, size_t column, const page_t *other)
{
    for (size_t i = 0; i < other->rows.count; i++) {
        if (first + i == self->rows.count)
            page_put(self, &(line_t){0});
        row_t *row = &self->rows.items[first + i];
        const row_t *right = &other->rows.items[i];
        size_t gap = right->columns ? column - MIN(column, row->columns) : 0;
        row->text = arena_printf(self->arena, "%s%*s%s", row->text, (int)gap, "", right->text);
        row->columns += gap + right->columns;
    }
    self->needs_gap = true;
}

void page_gap(page_t *self)
{
    if (self->needs_gap)
        page_put(self, &(line_t){0});
}

void page_drop(page_t *self, size_t first, size_t count)
{
    if (!count)
        return;
    self->rows.count -= count;
    row_t *gap = &self->rows.items[first];
    memmove(gap, gap + count, (self->rows.count - first) * sizeof *gap);
}
