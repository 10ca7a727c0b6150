/* A tool call as an editor shows it, from its `tool.called` to its result. */
#pragma once

#include "tools/acp/open_session.h"

typedef struct {
    arena_t *arena;
    const char *call;
    const char *name;
    const char *title; /* of a hosted agent's call, whose `name` is its kind */
    json_object *input;
    const request_opened_event_t *opened; /* its request, if it has had one */
    bool asked;                           /* the editor has been given that request */
    int64_t printed;                      /* how far its output has been shown */
} call_view_t;

/* Rows of the update stream's table. */
void call_view_on_called(updates_t *updates, const event_t *event);
void call_view_on_request(updates_t *updates, const event_t *event);
void call_view_on_answer(updates_t *updates, const event_t *event);
void call_view_on_started(updates_t *updates, const event_t *event);
void call_view_on_printed(updates_t *updates, const event_t *event);
void call_view_on_finished(updates_t *updates, const event_t *event);

/* The view of a call that waits for an answer, or NULL. `call` may be NULL. */
call_view_t *call_view_asking(updates_t *updates, const call_t *call);

/* Appends all the fields of a call that has not started, each after a comma, but for its id. */
void call_view_put(buf_t *out, const call_view_t *self, const char *cwd);

void call_view_free(void *object);
