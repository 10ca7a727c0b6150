/* Puts a session's open requests to the user, one at a time, its subagents' too. One that is
 * answered elsewhere goes away. */
#pragma once

#include "tools/chat/term/page.h"
#include "tools/client/requests.h"
#include "tools/client/timeline.h"

/* Start from a zeroed one. */
typedef struct {
    const request_opened_event_t *shown; /* borrowed from the timeline; NULL if none is shown */
    bool is_diff;
    arena_t *arena;
    choice_list_t choices;
    bool is_editing; /* the present line is the rules for `always` */
    bool is_printed; /* the request went to the scrollback, since it did not fit the live rows */
    bool is_answered;
    int64_t shown_ms;
    int64_t enter_ms; /* of the latest Enter on an empty line */

    /* When the user began the present line. 0 if that was before the request showed. */
    int64_t begun_ms;
} dialog_t;

/* Call it for each ITEM_REQUEST_CLOSED. */
void dialog_on_closed(dialog_t *self, const item_t *item, page_t *past);

/* Picks the request to show from the state at the log's head. True if a new one is shown. */
bool dialog_update(dialog_t *self, const timeline_t *timeline, const session_t *state,
                   int64_t now_ms);

bool dialog_is_open(const dialog_t *self);

/* Prints the request and how to answer it. */
void dialog_print(dialog_t *self, page_t *past);

/* Draws the request in the live rows; or in the scrollback, if it needs more than `room` rows. */
void dialog_draw(dialog_t *self, page_t *live, size_t room, page_t *past);

/* Whether the line is a key that answers with no Enter after it. */
bool dialog_takes_key(const dialog_t *self, const char *line);

/* Call it for each Enter on an empty line. True if that Enter answers with the default. */
bool dialog_press_enter(dialog_t *self, int64_t now_ms);

/* If the line is the key for editing the rules, starts the editing and returns the rules. Otherwise
 * returns NULL. */
const char *dialog_edit(dialog_t *self, const char *line);

/* Reads the line as an answer. False if it is none, and so is a prompt. */
bool dialog_read(const dialog_t *self, arena_t *arena, const char *line, answer_msg_t *answer);

/* Leaves it zeroed. */
void dialog_free(dialog_t *self);
