#include "tools/chat/markdown.h"

#include "proto/base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <utf8proc.h>

enum {
    AHEAD_SIZE_MAX = 400, /* how far it looks for the end of a span, or of a line's marks */
    PREVIEW_SIZE_MAX = 2 * KIB,
    HEADING_LEVEL_MAX = 6,
    FENCE_SIZE_MIN = 3,
    RULE_COLUMNS = 40,
};

#define DIGITS "0123456789"

/* The rest of a line, as far as it has come and may be looked at. */
typedef struct {
    char text[AHEAD_SIZE_MAX + 1];
    size_t size;
    bool is_final; /* more of the reply would not add to it */
} ahead_t;

/* Those of the functions below that return a size have used that many bytes; 0 if they need more.
 */

static void look_ahead(ahead_t *ahead, const char *text, bool at_end)
{
    size_t size = strnlen(text, AHEAD_SIZE_MAX);
    const char *newline = memchr(text, '\n', size);
    ahead->is_final = at_end || newline || size == AHEAD_SIZE_MAX;
    ahead->size = newline ? (size_t)(newline - text) : size;
    memcpy(ahead->text, text, ahead->size);
    ahead->text[ahead->size] = '\0';
}

static size_t run_size(const char *text)
{
    return strspn(text, (char[]){*text, '\0'});
}

/* Spans. */

static bool is_word(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

/* Not in 2*3, snake_case, __init__ or a glob. Scripts with no spaces use ** in mid-line. */
static bool may_open(const char *text, size_t run, char before)
{
    if (*text == '`')
        return true;
    bool follows_gap = !before || strchr(" \t([\"'*_", before) || (run > 1 && before & 0x80);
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
        bool may_close = *text == '`' || (!strchr(" \t/", at[-1]) && !is_word(at[size]));
        if (*at == *text && size == run && may_close)
            return (size_t)(at - text) + run;
        size_t code = *at == '`' && *text != '`' ? span_size(at, ' ') : 0;
        at += code ? code : size;
    }
    return 0;
}

static void add_bytes(markdown_t *self, look_t look, const char *text, size_t size)
{
    char piece[AHEAD_SIZE_MAX + 1];
    memcpy(piece, text, size);
    piece[size] = '\0';
    line_add(&self->line, look, piece);
}

static size_t add_character(markdown_t *self, look_t look, const char *text, bool at_end)
{
    size_t wanted = (size_t)MAX(utf8proc_utf8class[(unsigned char)*text], 1);
    size_t size = 1;
    while (size < wanted && (text[size] & 0xc0) == 0x80)
        size++;
    if (!text[size] && !at_end && (size < wanted || *text == '\r'))
        return 0;
    if (!text_starts(text, "\r\n"))
        add_bytes(self, look, text, size);
    return size;
}

static size_t add_inline(markdown_t *self, look_t look, const char *text, bool at_end);

static void add_span(markdown_t *self, look_t look, char *span, size_t size)
{
    static const look_t emphases[] = {0, LOOK_ITALIC, LOOK_BOLD, LOOK_BOLD | LOOK_ITALIC};
    size_t run = run_size(span);
    span[size - run] = '\0';
    if (*span == '`') {
        line_add(&self->line, look | LOOK_CYAN, span + run);
        return;
    }
    self->before = '\0';
    for (const char *at = span + run; *at;)
        at += add_inline(self, look | emphases[run], at, true);
}

/* A span is judged on all that can be seen of its line, since a later mark may change it. */
static size_t add_marked(markdown_t *self, look_t look, const char *text, bool at_end)
{
    ahead_t ahead;
    look_ahead(&ahead, text, at_end);
    if (!ahead.is_final)
        return 0;
    if (*text == '\\') {
        bool escapes = text[1] && strchr("*_`", text[1]);
        add_bytes(self, look, text + escapes, 1);
        return 1U + escapes;
    }
    size_t size = span_size(ahead.text, self->before);
    if (size)
        add_span(self, look, ahead.text, size);
    else
        add_bytes(self, look, text, size = run_size(ahead.text));
    return size;
}

static size_t add_inline(markdown_t *self, look_t look, const char *text, bool at_end)
{
    size_t size = strchr("*_`\\", *text) ? add_marked(self, look, text, at_end)
                                         : add_character(self, look, text, at_end);
    if (size)
        self->before = text[size - 1];
    return size;
}

/* Blocks. Each opener is given a line less its indent, and gives false if it is of another kind. */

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
    self->look = opens || closes ? LOOK_DIM : LOOK_CYAN;
    return true;
}

static bool open_heading(markdown_t *self, const format_t *format, start_t *start)
{
    if (*start->text != '#' || start->run > HEADING_LEVEL_MAX || start->text[start->run] != ' ')
        return false;
    self->look = LOOK_BOLD;
    start->used = format->styled ? start->run + 1 : 0;
    return true;
}

static bool open_rule(markdown_t *self, const format_t *format, start_t *start)
{
    if (!format->styled || start->run < FENCE_SIZE_MIN || !strchr("-*_", *start->text) ||
        !text_is_blank(start->text + start->run))
        return false;
    while (self->line.columns < MIN(RULE_COLUMNS, format->columns))
        line_add(&self->line, LOOK_DIM, MARK(format, "─", "-"));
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
        line_add(&self->line, LOOK_PLAIN, MARK(format, "• ", "- "));
    else
        add_bytes(self, LOOK_PLAIN, start->text, start->used);
    return true;
}

static bool open_quote(markdown_t *self, const format_t *format, start_t *start)
{
    if (*start->text != '>' || !format->styled)
        return false;
    line_add(&self->line, LOOK_DIM, MARK(format, "│ ", "| "));
    self->look = LOOK_ITALIC;
    start->used = 1U + (start->text[1] == ' ');
    return true;
}

static size_t open_block(markdown_t *self, const format_t *format, const char *text, bool at_end)
{
    static opener_fn *const openers[] = {open_code, open_heading, open_rule, open_item, open_quote};
    ahead_t ahead;
    look_ahead(&ahead, text, at_end);
    size_t indent = strspn(ahead.text, " \t");
    start_t start = {.text = ahead.text + indent, .run = run_size(ahead.text + indent)};
    bool may_be_marks = !start.text[strspn(start.text, " \t\r#>-*+_.)" DIGITS)];
    if (!ahead.is_final && (may_be_marks || strchr("`~", *start.text)))
        return 0;
    add_bytes(self, LOOK_PLAIN, text, indent);
    self->block = BLOCK_PROSE;
    self->look = LOOK_PLAIN;
    self->before = '\0';
    for (size_t i = 0; i < ARRAY_COUNT(openers) && !openers[i](self, format, &start); i++)
        continue;
    self->line.hang = self->line.columns;
    return indent + start.used;
}

/* Adds what can be judged of the held text. */
static void advance(markdown_t *self, page_t *page, bool at_end)
{
    const char *start = buf_text(&self->held);
    const char *at = start;
    for (size_t size = 1; *at && size; at += size) {
        if (!self->block)
            at += open_block(self, page->format, at, at_end);
        if (!self->block || !*at)
            break;
        if (*at == '\n') {
            (self->block == BLOCK_PROSE ? page_put_wrapped : page_put)(page, &self->line);
            self->block = BLOCK_NONE;
            size = 1;
            continue;
        }
        bool has_spans = self->block == BLOCK_PROSE && page->format->styled;
        size = (has_spans ? add_inline : add_character)(self, self->look, at, at_end);
        if (size && self->block == BLOCK_PROSE)
            page_put_full_rows(page, &self->line);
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
    if (self->block)
        (must_fit || self->block == BLOCK_PROSE ? page_put_wrapped : page_put)(page, &self->line);
    buf_free(&self->held);
    line_free(&self->line);
    *self = (markdown_t){0};
}

void markdown_preview(const markdown_t *self, page_t *page)
{
    markdown_t copy = *self;
    copy.held = (buf_t){0};
    buf_puts(&copy.held, buf_text(&self->held));
    copy.line = line_copy(&self->line, PREVIEW_SIZE_MAX);
    finish(&copy, page, true);
}

void markdown_end(markdown_t *self, page_t *page)
{
    finish(self, page, false);
}
