/* Rows of text in aligned columns, on stdout. Cells are escaped, and kept to one line. Only a
 * terminal's width ever cuts one or leaves one out. */
#pragma once

#include "proto/base/list.h"
#include "tools/cmdline/output.h"

enum { COLUMN_COUNT_MAX = 10 };

typedef struct {
    const char *heading; /* NULL after the last */
    bool right;          /* for figures */
    size_t width_max;    /* at a terminal; 0 for any */
    int spare;           /* a narrow terminal loses those above 0, the highest first */
} column_t;

typedef struct {
    str_list_t cells; /* none for a line that lies across the columns */
    style_t styles[COLUMN_COUNT_MAX];
    const char *line;
} table_row_t;

/* The first four are the caller's, and the rest start zeroed. */
typedef struct {
    arena_t *arena;
    const column_t *columns; /* optional */
    size_t indent;
    bool whole; /* at a terminal the last cell is wrapped, and not cut */
    LIST_OF(table_row_t) rows;
    size_t widths[COLUMN_COUNT_MAX];
    bool has_begun;
    bool is_left_out[COLUMN_COUNT_MAX];
} table_t;

/* A NULL cell shows as a dash. */
#define TABLE_ROW(self, ...)                                                                       \
    table_row(self, (const char *[]){__VA_ARGS__}, ARRAY_COUNT(((const char *[]){__VA_ARGS__})))
void table_row(table_t *self, const char *const *cells, size_t count);

/* Of a cell in the latest row. */
void table_style(table_t *self, size_t column, style_t style);

/* A line across the columns; and one in bold, after an empty line. */
void table_line(table_t *self, style_t style, const char *text);
void table_heading(table_t *self, const char *text);

/* Prints the rows and forgets them. Later rows get the same columns, widened where they must be, so
 * a long list can be printed as it comes. */
void table_print(table_t *self);

/* Writes the rows to a buffer, with no styles and nothing cut. */
void table_put_plain(table_t *self, buf_t *out);

/* Prints an escaped line, cut with "…" if it is wider than the terminal. */
void table_print_line(const char *line);
