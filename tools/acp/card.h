/* A tool call as an editor shows it, from its `tool.called` to its result. */
#pragma once

#include "tools/acp/pane.h"

typedef struct {
    arena_t *arena;
    const char *call;
    const char *name;
    const char *title; /* of a hosted agent's call, whose `name` is its kind */
    json_object *input;
    const request_opened_event_t *opened; /* its request, if it has had one */
    bool asked;                           /* the editor has been given that request */
    int64_t printed;                      /* how far its output has been shown */
} card_t;

/* Rows of the feed's table. */
void card_on_called(feed_t *feed, const event_t *event);
void card_on_request(feed_t *feed, const event_t *event);
void card_on_answer(feed_t *feed, const event_t *event);
void card_on_started(feed_t *feed, const event_t *event);
void card_on_printed(feed_t *feed, const event_t *event);
void card_on_finished(feed_t *feed, const event_t *event);

/* The card of a call that waits for an answer, or NULL. `call` may be NULL. */
card_t *card_asking(feed_t *feed, const call_t *call);

/* Appends all the fields of a call that has not started, each after a comma, but for its id. */
void card_put(buf_t *out, const card_t *self, const char *cwd);

void card_free(void *object);
