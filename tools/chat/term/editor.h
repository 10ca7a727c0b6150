/* The text that the user is writing. libedit edits it and recalls earlier ones, but does not draw:
 * it could not share the screen with rows that change above and below its own. */
#pragma once

#include "proto/base/err.h"
#include "tools/chat/term/keys.h"
#include "tools/chat/term/screen.h"

typedef struct editor editor_t;

editor_t *editor_new(err_t *err);
void editor_destroy(editor_t **self_p);

/* Takes any key. Returns true if the key has ended a search. */
bool editor_press(editor_t *self, stroke_t stroke);

/* Inserts text at the cursor; and erases the text that stands just before it. */
void editor_insert(editor_t *self, const char *text);
void editor_erase(editor_t *self, const char *text_before);

/* Starts afresh with this text. */
void editor_reset(editor_t *self, const char *text);

/* Adds a text, or the one being edited, to the history that Up and Ctrl-R search. */
void editor_remember(editor_t *self, const char *text);
void editor_remember_text(editor_t *self);

bool editor_is_empty(editor_t *self);

/* All of the text; and the part of its line that is before the cursor. */
NEVER_NULL char *editor_text(editor_t *self, arena_t *arena);
NEVER_NULL char *editor_text_before(editor_t *self, arena_t *arena);

/* What Ctrl-R is searching for, or NULL if no search is open. */
const char *editor_query(const editor_t *self, bool *is_found);

/* Adds the rows around the cursor, with `mark` before the first, and returns the cursor's place. */
cursor_t editor_draw(editor_t *self, page_t *page, attrs_t attrs, const char *mark);
