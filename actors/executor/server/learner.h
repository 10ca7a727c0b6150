/* Learns from how each request ends what its server takes, and has the request sent again if that
 * may cure a refusal. Such a request costs the turn none of its tries. */
#pragma once

#include "actors/executor/model/attempt.h"
#include "actors/runtime/actor.h"

typedef struct learner learner_t;

/* `end` is NULL if the request is to be sent again. Otherwise it is the attempt's end, or an
 * overflow in its place. */
typedef void learner_fn(void *context, const attempt_end_t *end);

/* One serves the requests of one lease. */
NEVER_NULL learner_t *learner_new(actor_t *actor, http_t *http, learner_fn *on_reviewed,
                                  void *context);
void learner_destroy(learner_t **self_p);

/* Corrects the settings by what is known of their model. The next request is for that model. */
void learner_apply(learner_t *self, settings_t *settings, const secrets_t *secrets);

/* For a conversation that does not fit its context. If that size was learnt before this lease, the
 * user may have raised it since: this forgets it, and returns true. */
bool learner_doubt_context(learner_t *self);

/* Completes the input of a request that is about to be sent. Its settings and secrets, and the
 * `conversation` that it is for or summarises, are borrowed until it has been reviewed. */
void learner_prepare(learner_t *self, attempt_input_t *input, const transcript_t *conversation,
                     const session_t *state);

/* Calls `on_reviewed` once: now, or after it has asked the server for its context size. `end` is
 * borrowed until then. A request whose reply `has_begun` is never sent again. */
void learner_review(learner_t *self, const attempt_end_t *end, bool has_begun);

/* Adds to a request's outcome, which starts at `first`, the images that it has dropped and the
 * notices of what was learnt. The next request starts afresh. */
void learner_conclude(learner_t *self, event_list_t *events, size_t first);
