/* Turns what a program printed for a terminal into plain text. Escape sequences go, and of a line
 * that was written over, after a CR, a backspace or a move of the cursor, the last version stays.
 * All other bytes pass unchanged. It takes linear time and bounded memory, and the text does not
 * depend on how the input is split. */
#pragma once

#include "proto/base/buf.h"

enum {
    PLAIN_ROW_COUNT = 64,       /* how many of the last lines can still be written over */
    PLAIN_ROW_SIZE = 16 * 1024, /* and how many bytes of a longer line's end, at most */
};

/* A zeroed plain_t is ready for use. */
typedef struct {
    buf_t text; /* what can no longer change; the owner may consume it, and frees it */

    buf_t rows[PLAIN_ROW_COUNT]; /* a ring, of the lines from `first` to `last` */
    size_t first;
    size_t last;
    size_t row; /* with `column`, in bytes, the cursor */
    size_t column;
    enum { PLAIN_TEXT, PLAIN_ESCAPE, PLAIN_INTERMEDIATE, PLAIN_CONTROL, PLAIN_STRING } state;
    size_t parameter; /* the first, of a control sequence */
    bool has_parameter;
} plain_t;

void plain_add(plain_t *self, bytes_t printed);

/* Moves the last lines to `text`, and frees all else. A repeat does nothing. */
void plain_end(plain_t *self);

/* All of it at once. */
bytes_t plain_text(arena_t *arena, bytes_t printed);
