/* The table of figures, in Markdown. A row has a scenario's figure at both of its sizes. */
#pragma once

#include <stdbool.h>

typedef enum { COLUMN_TENTH, COLUMN_FULL, COLUMN_COUNT } column_t;

/* How much more a figure may be at ten times the size. */
typedef enum { GROWTH_ANY, GROWTH_FLAT, GROWTH_LINEAR } growth_t;

typedef struct {
    const char *name; /* with its unit */
    double value;
    double at_most; /* 0 for no bound */
    double at_least;
    growth_t growth;
    double noise; /* allowed on top of the growth */
} figure_t;

#define FIGURE(text, ...) report_add((figure_t){.name = text, .value = __VA_ARGS__})

/* The value to about three digits, with no exponent. */
const char *report_number(double value);

void report_heading(void);

/* The figures that follow go in this column. */
void report_column(column_t column);
void report_add(figure_t figure);

/* Prints the rows so far, and forgets them. False if one has missed a bound. */
bool report_print(const char *scenario, bool judged);
