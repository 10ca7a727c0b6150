#include "tools/chat/term/markdown.h"

#include "proto/base/text.h"
#include "tools/chat/term/table.h"

#include <stdint.h>
#include <string.h>
#include <sys/param.h>

enum {
    PREVIEW_SIZE_MAX = 2 * KIB,
    TABLE_SIZE_MAX = 16 * KIB, /* past which its lines are ordinary ones */
    HEADING_LEVEL_MAX = 6,
    FENCE_SIZE_MIN = 3,
    RULE_COLUMNS = 40,
};

#define DIGITS "0123456789"

/* Each opener is given a line less its indent, and gives false if it is of another kind. */

typedef struct {
    const char *text;
    size_t run;  /* of its first byte */
    size_t used; /* by the opener, in place of which it has put something else */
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
        table_put(page, self->table.data);
    buf_free(&self->table);
}

/* Gives how many bytes it has used. The block stays BLOCK_NONE if it cannot tell yet. */
static size_t open_block(markdown_t *self, page_t *page, const char *text, bool at_end)
{
    static opener_fn *const openers[] = {open_code, open_heading, open_rule,
                                         open_item, open_quote,   open_table};
    ahead_t ahead;
    spans_look_ahead(&ahead, text, at_end);
    size_t indent = strspn(ahead.text, " \t");
    start_t start = {.text = ahead.text + indent, .run = spans_run(ahead.text + indent)};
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
    else if (self->block)
        (must_fit || self->block == BLOCK_PROSE ? page_put_wrapped : page_put)(page,
                                                                               &self->state.line);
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
