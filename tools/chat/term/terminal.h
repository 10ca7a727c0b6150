/* The user's terminal: what it can show, its settings and its character set. However the program
 * ends or is suspended, short of SIGKILL, the settings are put back first. */
#pragma once

#include "proto/base/err.h"
#include "proto/os/poller.h"
#include "tools/chat/term/page.h"

typedef enum {
    TERMINAL_NONE, /* stdin or stdout is something else, so there are only whole lines */
    TERMINAL_DUMB, /* it knows no sequences, and cannot go back to an earlier row */
    TERMINAL_ANSI,
} terminal_kind_t;

/* Call it first. From here on the program's own locale is UTF-8, whatever the user's. */
terminal_kind_t terminal_find(format_t *format);

/* Reads the size again. */
void terminal_measure(format_t *format);

/* Whether the terminal wraps its rows again when it is made narrower, as most do. */
bool terminal_reflows(void);

/* Takes keys one at a time, unechoed. The callback gets SIGWINCH, SIGTSTP and SIGCONT. */
int terminal_take(poller_t *poller, void (*on_signal)(void *context, int number), void *context,
                  err_t *err);
void terminal_release(void);

/* Stops as Ctrl-Z does, and returns when the program goes on. */
void terminal_suspend(void);

/* Takes the terminal again if a shell has had it meanwhile, and returns whether one has. */
bool terminal_retake(void);

/* Appends what has been typed, as UTF-8. False once the terminal is gone. */
bool terminal_read(buf_t *typed);

/* Sets the window's title, for as long as the terminal is taken. The text may be anything. */
void terminal_set_title(arena_t *arena, const char *title);

void terminal_ring(void);

/* Adds UTF-8 to what out_flush will write. */
void terminal_write(const char *text);

/* Call it while the program starts. Until terminal_take or terminal_release, what is typed is kept
 * as it was sent, with no echo and no limit on a line. */
void terminal_hold(void);

/* Sets aside what has been typed so far, and the rest of a paste that is still coming.
 * terminal_take does too, and terminal_read_early gives it all. */
void terminal_gather(void);
void terminal_read_early(buf_t *typed);
