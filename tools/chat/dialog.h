/* Puts a session's open requests to the user, one at a time, its subagents' too. One that is
 * answered elsewhere goes away. */
#pragma once

#include "proto/base/map.h"
#include "proto/wire/types.h"
#include "tools/chat/term/page.h"

/* How long it takes to notice a request. What is typed sooner may have been meant as a prompt. */
enum { DIALOG_NOTICE_MS = 1000 };

/* Start from a zeroed one. */
typedef struct {
    map_t *open;                         /* each `request.opened` that has no answer, by its id */
    const request_opened_event_t *shown; /* NULL unless one is being put */
    bool is_diff;
    bool may_always;
    bool is_printed; /* it is in the past, since it did not fit among the live rows */
    bool is_answered;
    int64_t shown_ms;

    /* When the user began the present line. 0 if that was before the request showed. */
    int64_t begun_ms;
} dialog_t;

void dialog_hear(dialog_t *self, const event_t *event, page_t *past);

/* With the state at the log's head, since a request that is replayed may be long settled. True if
 * another is now put. */
bool dialog_update(dialog_t *self, const session_t *state, int64_t now_ms);

bool dialog_is_open(const dialog_t *self);

/* The request and how to answer it. */
void dialog_print(dialog_t *self, page_t *past);

/* The same among the live rows; or in the past, if it needs more than `room` of them. */
void dialog_draw(dialog_t *self, page_t *live, size_t room, page_t *past);

/* Whether the line is a key that answers with no Enter after it. */
bool dialog_takes_key(const dialog_t *self, const char *line);

/* False if the line is no answer, and so a prompt. */
bool dialog_read(const dialog_t *self, arena_t *arena, const char *line, answer_msg_t *answer);

/* Leaves it zeroed. */
void dialog_free(dialog_t *self);
