#include "tools/chat/term/editor.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "store/home/history.h"

#include <fcntl.h>
#include <histedit.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <utf8proc.h>

#define ROW_ABOVE "\036"
#define ROW_BELOW "\037"
#define EARLIER "\020"
#define LATER "\016"

enum {
    KEPT_DRAFT_COUNT_MAX = 1023, /* the characters that libedit keeps while it shows the history */
    DRAWN_COUNT_MAX = 4 * KIB,   /* the characters on each side of the cursor that are laid out */
    ROW_COUNT_MIN = 3,

    /* libedit needs over 30 bytes for each one of a text. So a large one is kept aside, and a
     * character for private use stands for it. */
    INLINE_SIZE_MAX = 128 * KIB,
    FIRST_STAND_IN = 0x100000,
};

struct editor {
    EditLine *line;
    History *history;
    int terminal; /* a hidden pseudo-terminal, since libedit needs one */
    FILE *nowhere;
    const char *feed;
    bool is_recalled; /* the text is an entry of the history */

    arena_t *arena;
    str_list_t large; /* by their stand-ins */

    bool is_searching;
    bool is_found;
    buf_t query;
    int found; /* the index of the history entry that is shown, from the latest */
};

static int next_fed(EditLine *line, wchar_t *key)
{
    editor_t *self = NULL;
    el_get(line, EL_CLIENTDATA, &self);
    *key = (unsigned char)*self->feed;
    self->feed += *key != 0;
    return *key != 0;
}

static void feed(editor_t *self, const char *keys)
{
    self->feed = keys;
    el_wgets(self->line, NULL);
}

editor_t *editor_new(err_t *err)
{
    static const char *const bindings[][2] = {
        {"^D", "ed-delete-next-char"}, {"^U", "vi-kill-line-prev"}, {"^W", "ed-delete-prev-word"},
        {ROW_ABOVE, "ed-prev-line"},   {ROW_BELOW, "ed-next-line"},
    };
    editor_t *self = mem_alloc(sizeof *self);
    self->terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    self->nowhere = self->terminal < 0 ? NULL : fopen("/dev/null", "r+e");
    if (!self->nowhere) {
        err_errno(err, "cannot open a pseudo-terminal for the line editor");
        file_close(&self->terminal);
        free(self);
        return NULL;
    }
    self->arena = arena_new();
    self->history = mem_check(history_init());
    history(self->history, &(HistEvent){0}, H_SETSIZE, HISTORY_COUNT_MAX);
    history(self->history, &(HistEvent){0}, H_SETUNIQUE, 1);
    self->line = mem_check(el_init_fd("troupe", self->nowhere, self->nowhere, self->nowhere,
                                      self->terminal, self->terminal, self->terminal));
    el_set(self->line, EL_EDITOR, "emacs");
    el_set(self->line, EL_HIST, history, self->history);
    el_set(self->line, EL_CLIENTDATA, self);
    el_wset(self->line, EL_GETCFN, next_fed);
    for (size_t i = 0; i < ARRAY_COUNT(bindings); i++)
        el_set(self->line, EL_BIND, bindings[i][0], bindings[i][1], NULL);
    editor_reset(self, "");
    return self;
}

void editor_destroy(editor_t **self_p)
{
    editor_t *self = *self_p;
    if (!self)
        return;
    el_end(self->line);
    history_end(self->history);
    fclose(self->nowhere);
    close(self->terminal);
    arena_destroy(&self->arena);
    buf_free(&self->query);
    free(self);
    *self_p = NULL;
}

static char *encode(arena_t *arena, const wchar_t *from, const wchar_t *to)
{
    buf_t text = {0};
    for (utf8proc_uint8_t bytes[4]; from < to; from++)
        buf_add(&text, bytes, (size_t)utf8proc_encode_char(*from, bytes));
    return buf_finish(&text, arena);
}

static const char *shrunk(editor_t *self, const char *text)
{
    if (strlen(text) <= INLINE_SIZE_MAX)
        return text;
    wchar_t stand_in = FIRST_STAND_IN + (wchar_t)self->large.count;
    *LIST_PUSH(self->arena, &self->large) = arena_strdup(self->arena, text);
    return encode(self->arena, &stand_in, &stand_in + 1);
}

/* NULL if the character is only itself. */
static const char *stood_for(const editor_t *self, wchar_t character)
{
    size_t index = (size_t)(character - FIRST_STAND_IN);
    return index < self->large.count ? self->large.items[index] : NULL;
}

void editor_insert(editor_t *self, const char *text)
{
    el_insertstr(self->line, shrunk(self, text));
}

void editor_erase(editor_t *self, const char *text_before)
{
    el_deletestr(self->line, (int)mbstowcs(NULL, text_before, 0));
}

/* Unbuffered, libedit returns after each key; and turning that on is how to start a line. */
static void replace(editor_t *self, const char *text)
{
    el_set(self->line, EL_UNBUFFERED, 0);
    el_set(self->line, EL_UNBUFFERED, 1);
    editor_insert(self, text);
    self->is_recalled = false;
}

void editor_reset(editor_t *self, const char *text)
{
    self->is_searching = false;
    replace(self, text);
}

void editor_remember(editor_t *self, const char *text)
{
    if (!text_is_blank(text))
        history(self->history, &(HistEvent){0}, H_ENTER, shrunk(self, text));
}

void editor_remember_text(editor_t *self)
{
    const LineInfoW *line = el_wline(self->line);
    arena_t *arena = arena_new();
    editor_remember(self, encode(arena, line->buffer, line->lastchar));
    arena_destroy(&arena);
}

bool editor_is_empty(editor_t *self)
{
    const LineInfoW *line = el_wline(self->line);
    return line->lastchar == line->buffer;
}

static const wchar_t *line_start(const LineInfoW *line)
{
    const wchar_t *at = line->cursor;
    while (at > line->buffer && at[-1] != '\n')
        at--;
    return at;
}

static const wchar_t *line_end(const LineInfoW *line)
{
    const wchar_t *newline = wmemchr(line->cursor, '\n', (size_t)(line->lastchar - line->cursor));
    return newline ? newline : line->lastchar;
}

char *editor_text(editor_t *self, arena_t *arena)
{
    const LineInfoW *line = el_wline(self->line);
    buf_t text = {0};
    const wchar_t *from = line->buffer;
    for (const wchar_t *at = from; at < line->lastchar; at++) {
        if (!stood_for(self, *at))
            continue;
        buf_puts(&text, encode(arena, from, at));
        buf_puts(&text, stood_for(self, *at));
        from = at + 1;
    }
    buf_puts(&text, encode(arena, from, line->lastchar));
    return buf_finish(&text, arena);
}

char *editor_text_before(editor_t *self, arena_t *arena)
{
    const LineInfoW *line = el_wline(self->line);
    return encode(arena, line_start(line), line->cursor);
}

/* Searching the history. libedit's own search would block until it is over. */

static void search_from(editor_t *self, int first)
{
    HistEvent entry;
    int index = 0;
    self->is_found = false;
    for (int step = H_FIRST; !self->is_found && history(self->history, &entry, step) == 0;
         step = H_NEXT)
        self->is_found = index++ >= first && strcasestr(entry.str, buf_text(&self->query));
    if (self->is_found) {
        self->found = index - 1;
        replace(self, entry.str);
    }
}

static bool press_in_search(editor_t *self, stroke_t stroke)
{
    buf_t *query = &self->query;
    if (stroke.kind == KEY_TEXT)
        buf_puts(query, stroke.text);
    else if (stroke.kind == KEY_BACKSPACE)
        buf_truncate(query, query->size ? text_floor(query->data, query->size - 1) : 0);
    else if (stroke.kind != KEY_SEARCH)
        return false;
    search_from(self, stroke.kind == KEY_SEARCH ? self->found + 1 : 0);
    return true;
}

const char *editor_query(const editor_t *self, bool *is_found)
{
    *is_found = self->is_found;
    return self->is_searching ? buf_text(&self->query) : NULL;
}

/* Keys. */

/* A long draft goes into the history, since libedit would give back only its start. */
static void recall_earlier(editor_t *self)
{
    const LineInfoW *line = el_wline(self->line);
    if (!self->is_recalled && line->lastchar - line->buffer > KEPT_DRAFT_COUNT_MAX) {
        editor_remember_text(self);
        replace(self, "");
        feed(self, EARLIER);
    }
    feed(self, EARLIER);
    self->is_recalled = true;
}

bool editor_press(editor_t *self, stroke_t stroke)
{
    const LineInfoW *line = el_wline(self->line);
    bool was_searching = self->is_searching;
    if (was_searching && press_in_search(self, stroke))
        return false;
    self->is_searching = false;
    switch (stroke.kind) {
    case KEY_SEARCH:
        editor_remember_text(self);
        buf_free(&self->query);
        self->is_searching = self->is_found = true;
        self->found = -1;
        break;
    case KEY_UP:
        /* From the end of a text that was just recalled, Up goes on to the one before. */
        if (line_start(line) == line->buffer ||
            (self->is_recalled && line->cursor == line->lastchar))
            recall_earlier(self);
        else
            feed(self, ROW_ABOVE);
        break;
    case KEY_DOWN:
        if (line_end(line) < line->lastchar)
            feed(self, ROW_BELOW);
        else if (self->is_recalled)
            feed(self, LATER);
        break;
    case KEY_HOME:
        el_cursor(self->line, (int)(line_start(line) - line->cursor));
        break;
    case KEY_END:
        el_cursor(self->line, (int)(line_end(line) - line->cursor));
        break;
    default:
        if (stroke.text && (stroke.kind == KEY_TEXT || stroke.kind == KEY_PASTE))
            editor_insert(self, stroke.text);
        else if (stroke.text)
            feed(self, stroke.text);
    }
    return was_searching;
}

/* Drawing. */

static void begin_row(page_t *page, line_t *row, size_t indent)
{
    page_put_cut(page, row);
    line_printf(row, ATTR_PLAIN, "%*s", (int)indent, "");
}

cursor_t editor_draw(editor_t *self, page_t *page, attrs_t attrs, const char *mark)
{
    const LineInfoW *line = el_wline(self->line);
    /* The start moves in whole steps, so that the rows do not shift with each key. */
    ptrdiff_t steps = MAX((line->cursor - line->buffer) / DRAWN_COUNT_MAX - 1, 0);
    const wchar_t *end = line->cursor + MIN(line->lastchar - line->cursor, DRAWN_COUNT_MAX);
    size_t first = page->rows.count;
    cursor_t cursor = {0};
    line_t row = {0};
    line_add(&row, attrs, mark);
    size_t indent = row.columns;
    for (const wchar_t *at = line->buffer + steps * DRAWN_COUNT_MAX; at <= end; at++) {
        line_t glyph = {0};
        if (at < end && stood_for(self, *at))
            line_printf(&glyph, ATTR_PLAIN, "[%zu KiB of text]",
                        strlen(stood_for(self, *at)) / KIB);
        else if (at < end && *at != '\n')
            line_add(&glyph, ATTR_PLAIN, encode(page->arena, at, at + 1));
        if (row.columns > indent && row.columns + glyph.columns > page->format->columns)
            begin_row(page, &row, indent);
        if (at == line->cursor)
            cursor = (cursor_t){page->rows.count, MIN(row.columns, page->format->columns)};
        line_add(&row, ATTR_PLAIN, buf_text(&glyph.text));
        line_free(&glyph);
        if (at < end && *at == '\n')
            begin_row(page, &row, indent);
    }
    page_put_cut(page, &row);

    /* It keeps a third of the screen's rows, with the cursor's among them. */
    size_t count = MAX(page->format->rows / 3, ROW_COUNT_MIN);
    size_t above = cursor.row + 1 - MIN(cursor.row + 1, first + count);
    page_drop(page, first, above);
    cursor.row -= above;
    page->rows.count = MIN(page->rows.count, first + count);
    return cursor;
}
