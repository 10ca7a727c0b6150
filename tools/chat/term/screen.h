/* The screen has two parts. `past` is the scrollback: it is written once, and scrolls away as any
 * output does. Below it are a few live rows, which are drawn again whenever they change. */
#pragma once

#include "tools/chat/term/terminal.h"

typedef struct {
    size_t row;
    size_t column;
} cursor_t;

typedef struct {
    terminal_kind_t kind;
    format_t format;
    page_t past; /* the rows of the scrollback that are yet to be written */

    page_t drawn; /* the live rows as they stand */
    cursor_t cursor;
    format_t drawn_format;
} screen_t;

void screen_open(screen_t *self);
void screen_close(screen_t *self);

/* An empty page for the live rows, after the terminal has been measured again. */
page_t screen_begin(screen_t *self);

/* Writes the past, and puts the page, which it takes, in place of the live rows. A dumb terminal
 * gets only the cursor's row, and what is no terminal gets none. */
int screen_draw(screen_t *self, page_t live, cursor_t cursor, err_t *err);

/* The same with no live rows. */
int screen_settle(screen_t *self, err_t *err);

/* Forgets the live rows, for when another program has written to the terminal. */
void screen_forget(screen_t *self);

void screen_clear(screen_t *self);
