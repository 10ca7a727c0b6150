/* The sequences are those of ECMA-48. Unlike a terminal, writing in the middle of a line drops the
 * rest of it, so that a short version is not mixed with a longer one before it; and clearing the
 * screen loses nothing. */
#include "proto/os/plain.h"

#include "proto/base/text.h"

#include <sys/param.h>

enum {
    ESCAPE = 0x1b,
    SHIFT_OUT = 0x0e,
    SHIFT_IN = 0x0f,
    /* A longer move to the left means the start of the line. */
    LEFT_COUNT_MAX = 128,
};

static buf_t *row_at(plain_t *self, size_t row)
{
    return &self->rows[row % PLAIN_ROW_COUNT];
}

static void flush_first(plain_t *self, const char *ending)
{
    buf_t *row = row_at(self, self->first);
    buf_add(&self->text, row->data, row->size);
    buf_puts(&self->text, ending);
    buf_truncate(row, 0);
    self->first += *ending == '\n';
}

/* The cursor stays on a row that exists, at the start of a character or at the row's end. */
static void move_to(plain_t *self, size_t row, size_t column)
{
    self->row = MIN(row, self->last);
    const buf_t *line = row_at(self, self->row);
    self->column = column < line->size ? text_floor(line->data, column) : line->size;
}

static void move_left(plain_t *self, size_t count)
{
    const char *line = row_at(self, self->row)->data;
    size_t column = count > LEFT_COUNT_MAX ? 0 : self->column;
    for (; count && column; count--)
        column = line[column - 1] & 0x80 ? text_floor(line, column - 1) : column - 1;
    self->column = column;
}

static void put(plain_t *self, const char *data, size_t size)
{
    buf_t *row = row_at(self, self->row);
    buf_truncate(row, self->column);
    while (size) {
        if (row->size == PLAIN_ROW_SIZE) {
            while (self->first < self->row)
                flush_first(self, "\n");
            flush_first(self, "");
        }
        size_t part = MIN(size, PLAIN_ROW_SIZE - row->size);
        buf_add(row, data, part);
        data += part;
        size -= part;
    }
    self->column = row->size;
}

/* A gap of any width is one space. */
static void move_along(plain_t *self, size_t column)
{
    move_to(self, self->row, column);
    if (column > row_at(self, self->row)->size)
        put(self, " ", 1);
}

static void new_line(plain_t *self)
{
    if (self->row == self->last && ++self->last - self->first == PLAIN_ROW_COUNT)
        flush_first(self, "\n");
    move_to(self, self->row + 1, 0);
}

static void erase_below(plain_t *self)
{
    buf_truncate(row_at(self, self->row), self->column);
    while (self->last > self->row)
        buf_truncate(row_at(self, self->last--), 0);
}

static void apply_control(plain_t *self, char final)
{
    size_t count = MAX(self->parameter, 1);
    switch (final) {
    case 'A':
    case 'F':
        move_to(self, self->row - MIN(count, self->row - self->first),
                final == 'A' ? self->column : 0);
        break;
    case 'B':
    case 'E':
        move_to(self, self->row + count, final == 'B' ? self->column : 0);
        break;
    case 'C':
        move_along(self, self->column + count);
        break;
    case 'D':
        move_left(self, count);
        break;
    case 'G':
        move_along(self, count - 1);
        break;
    case 'J':
        if (!self->parameter)
            erase_below(self);
        break;
    case 'K':
        self->column = self->parameter ? 0 : self->column;
        buf_truncate(row_at(self, self->row), self->column);
        break;
    default:
        break;
    }
}

/* Takes a byte of a sequence. False if the byte cannot belong to it. The sequence is then
 * abandoned, so that one with no end cannot swallow more than a line. */
static bool take_in_sequence(plain_t *self, unsigned char byte)
{
    if (self->state == PLAIN_STRING && byte != '\n' && byte != '\a' && byte != ESCAPE)
        return true;
    if (byte < ' ' || byte > '~') {
        self->state = PLAIN_TEXT;
        return false;
    }
    if (self->state == PLAIN_CONTROL && byte < '@') {
        self->has_parameter |= byte < '0' || byte > '9';
        if (!self->has_parameter)
            self->parameter = MIN(10 * self->parameter + byte - '0', PLAIN_ROW_SIZE);
    } else if (self->state == PLAIN_CONTROL) {
        apply_control(self, (char)byte);
        self->state = PLAIN_TEXT;
    } else if (self->state == PLAIN_ESCAPE && byte == '[') {
        self->state = PLAIN_CONTROL;
        self->parameter = 0;
        self->has_parameter = false;
    } else if (self->state == PLAIN_ESCAPE && strchr("]PX^_", byte)) {
        self->state = PLAIN_STRING;
    } else {
        self->state = byte < '0' ? PLAIN_INTERMEDIATE : PLAIN_TEXT;
    }
    return true;
}

static void take(plain_t *self, char byte)
{
    if (self->state != PLAIN_TEXT && take_in_sequence(self, (unsigned char)byte))
        return;
    if (byte == '\n')
        new_line(self);
    else if (byte == '\r')
        self->column = 0;
    else if (byte == '\b')
        move_left(self, 1);
    else if (byte == ESCAPE)
        self->state = PLAIN_ESCAPE;
    else if (byte != '\a' && byte != SHIFT_OUT && byte != SHIFT_IN)
        put(self, &byte, 1);
}

void plain_add(plain_t *self, bytes_t printed)
{
    for (size_t at = 0; at < printed.size;) {
        size_t end = at;
        while (self->state == PLAIN_TEXT && end < printed.size &&
               (unsigned char)printed.data[end] >= ' ')
            end++;
        if (end > at)
            put(self, printed.data + at, end - at);
        else
            take(self, printed.data[end++]);
        at = end;
    }
}

void plain_end(plain_t *self)
{
    while (self->first < self->last)
        flush_first(self, "\n");
    flush_first(self, "");
    for (size_t i = 0; i < PLAIN_ROW_COUNT; i++)
        buf_free(&self->rows[i]);
    *self = (plain_t){.text = self->text};
}

bytes_t plain_text(arena_t *arena, bytes_t printed)
{
    plain_t plain = {0};
    plain_add(&plain, printed);
    plain_end(&plain);
    return buf_finish_bytes(&plain.text, arena);
}
