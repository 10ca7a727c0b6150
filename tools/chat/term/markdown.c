#include "tools/chat/term/markdown.h"

#include "proto/base/text.h"
#include "tools/client/format.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>
#include <utf8proc.h>

enum {
    AHEAD_SIZE_MAX = 400, /* how far the end of a span is searched for */
    PREVIEW_SIZE_MAX = 2 * KIB,
    TABLE_SIZE_MAX = 16 * KIB, /* past which its lines are ordinary ones */
    HEADING_LEVEL_MAX = 6,
    FENCE_SIZE_MIN = 3,
    RULE_COLUMNS = 40,
};

#define DIGITS "0123456789"

/* Spans: `code`, *italics* and **bold**. A mark with no partner is only text. */

/* The rest of a line, as far as it has come and may be looked at. */
typedef struct {
    char text[AHEAD_SIZE_MAX + 1];
    bool is_final; /* more of the reply would not add to it */
} ahead_t;

static void look_ahead(ahead_t *ahead, const char *text, bool at_end)
{
    size_t size = strnlen(text, AHEAD_SIZE_MAX);
    const char *newline = memchr(text, '\n', size);
    ahead->is_final = at_end || newline || size == AHEAD_SIZE_MAX;
    size = newline ? (size_t)(newline - text) : size;
    memcpy(ahead->text, text, size);
    ahead->text[size] = '\0';
}

/* How many times the first byte is repeated at the start of the text. */
static size_t run_size(const char *text)
{
    return strspn(text, (char[]){*text, '\0'});
}

static bool is_word(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

/* A mark opens no span in 2*3, snake_case, __init__ or a glob. But ** may follow a letter that is
 * not ASCII, since some scripts have no spaces. */
static bool may_open(const char *text, size_t run, char before)
{
    if (*text == '`')
        return true;
    bool follows_gap = !before || strchr(" \t([\"'", before) || (run > 1 && before & 0x80);
    return follows_gap && run <= (*text == '*' ? 3 : 1) && !strchr(" \t/", text[run]);
}

/* The size of the span that starts here, with its marks, or 0 if none does. */
static size_t span_size(const char *text, char before)
{
    size_t run = run_size(text);
    if (!may_open(text, run, before))
        return 0;
    for (const char *at = text + run; *at;) {
        size_t size = run_size(at);
        bool may_close = *text == '`' || (!strchr(" \t", at[-1]) && !is_word(at[size]) &&
                                          (run > 1 || at[-1] != '/'));
        if (*at == *text && size == run && may_close)
            return (size_t)(at - text) + run;
        size_t code = *at == '`' && *text != '`' ? span_size(at, ' ') : 0;
        at += code ? code : size;
    }
    return 0;
}

static size_t add_character(inline_state_t *state, const char *text, bool at_end)
{
    size_t wanted = (size_t)MAX(utf8proc_utf8class[(unsigned char)*text], 1);
    char character[sizeof "\U0010FFFF"] = {*text};
    size_t size = 1;
    for (; size < wanted && (text[size] & 0xc0) == 0x80; size++)
        character[size] = text[size];
    if (!text[size] && !at_end && (size < wanted || *text == '\r'))
        return 0;
    if (!text_starts(text, "\r\n"))
        line_add(&state->line, state->attrs, character);
    return size;
}

static void spans_add(inline_state_t *state, const char *text);

static void add_span(inline_state_t *state, char *span, size_t size)
{
    static const attrs_t emphases[] = {0, ATTR_ITALIC, ATTR_BOLD, ATTR_BOLD | ATTR_ITALIC};
    size_t run = run_size(span);
    attrs_t outer = state->attrs;
    span[size - run] = '\0';
    if (*span == '`') {
        line_add(&state->line, outer | ATTR_CYAN, span + run);
        return;
    }
    state->before = '\0';
    state->attrs |= emphases[run];
    spans_add(state, span + run);
    state->attrs = outer;
}

/* A span is judged on all that can be seen of its line, since a later mark may change it. */
static size_t add_marked(inline_state_t *state, const char *text, bool at_end)
{
    ahead_t ahead;
    look_ahead(&ahead, text, at_end);
    if (!ahead.is_final)
        return 0;
    if (*text == '\\') {
        bool escapes = text[1] && strchr("*_`", text[1]);
        return escapes + add_character(state, text + escapes, true);
    }
    size_t size = span_size(ahead.text, state->before);
    if (size) {
        add_span(state, ahead.text, size);
        return size;
    }
    size = run_size(ahead.text);
    line_printf(&state->line, state->attrs, "%.*s", (int)size, text);
    return size;
}

/* Adds the span or the character with which the text starts, and gives its size. 0 if that depends
 * on what is yet to come, which `at_end` rules out. */
static size_t spans_add_next(inline_state_t *state, const char *text, bool at_end)
{
    bool is_marked = state->has_spans && strchr("*_`\\", *text);
    size_t size = (is_marked ? add_marked : add_character)(state, text, at_end);
    if (size)
        state->before = text[size - 1];
    return size;
}

static void spans_add(inline_state_t *state, const char *text)
{
    while (*text)
        text += spans_add_next(state, text, true);
}

/* Tables, in aligned columns whose cells wrap. */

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

/* Narrows the widest columns until the table fits. False if it cannot. */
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
        page_t cell = {&format, page->arena, .needs_gap = false};
        line_t line = line_of(page, cells->items[i], attrs);
        page_put_wrapped(&cell, &line);
        page_put_beside(page, first, start, &cell);
    }
}

/* `source` is lines that start with a bar. Those that make no table, or none that fits, are shown
 * as they are. */
static void put_table(page_t *page, const char *source)
{
    str_list_t lines = format_lines(page->arena, source);
    md_table_t self = {0};
    if (!read_grid(&self, page, &lines) || !fit(&self, page->format->columns)) {
        page_say(page, ATTR_PLAIN, 0, "%s", source);
        return;
    }
    str_list_t rules = {0};
    for (size_t i = 0; i < self.count; i++)
        *LIST_PUSH(page->arena, &rules) =
            text_replace(page->arena, arena_printf(page->arena, "%*s", (int)self.widths[i], ""),
                         " ", MARK(page->format, "─", "-"));
    LIST_EACH (cells, &self.rows) {
        put_cells(&self, page, cells, cells == self.rows.items ? ATTR_BOLD : ATTR_PLAIN);
        if (cells == self.rows.items)
            put_cells(&self, page, &rules, ATTR_DIM);
    }
}

/* Blocks. Each opener is given a line less its indent, and gives false if it is of another kind. */

typedef struct {
    const char *text;
    size_t run;  /* of its first byte */
    size_t used; /* how many bytes the opener has replaced */
} start_t;

typedef bool opener_fn(markdown_t *self, const format_t *format, start_t *start);

static bool open_code(markdown_t *self, const format_t *format, start_t *start)
{
    (void)format;
    const char *rest = start->text + start->run;
    bool opens = !self->fence && start->run >= FENCE_SIZE_MIN && strchr("`~", *start->text) &&
                 !strchr(rest, '`');
    bool closes = self->fence && *start->text == self->fence && start->run >= self->fence_size &&
                  text_is_blank(rest);
    if (!opens && !self->fence)
        return false;
    if (opens || closes) {
        self->fence = (char)(opens ? *start->text : '\0');
        self->fence_size = start->run;
    }
    self->block = BLOCK_VERBATIM;
    self->state.attrs = opens || closes ? ATTR_DIM : ATTR_CYAN;
    return true;
}

static bool open_heading(markdown_t *self, const format_t *format, start_t *start)
{
    if (*start->text != '#' || start->run > HEADING_LEVEL_MAX || start->text[start->run] != ' ')
        return false;
    self->state.attrs = ATTR_BOLD;
    start->used = format->styled ? start->run + 1 : 0;
    return true;
}

static bool open_rule(markdown_t *self, const format_t *format, start_t *start)
{
    if (!format->styled || start->run < FENCE_SIZE_MIN || !strchr("-*_", *start->text) ||
        !text_is_blank(start->text + start->run))
        return false;
    while (self->state.line.columns < MIN(RULE_COLUMNS, format->columns))
        line_add(&self->state.line, ATTR_DIM, MARK(format, "─", "-"));
    start->used = start->run;
    return true;
}

static bool open_item(markdown_t *self, const format_t *format, start_t *start)
{
    size_t digits = strspn(start->text, DIGITS);
    const char *mark = start->text + digits;
    if (!*mark || !strchr(digits ? ".)" : "-*+", *mark) || mark[1] != ' ')
        return false;
    start->used = digits + 2;
    if (!digits && format->styled)
        line_add(&self->state.line, ATTR_PLAIN, MARK(format, "• ", "- "));
    else
        line_printf(&self->state.line, ATTR_PLAIN, "%.*s", (int)start->used, start->text);
    return true;
}

static bool open_quote(markdown_t *self, const format_t *format, start_t *start)
{
    if (*start->text != '>' || !format->styled)
        return false;
    line_add(&self->state.line, ATTR_DIM, MARK(format, "│ ", "| "));
    self->state.attrs = ATTR_ITALIC;
    start->used = 1U + (start->text[1] == ' ');
    return true;
}

static bool open_table(markdown_t *self, const format_t *format, start_t *start)
{
    if (*start->text != '|' || format->columns == SIZE_MAX || self->table.size >= TABLE_SIZE_MAX)
        return false;
    self->block = BLOCK_TABLE;
    return true;
}

static void end_table(markdown_t *self, page_t *page)
{
    if (self->table.size)
        put_table(page, self->table.data);
    buf_free(&self->table);
}

/* Gives how many bytes it has used. The block stays BLOCK_NONE if it cannot tell yet. */
static size_t open_block(markdown_t *self, page_t *page, const char *text, bool at_end)
{
    static opener_fn *const openers[] = {open_code, open_heading, open_rule,
                                         open_item, open_quote,   open_table};
    ahead_t ahead;
    look_ahead(&ahead, text, at_end);
    size_t indent = strspn(ahead.text, " \t");
    start_t start = {.text = ahead.text + indent, .run = run_size(ahead.text + indent)};
    bool may_be_marks = !start.text[strspn(start.text, " \t\r#>-*+_.)" DIGITS)];
    if (!ahead.is_final && (may_be_marks || strchr("`~", *start.text)))
        return 0;
    line_free(&self->state.line);
    self->state = (inline_state_t){0};
    line_printf(&self->state.line, ATTR_PLAIN, "%.*s", (int)indent, text);
    self->block = BLOCK_PROSE;
    for (size_t i = 0; i < ARRAY_COUNT(openers) && !openers[i](self, page->format, &start); i++)
        continue;
    self->state.line.hang = self->state.line.columns;
    self->state.has_spans = self->block == BLOCK_PROSE && page->format->styled;
    if (self->block != BLOCK_TABLE)
        end_table(self, page);
    return indent + start.used;
}

static void end_line(markdown_t *self, page_t *page, bool must_fit)
{
    if (self->block == BLOCK_TABLE)
        buf_putc(&self->table, '\n');
    else if (self->block == BLOCK_VERBATIM && !must_fit)
        page_put(page, &self->state.line);
    else if (self->block)
        page_put_wrapped(page, &self->state.line);
    self->block = BLOCK_NONE;
}

static size_t add_next(markdown_t *self, page_t *page, const char *text, bool at_end)
{
    if (*text == '\n') {
        end_line(self, page, false);
        return 1;
    }
    if (self->block == BLOCK_TABLE) {
        buf_putc(&self->table, *text);
        return 1;
    }
    size_t size = spans_add_next(&self->state, text, at_end);
    if (size && self->block == BLOCK_PROSE)
        page_put_full_rows(page, &self->state.line);
    return size;
}

/* Adds what can be judged of the held text. */
static void advance(markdown_t *self, page_t *page, bool at_end)
{
    const char *start = buf_text(&self->held);
    const char *at = start;
    for (size_t size = 1; *at && size; at += size) {
        at += self->block ? 0 : open_block(self, page, at, at_end);
        size = self->block && *at ? add_next(self, page, at, at_end) : 0;
    }
    buf_consume(&self->held, (size_t)(at - start));
}

void markdown_feed(markdown_t *self, page_t *page, const char *text)
{
    buf_puts(&self->held, text);
    advance(self, page, false);
}

static void finish(markdown_t *self, page_t *page, bool must_fit)
{
    advance(self, page, true);
    end_line(self, page, must_fit);
    end_table(self, page);
    buf_free(&self->held);
    line_free(&self->state.line);
    *self = (markdown_t){0};
}

void markdown_preview(const markdown_t *self, page_t *page)
{
    markdown_t copy = *self;
    copy.held = copy.table = (buf_t){0};
    buf_puts(&copy.table, self->table.size <= TABLE_SIZE_MAX ? buf_text(&self->table) : "");
    buf_puts(&copy.held, buf_text(&self->held));
    copy.state.line = line_copy(&self->state.line, PREVIEW_SIZE_MAX);
    finish(&copy, page, true);
}

void markdown_end(markdown_t *self, page_t *page)
{
    finish(self, page, false);
}
