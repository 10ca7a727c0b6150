/* One request to a model, in whichever API, and its reply as it streams. */
#pragma once

#include "actors/executor/model/transcript.h"
#include "proto/net/http.h"

typedef struct attempt attempt_t;

typedef struct {
    /* NULL if the reply is whole. Otherwise the cause, in the provider's words where it gave any,
     * and the way out. It never holds the key. */
    const char *failure;
    bool transient;         /* the same request may work later */
    bool overflow;          /* a shorter conversation may work */
    bool picky;             /* one without images may work, if this had any */
    maybe_t retry_after_ms; /* when, if the provider said */

    /* Of a whole reply: its `message.ended`, without the `message`, and then a `tool.called`,
     * without the `call`, for each of at most REPLY_CALL_COUNT_MAX calls. */
    event_list_t events;
    const char *notice; /* for the user, if that reply is to less than they sent */
} attempt_end_t;

typedef struct {
    /* The text or the thought has grown, and the reply goes on. It must not destroy the attempt. */
    void (*on_progress)(void *context);
    /* Once, and never from within attempt_start. It may destroy the attempt, with which `end` goes.
     */
    void (*on_end)(void *context, const attempt_end_t *end);
} attempt_ops_t;

typedef struct {
    const char *session;
    const transcript_t *transcript; /* has a context */
    const settings_t *settings;     /* has a model and an api */
    const secrets_t *secrets;       /* has a base_url */
    arena_t *scratch;               /* outlasts the attempt, which clears it after each use */
} attempt_input_t;

/* Borrows the rest of the input for the call. */
NEVER_NULL attempt_t *attempt_start(http_t *http, alarms_t *alarms, const attempt_input_t *input,
                                    const attempt_ops_t *ops, void *context);

/* Hangs up, if the reply has not ended. */
void attempt_destroy(attempt_t **self_p);

/* All of the reply's text, or of its readable reasoning, so far. It is text, and only grows. */
NEVER_NULL const buf_t *attempt_text(const attempt_t *self);
NEVER_NULL const buf_t *attempt_thought(const attempt_t *self);
