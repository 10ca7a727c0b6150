#include "tools/cli/table.h"

#include "proto/base/text.h"
#include "tools/cli/output.h"

#include <assert.h>
#include <string.h>
#include <sys/param.h>
#include <utf8proc.h>

enum { COLUMN_COUNT_MAX = 10, GAP = 2 };

/* How many bytes of the text fit in `columns_max`, and how many columns they fill. */
static size_t fit(const char *text, size_t columns_max, size_t *columns)
{
    size_t size = 0;
    for (*columns = 0; text[size];) {
        int32_t point = 0;
        utf8proc_ssize_t used = utf8proc_iterate((const utf8proc_uint8_t *)text + size, -1, &point);
        size_t width = (size_t)utf8proc_charwidth(point);
        if (used <= 0 || *columns + width > columns_max)
            break;
        *columns += width;
        size += (size_t)used;
    }
    return size;
}

static size_t width_of(const char *text)
{
    size_t columns = 0;
    fit(text, SIZE_MAX, &columns);
    return columns;
}

void table_print_line(const char *line)
{
    size_t columns_max = out_columns();
    size_t columns = 0;
    bool is_cut = line[fit(line, columns_max, &columns)];
    buf_add(out_buffer(), line, is_cut ? fit(line, columns_max - 1, &columns) : strlen(line));
    buf_puts(out_buffer(), is_cut ? "…\n" : "\n");
}

void table_row(table_t *self, const char *const *cells, size_t count)
{
    assert(count <= COLUMN_COUNT_MAX);
    str_list_t *row = LIST_PUSH(self->arena, &self->rows);
    for (size_t i = 0; i < count; i++) {
        char *cell = text_escaped(self->arena, cells[i] ? cells[i] : "-");
        for (char *at = cell; (at = strpbrk(at, "\n\t"));)
            *at = ' ';
        *LIST_PUSH(self->arena, row) = cell;
    }
}

void table_print(const table_t *self)
{
    size_t widths[COLUMN_COUNT_MAX] = {0};
    LIST_EACH (row, &self->rows)
        for (size_t i = 0; i < row->count; i++)
            widths[i] = MAX(widths[i], width_of(row->items[i]));
    LIST_EACH (row, &self->rows) {
        buf_t line = {0};
        size_t owed = (size_t)self->indent; /* spaces, which no line ends in */
        for (size_t i = 0; i < row->count; i++) {
            if (*row->items[i]) {
                buf_printf(&line, "%*s%s", (int)owed, "", row->items[i]);
                owed = 0;
            }
            owed += widths[i] - width_of(row->items[i]) + GAP;
        }
        if (self->whole)
            buf_printf(out_buffer(), "%s\n", buf_text(&line));
        else
            table_print_line(buf_text(&line));
        buf_free(&line);
    }
}
