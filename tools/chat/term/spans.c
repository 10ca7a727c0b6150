#include "tools/chat/term/spans.h"

#include "proto/base/text.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>
#include <utf8proc.h>

void spans_look_ahead(ahead_t *ahead, const char *text, bool at_end)
{
    size_t size = strnlen(text, AHEAD_SIZE_MAX);
    const char *newline = memchr(text, '\n', size);
    ahead->is_final = at_end || newline || size == AHEAD_SIZE_MAX;
    size = newline ? (size_t)(newline - text) : size;
    memcpy(ahead->text, text, size);
    ahead->text[size] = '\0';
}

size_t spans_run(const char *text)
{
    return strspn(text, (char[]){*text, '\0'});
}

static bool is_word(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

/* Not in 2*3, snake_case, __init__ or a glob. Scripts with no spaces use ** in mid-line. */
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
    size_t run = spans_run(text);
    if (!may_open(text, run, before))
        return 0;
    for (const char *at = text + run; *at;) {
        size_t size = spans_run(at);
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

static void add_span(inline_state_t *state, char *span, size_t size)
{
    static const attrs_t emphases[] = {0, ATTR_ITALIC, ATTR_BOLD, ATTR_BOLD | ATTR_ITALIC};
    size_t run = spans_run(span);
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
    spans_look_ahead(&ahead, text, at_end);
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
    size = spans_run(ahead.text);
    line_printf(&state->line, state->attrs, "%.*s", (int)size, text);
    return size;
}

size_t spans_add_next(inline_state_t *state, const char *text, bool at_end)
{
    bool is_marked = state->has_spans && strchr("*_`\\", *text);
    size_t size = (is_marked ? add_marked : add_character)(state, text, at_end);
    if (size)
        state->before = text[size - 1];
    return size;
}

void spans_add(inline_state_t *state, const char *text)
{
    while (*text)
        text += spans_add_next(state, text, true);
}
