#include "tools/chat/term/table.h"

#include "proto/base/text.h"
#include "tools/chat/term/spans.h"
#include "tools/client/format.h"

#include <string.h>
#include <sys/param.h>

enum { COLUMN_COUNT_MAX = 12, WIDTH_MIN = 8, GAP = 2 };

typedef struct {
    LIST_OF(str_list_t) rows; /* of cells; the first is the heading */
    size_t widths[COLUMN_COUNT_MAX];
    size_t count; /* of columns */
} md_table_t;

static str_list_t cells_of(arena_t *arena, const char *line)
{
    str_list_t cells = {0};
    for (const char *at = strchr(line, '|'); *at && !text_is_blank(at + 1);) {
        const char *start = ++at;
        while (*at && (*at != '|' || at[-1] == '\\'))
            at++;
        const char *cell = arena_copy(arena, start, (size_t)(at - start));
        *LIST_PUSH(arena, &cells) =
            text_replace(arena, text_line(arena, cell, SIZE_MAX / 2), "\\|", "|");
    }
    return cells;
}

static line_t line_of(const page_t *page, const char *cell, attrs_t attrs)
{
    inline_state_t state = {.attrs = attrs, .has_spans = page->format->styled};
    spans_add(&state, cell);
    return state.line;
}

static bool read_grid(md_table_t *self, const page_t *page, const str_list_t *lines)
{
    if (lines->count < 2 || lines->items[1][strspn(lines->items[1], "|:- \t\r")])
        return false;
    LIST_EACH (line, lines) {
        str_list_t cells = cells_of(page->arena, *line);
        if (cells.count > COLUMN_COUNT_MAX)
            return false;
        if (line == lines->items + 1)
            continue;
        *LIST_PUSH(page->arena, &self->rows) = cells;
        self->count = MAX(self->count, cells.count);
        for (size_t i = 0; i < cells.count; i++) {
            line_t cell = line_of(page, cells.items[i], ATTR_PLAIN);
            self->widths[i] = MAX(self->widths[i], cell.columns);
            line_free(&cell);
        }
    }
    return true;
}

/* The widest columns give way. */
static bool fit(md_table_t *self, size_t columns)
{
    for (size_t cap = columns; cap >= WIDTH_MIN; cap--) {
        size_t total = 0;
        for (size_t i = 0; i < self->count; i++) {
            self->widths[i] = MIN(self->widths[i], cap);
            total += self->widths[i] + (i ? GAP : 0);
        }
        if (total <= columns)
            return true;
    }
    return false;
}

static void put_cells(const md_table_t *self, page_t *page, const str_list_t *cells, attrs_t attrs)
{
    size_t first = page->rows.count;
    size_t start = 0;
    for (size_t i = 0; i < cells->count; start += self->widths[i++] + GAP) {
        format_t format = *page->format;
        format.columns = self->widths[i];
        page_t cell = {&format, page->arena, .gapless = false};
        line_t line = line_of(page, cells->items[i], attrs);
        page_put_wrapped(&cell, &line);
        page_put_beside(page, first, start, &cell);
    }
}

static str_list_t rules_of(const md_table_t *self, const page_t *page)
{
    str_list_t rules = {0};
    for (size_t i = 0; i < self->count; i++)
        *LIST_PUSH(page->arena, &rules) =
            text_replace(page->arena, arena_printf(page->arena, "%*s", (int)self->widths[i], ""),
                         " ", MARK(page->format, "─", "-"));
    return rules;
}

void table_put(page_t *page, const char *source)
{
    str_list_t lines = format_lines(page->arena, source);
    md_table_t self = {0};
    if (!read_grid(&self, page, &lines) || !fit(&self, page->format->columns)) {
        page_say(page, ATTR_PLAIN, 0, "%s", source);
        return;
    }
    str_list_t rules = rules_of(&self, page);
    LIST_EACH (cells, &self.rows) {
        put_cells(&self, page, cells, cells == self.rows.items ? ATTR_BOLD : ATTR_PLAIN);
        if (cells == self.rows.items)
            put_cells(&self, page, &rules, ATTR_DIM);
    }
}
