#include "tests/bench/report.h"

#include "proto/base/text.h"
#include "tests/bench/rig.h"

typedef struct {
    figure_t cells[COLUMN_COUNT]; /* one with no name was not measured */
} line_t;

static const struct {
    const char *name;
    double factor;
} growths[] = {[GROWTH_FLAT] = {"flat", 1.5}, [GROWTH_LINEAR] = {"linear", 15}};

static LIST_OF(line_t) lines;
static column_t current;

void report_heading(void)
{
    puts("| Scenario | Figure | At a tenth | At full size | Bound |\n|---|---|--:|--:|---|");
}

void report_column(column_t column)
{
    current = column;
}

static line_t *line_named(const char *name)
{
    LIST_EACH (line, &lines)
        if (text_equal(line->cells[COLUMN_TENTH].name, name))
            return line;
    return LIST_PUSH(rig.arena, &lines);
}

void report_add(figure_t figure)
{
    line_named(figure.name)->cells[current] = figure;
}

const char *report_number(double value)
{
    double size = value < 0 ? -value : value;
    int decimals = size >= 100 || value == (double)(int64_t)value ? 0 : size >= 10 ? 1 : 2;
    return arena_printf(rig.arena, "%.*f", decimals, value);
}

static const char *cell(const figure_t *figure)
{
    return figure->name ? report_number(figure->value) : "";
}

static bool is_within(const figure_t *figure)
{
    return (figure->at_most == 0 || figure->value <= figure->at_most) &&
           (figure->at_least == 0 || figure->value >= figure->at_least);
}

static bool is_met(const figure_t *tenth, const figure_t *full)
{
    return is_within(tenth) && is_within(full) &&
           (!full->growth ||
            full->value <= growths[full->growth].factor * tenth->value + full->noise);
}

static const char *bounds(const figure_t *figure)
{
    arena_t *arena = rig.arena;
    str_list_t parts = {0};
    if (figure->at_most != 0)
        *LIST_PUSH(arena, &parts) =
            arena_printf(arena, "at most %s", report_number(figure->at_most));
    if (figure->at_least != 0)
        *LIST_PUSH(arena, &parts) =
            arena_printf(arena, "at least %s", report_number(figure->at_least));
    if (figure->growth)
        *LIST_PUSH(arena, &parts) = growths[figure->growth].name;
    return str_list_join(&parts, ", ", arena);
}

bool report_print(const char *scenario, bool judged)
{
    bool all_met = true;
    LIST_EACH (line, &lines) {
        const figure_t *tenth = &line->cells[COLUMN_TENTH], *full = &line->cells[COLUMN_FULL];
        const figure_t *latest = full->name ? full : tenth;
        bool met = !judged || is_met(tenth, full);
        printf("| %s | %s | %s | %s | %s%s |\n", line == lines.items ? scenario : "", latest->name,
               cell(tenth), cell(full), bounds(latest), met ? "" : ": **MISSED**");
        all_met &= met;
    }
    fflush(stdout);
    lines.count = 0;
    return all_met;
}
