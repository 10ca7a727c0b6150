/* Rows of text in aligned columns, on stdout. Cells are escaped, and kept to one line. */
#pragma once

#include "proto/base/list.h"

typedef struct {
    arena_t *arena;
    int indent;
    bool whole; /* lines are not cut to the terminal's width */
    LIST_OF(str_list_t) rows;
} table_t;

/* A NULL cell shows as a dash. */
#define TABLE_ROW(self, ...)                                                                       \
    table_row(self, (const char *[]){__VA_ARGS__}, ARRAY_COUNT(((const char *[]){__VA_ARGS__})))
void table_row(table_t *self, const char *const *cells, size_t count);

void table_print(const table_t *self);

/* Prints an escaped line, cut with "…" if it is wider than the terminal. */
void table_print_line(const char *line);
