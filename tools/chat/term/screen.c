#include "tools/chat/term/screen.h"

#include "proto/base/text.h"
#include "tools/cmdline/output.h"

#include <string.h>
#include <sys/param.h>

/* In two parts, since an erasure from the top left corner makes tmux save the screen. */
#define ERASE_FROM_THIS_ROW "\r\033[K\033[C\033[J\r"
#define ERASE_ALL "\033[H\033[2J"

void screen_open(screen_t *self)
{
    self->kind = terminal_find(&self->format);
    self->past = page_new(&self->format);
    self->drawn = page_new(&self->format);
}

void screen_close(screen_t *self)
{
    page_free(&self->past);
    page_free(&self->drawn);
}

page_t screen_begin(screen_t *self)
{
    terminal_measure(&self->format);
    page_t live = page_new(&self->format);
    live.needs_gap = self->past.needs_gap;
    return live;
}

/* A drawing writes the scrollback's new rows and then the live rows. `index` counts through
 * both. */
static const char *row_at(const screen_t *self, const page_t *live, size_t index)
{
    size_t past = self->past.rows.count;
    return index < past ? self->past.rows.items[index].text : live->rows.items[index - past].text;
}

static void move(buf_t *out, size_t count, char direction)
{
    if (count)
        buf_printf(out, "\033[%zu%c", count, direction);
}

/* How far the cursor is below the top of the live rows, which a narrower terminal has wrapped. */
static size_t cursor_depth(const screen_t *self)
{
    if (!terminal_reflows())
        return self->cursor.row;
    size_t width = self->format.columns + 1;
    size_t depth = 0;
    for (size_t i = 0; i < self->cursor.row; i++)
        depth += MAX(howmany(self->drawn.rows.items[i].columns, width), 1);
    /* At the end of its text, the cursor stays in the row of the last character. */
    size_t column = self->cursor.column;
    bool trails = column && column >= self->drawn.rows.items[self->cursor.row].columns;
    return depth + (column - trails) / width;
}

static void draw_ansi(const screen_t *self, const page_t *live, cursor_t cursor, buf_t *out)
{
    size_t count = self->past.rows.count + live->rows.count;
    bool resized = self->format.columns != self->drawn_format.columns ||
                   self->format.rows != self->drawn_format.rows;
    size_t same = 0;
    while (!resized && same < MIN(count, self->drawn.rows.count) &&
           text_equal(row_at(self, live, same), self->drawn.rows.items[same].text))
        same++;
    if (same == self->drawn.rows.count && same == count && !self->past.rows.count &&
        cursor.row == self->cursor.row && cursor.column == self->cursor.column)
        return;

    same = MIN(same, MIN(self->cursor.row, self->past.rows.count + cursor.row));
    move(out, cursor_depth(self) - same, 'A');
    buf_puts(out, ERASE_FROM_THIS_ROW);
    for (size_t i = same; i < count; i++)
        buf_printf(out, "%s%s", row_at(self, live, i),
                   i + 1 < count || !live->rows.count ? "\n" : "\r");
    if (live->rows.count) {
        move(out, live->rows.count - 1 - cursor.row, 'A');
        move(out, cursor.column, 'C');
    }
}

static void go_back(buf_t *out, size_t from, size_t to)
{
    if (from && !to)
        buf_putc(out, '\r');
    for (; to && from > to; from--)
        buf_putc(out, '\b');
}

/* Turns one row into another, and leaves the cursor in this column. What they share is not written
 * again, so that a log of the terminal reads well. */
static void retype(buf_t *out, row_t old, size_t old_column, row_t new, size_t column)
{
    size_t same = 0;
    for (size_t end = text_fit(old.text, old_column);
         same < end && old.text[same] == new.text[same];)
        same++;
    const char *rest = new.text + text_floor(new.text, same);
    go_back(out, old_column, new.columns - text_width(rest));
    size_t end = MAX(old.columns, new.columns);
    buf_printf(out, "%s%*s", rest, (int)(end - new.columns), "");
    go_back(out, end, column);
}

static void draw_dumb(const screen_t *self, const page_t *live, cursor_t cursor, buf_t *out)
{
    const row_t none = {"", 0};
    row_t old = self->drawn.rows.count ? self->drawn.rows.items[0] : none;
    row_t new = live->rows.count ? live->rows.items[0] : none;
    size_t column = self->cursor.column;
    LIST_EACH (row, &self->past.rows) {
        retype(out, old, column, *row, MAX(old.columns, row->columns));
        buf_putc(out, '\n');
        old = none;
        column = 0;
    }
    if (!text_equal(old.text, new.text) || column != cursor.column)
        retype(out, old, column, new, cursor.column);
}

/* Rows that had scrolled off the top could not be erased. */
static void keep_in_view(page_t *live, cursor_t *cursor, size_t count_max)
{
    size_t excess = live->rows.count - MIN(live->rows.count, count_max);
    size_t above = MIN(excess, cursor->row);
    page_drop(live, 0, above);
    cursor->row -= above;
    live->rows.count -= excess - above;
}

int screen_draw(screen_t *self, page_t live, cursor_t cursor, err_t *err)
{
    bool is_ansi = self->kind == TERMINAL_ANSI;
    keep_in_view(&live, &cursor, is_ansi ? self->format.rows : self->kind == TERMINAL_DUMB);
    buf_t out = {0};
    (is_ansi ? draw_ansi : draw_dumb)(self, &live, cursor, &out);
    terminal_write(buf_text(&out));
    buf_free(&out);

    page_clear(&self->past);
    page_free(&self->drawn);
    self->drawn = live;
    self->cursor = cursor;
    self->drawn_format = self->format;
    return out_flush(err);
}

int screen_settle(screen_t *self, err_t *err)
{
    return screen_draw(self, screen_begin(self), (cursor_t){0}, err);
}

void screen_forget(screen_t *self)
{
    page_clear(&self->drawn);
    self->cursor = (cursor_t){0};
}

void screen_clear(screen_t *self)
{
    if (self->kind != TERMINAL_ANSI)
        return;
    terminal_write(ERASE_ALL);
    screen_forget(self);
}
