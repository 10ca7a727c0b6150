/* Text laid out for the terminal: a line is put together from pieces, and becomes rows of a page.
 * All that is shown goes through line_add, which escapes it, so the only sequences in a row are
 * those of its attributes. */
#pragma once

#include "proto/base/buf.h"
#include "proto/base/list.h"

/* Text attributes, as a bit set. */
typedef unsigned char attrs_t;
enum {
    ATTR_PLAIN = 0,
    ATTR_BOLD = 1 << 0,
    ATTR_DIM = 1 << 1,
    ATTR_ITALIC = 1 << 2,
    ATTR_RED = 1 << 3,
    ATTR_GREEN = 1 << 4,
    ATTR_YELLOW = 1 << 5,
    ATTR_CYAN = 1 << 6,
};

/* What a terminal can show. */
typedef struct {
    size_t columns; /* for a row; SIZE_MAX if rows have no end */
    size_t rows;
    bool styled;
    bool unicode;
} format_t;

/* A zeroed one is empty. */
typedef struct {
    buf_t text;
    buf_t attrs; /* one for each byte */
    size_t columns;
    size_t hang;  /* the indent of its rows after the first */
    bool wrapped; /* its first row has gone to a page */
} line_t;

typedef struct {
    const char *text;
    size_t columns;
} row_t;

typedef struct {
    const format_t *format;
    arena_t *arena;
    LIST_OF(row_t) rows;
    bool needs_gap; /* it has had a row, and the last was not blank */
} page_t;

void line_add(line_t *self, attrs_t attrs, const char *text);
PRINTF_LIKE(3) void line_printf(line_t *self, attrs_t attrs, const char *format, ...);

/* Keeps what fits in so many columns, with a mark in place of the rest. */
void line_cut(line_t *self, const format_t *format, size_t columns);

/* A copy, which has only the end of a line that is longer than `size_max`. */
line_t line_copy(const line_t *self, size_t size_max);

void line_free(line_t *self);

page_t page_new(const format_t *format);
void page_clear(page_t *self);
void page_free(page_t *self);

/* Each takes all of a line, and leaves it empty. page_put makes one row, which the terminal wraps
 * if it must, so that it can be copied. page_put_cut cuts that row to fit. page_put_wrapped breaks
 * the line between words. */
void page_put(page_t *self, line_t *line);
void page_put_cut(page_t *self, line_t *line);
void page_put_wrapped(page_t *self, line_t *line);

/* Takes only the rows that more text could not change. */
void page_put_full_rows(page_t *self, line_t *line);

/* Each line of the text, indented and wrapped. */
PRINTF_LIKE(4) void page_say(page_t *self, attrs_t attrs, int indent, const char *format, ...);

/* Sets another page's rows to the right of those from `first` on, from this column. */
void page_put_beside(page_t *self, size_t first, size_t column, const page_t *other);

/* A blank row, unless there is one already. */
void page_gap(page_t *self);

void page_drop(page_t *self, size_t first, size_t count);

/* A symbol, or what stands for it where there is only ASCII. */
#define MARK(format, symbol, ascii) ((format)->unicode ? (symbol) : (ascii))
#define MARK_MORE(format) MARK(format, "…", "...")
#define MARK_BETWEEN(format) MARK(format, " · ", " | ")
