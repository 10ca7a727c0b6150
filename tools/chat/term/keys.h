/* Turns the bytes from a terminal into keys. A paste is one key, and an unknown escape sequence is
 * dropped whole. */
#pragma once

#include "proto/base/buf.h"

#include <stdint.h>

typedef enum {
    KEY_UNKNOWN,
    KEY_TEXT,
    KEY_PASTE, /* with no `text` if it was over the limit of a prompt */
    KEY_EDIT,  /* `text` has the keys that do this in libedit's Emacs mode */
    KEY_BACKSPACE,
    KEY_UP,
    KEY_DOWN,
    KEY_HOME,
    KEY_END,
    KEY_SEARCH,
    KEY_ENTER,
    KEY_TAB,
    KEY_SHIFT_TAB,
    KEY_ESCAPE,
    KEY_INTERRUPT,
    KEY_END_OF_INPUT,
    KEY_SUSPEND,
    KEY_CLEAR,
    KEY_OUTPUT,
    KEY_COUNT,
} key_kind_t;

typedef struct {
    key_kind_t kind;
    const char *text;
} stroke_t;

/* A zeroed one is empty. Its owner appends to `typed`. */
typedef struct {
    buf_t typed;
    bool in_paste;
    bool overflowed;
    size_t searched; /* for the end of the paste */
} keys_t;

/* Adds what came before the terminal was asked to mark pastes. Several lines there are a paste. */
void keys_add_early(keys_t *self, const char *bytes, size_t size);

/* Takes the next key. False if there is no whole one; but with `is_late`, an incomplete one is
 * taken as it is. */
bool keys_next(keys_t *self, arena_t *arena, bool is_late, stroke_t *stroke);

/* How long to wait for the rest of a key, before keys_next is called with `is_late`. */
int64_t keys_timeout_ms(const keys_t *self);

/* If there is a Ctrl-C ahead, drops all up to and including it. */
bool keys_skip_to_interrupt(keys_t *self);
