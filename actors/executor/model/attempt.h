/* One request to a model, in whichever API, and its reply as it streams. */
#pragma once

#include "actors/executor/model/quirks.h"
#include "actors/executor/transcript/transcript.h"
#include "proto/net/http.h"

/* A longer request is not sent, and ends as an overflow. The largest prompt or image fits. */
enum { REQUEST_BODY_SIZE_MAX = 64 * MIB };

enum { CAUSE_SIZE_MAX = 300 }; /* of a provider's or a command's words, quoted in an event */

typedef struct attempt attempt_t;

/* What a refusal teaches of its server. A member that is zero says nothing. */
typedef struct {
    quirks_t quirks;
    api_t api;        /* the one that the model needs */
    int64_t context;  /* in tokens */
    int64_t afforded; /* the most tokens of output that the balance allows */
} lesson_t;

typedef enum {
    IMAGE_FAULT_NONE,
    IMAGE_FAULT_POSSIBLE, /* the error does not speak of images */
    IMAGE_FAULT_OF_SOME,
    IMAGE_FAULT_OF_ALL, /* the model takes none */
} image_fault_t;

typedef struct {
    /* NULL if the reply is whole. Otherwise the cause, in the provider's words where it gave any,
     * and the way out. It never holds the key. */
    const char *failure;
    bool transient;         /* the same request may work later */
    bool rate_limited;      /* the provider wants fewer requests */
    bool overflow;          /* a shorter conversation may work */
    bool unexplained;       /* it was refused, and the error does not say for which part */
    bool out_of_credit;     /* the account's money or its spending limit has run out */
    maybe_t retry_after_ms; /* how long to wait, if the provider said */
    lesson_t lesson;
    image_fault_t image_fault;
    const char *image; /* the digest of the one that the error points to, or NULL */

    /* The provider's explanation of a refusal, or "": beside FINISH_REFUSAL in a whole reply, or
     * without a reply for a policy stop. It never holds the key. */
    const char *refusal;

    /* Of a whole reply: its `message.ended`, without the `message`, and then a `tool.called`,
     * without the `call`, for each of at most REPLY_CALL_COUNT_MAX calls. */
    event_list_t events;
    bool malformed;     /* the provider left out a part of the reply that it could not parse */
    const char *notice; /* for the user, if an image or a tool was left out of the request */
} attempt_end_t;

typedef struct {
    /* The text or the thought has grown, and the reply goes on. It must not destroy the attempt. */
    void (*on_progress)(void *context);
    /* Called once, and never from within attempt_start. It may destroy the attempt, which frees
     * `end`. */
    void (*on_end)(void *context, const attempt_end_t *end);
} attempt_ops_t;

typedef struct {
    const char *session;
    const transcript_t *transcript; /* has a context */
    const settings_t *settings;     /* has a model and an api */
    const secrets_t *secrets;       /* has a base_url */
    arena_t *scratch;               /* outlasts the attempt, which clears it after each use */
    quirks_t quirks;
    str_list_t images_left_out; /* their digests */
} attempt_input_t;

/* Sends the request. The input is borrowed only for the call, except for `scratch`. */
NEVER_NULL attempt_t *attempt_start(http_t *http, alarms_t *alarms, const attempt_input_t *input,
                                    const attempt_ops_t *ops, void *context);

/* The headers of a request to the provider, with its key. The user's replace troupe's own. */
str_list_t attempt_headers(arena_t *arena, api_t api, const secrets_t *secrets);

/* Hangs up, if the reply has not ended. */
void attempt_destroy(attempt_t **self_p);

/* The cost of an attempt whose reply is not used; false if it is free or unknown. The size is
 * that of the request's text, for when the provider has not counted it. */
bool attempt_bill(const attempt_t *self, size_t request_size, message_discarded_event_t *bill);

/* The reply's text, or its readable reasoning, so far. It is valid UTF-8, and only grows. */
NEVER_NULL const buf_t *attempt_text(const attempt_t *self);
NEVER_NULL const buf_t *attempt_thought(const attempt_t *self);
