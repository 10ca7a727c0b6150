#include "tools/cmdline/table.h"

#include "proto/base/text.h"

#include <assert.h>
#include <string.h>
#include <sys/param.h>

/* The last column is a text, which is of little use in less. */
enum { GAP = 2, LAST_WIDTH_MIN = 24 };

static const char *one_line(arena_t *arena, const char *text)
{
    char *line = text_escaped(arena, text);
    for (char *at = line; (at = strpbrk(at, "\n\t"));)
        *at = ' ';
    return line;
}

static const char *cut(arena_t *arena, const char *text, size_t width)
{
    if (!text[text_fit(text, width)])
        return text;
    return width ? arena_printf(arena, "%.*s…", (int)text_fit(text, width - 1), text) : "";
}

void table_print_line(const char *line)
{
    arena_t *arena = arena_new();
    buf_printf(out_buffer(), "%s\n", cut(arena, line, out_columns()));
    arena_destroy(&arena);
}

void table_row(table_t *self, const char *const *cells, size_t count)
{
    assert(count <= COLUMN_COUNT_MAX);
    table_row_t *row = LIST_PUSH(self->arena, &self->rows);
    for (size_t i = 0; i < count; i++)
        *LIST_PUSH(self->arena, &row->cells) = one_line(self->arena, cells[i] ? cells[i] : "-");
}

void table_style(table_t *self, size_t column, style_t style)
{
    self->rows.items[self->rows.count - 1].styles[column] = style;
}

void table_line(table_t *self, style_t style, const char *text)
{
    *LIST_PUSH(self->arena, &self->rows) =
        (table_row_t){.styles = {style}, .line = one_line(self->arena, text)};
}

void table_heading(table_t *self, const char *text)
{
    table_line(self, STYLE_PLAIN, "");
    table_line(self, STYLE_BOLD, text);
}

/* Laying out. `screen` is the terminal's width, or SIZE_MAX. */

static column_t column_at(const table_t *self, size_t index)
{
    return self->columns ? self->columns[index] : (column_t){0};
}

static void widen(table_t *self, const table_row_t *row, size_t screen)
{
    for (size_t i = 0; i < row->cells.count; i++) {
        size_t width_max = screen == SIZE_MAX ? 0 : column_at(self, i).width_max;
        size_t width = text_width(row->cells.items[i]);
        self->widths[i] = MAX(self->widths[i], width_max ? MIN(width, width_max) : width);
    }
}

static void leave_out_spares(table_t *self, size_t count, size_t screen)
{
    for (;;) {
        size_t needed = self->indent + MIN(self->widths[count - 1], LAST_WIDTH_MIN);
        size_t spare = count - 1;
        for (size_t i = 0; i < count - 1; i++) {
            needed += self->is_left_out[i] ? 0 : self->widths[i] + GAP;
            if (!self->is_left_out[i] && self->columns[i].spare > self->columns[spare].spare)
                spare = i;
        }
        if (needed <= screen || spare == count - 1)
            return;
        self->is_left_out[spare] = true;
    }
}

/* Printing. */

static void put_spaces(size_t count)
{
    buf_printf(out_buffer(), "%*s", (int)count, "");
}

/* Only at spaces, so that a path or a key can still be copied. */
static void put_wrapped(arena_t *arena, style_t style, const char *text, size_t left, size_t screen)
{
    while (left + LAST_WIDTH_MIN / 2 <= screen) {
        size_t size = text_fit(text, screen - left);
        if (!text[size])
            break;
        size_t margin = strspn(text, " ");
        const char *space = size > margin ? memrchr(text + margin, ' ', size + 1 - margin) : NULL;
        if (!space && !(space = strchr(text + MAX(size, margin), ' ')))
            break;
        out_styled(style, arena_copy(arena, text, (size_t)(space - text)));
        buf_putc(out_buffer(), '\n');
        put_spaces(left);
        text = space + 1;
    }
    out_styled(style, text);
}

static void print_cells(const table_t *self, const table_row_t *row, size_t screen)
{
    size_t filled = 0; /* spaces are put only before a cell, so no line ends in them */
    size_t left = self->indent;
    for (size_t i = 0; i < row->cells.count; i++) {
        if (self->is_left_out[i])
            continue;
        const char *cell = cut(self->arena, row->cells.items[i], self->widths[i]);
        size_t start = left + (column_at(self, i).right ? self->widths[i] - text_width(cell) : 0);
        left += self->widths[i] + GAP;
        if (!self->whole)
            cell = cut(self->arena, cell, screen - MIN(start, screen));
        if (!*cell)
            continue;
        put_spaces(start - filled);
        filled = start + text_width(cell);
        if (self->whole && i + 1 == row->cells.count)
            put_wrapped(self->arena, row->styles[i], cell, start, screen);
        else
            out_styled(row->styles[i], cell);
    }
}

static void print_row(const table_t *self, const table_row_t *row, size_t screen)
{
    if (row->line)
        out_styled(row->styles[0], self->whole ? row->line : cut(self->arena, row->line, screen));
    else
        print_cells(self, row, screen);
    buf_putc(out_buffer(), '\n');
}

static void begin(table_t *self, size_t screen)
{
    table_row_t row = {0};
    for (const column_t *column = self->columns; column->heading; column++) {
        row.styles[row.cells.count] = STYLE_DIM;
        *LIST_PUSH(self->arena, &row.cells) = column->heading;
    }
    widen(self, &row, screen);
    leave_out_spares(self, row.cells.count, screen);
    print_row(self, &row, screen);
    self->has_begun = true;
}

void table_print(table_t *self)
{
    size_t screen = out_columns();
    LIST_EACH (row, &self->rows)
        widen(self, row, screen);
    if (self->columns && self->rows.count && !self->has_begun)
        begin(self, screen);
    LIST_EACH (row, &self->rows)
        print_row(self, row, screen);
    memset(&self->rows, 0, sizeof self->rows);
}

void table_put_plain(table_t *self, buf_t *out)
{
    LIST_EACH (row, &self->rows)
        widen(self, row, SIZE_MAX);
    LIST_EACH (row, &self->rows) {
        for (size_t i = 0; i + 1 < row->cells.count; i++)
            buf_printf(out, "%s%*s", row->cells.items[i],
                       (int)(self->widths[i] - text_width(row->cells.items[i]) + GAP), "");
        buf_printf(out, "%s\n", row->line ? row->line : row->cells.items[row->cells.count - 1]);
    }
}
