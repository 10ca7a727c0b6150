/* What the end of a model request means for its turn: a reply, a summary, a retry or a failure. */
#pragma once

#include "actors/executor/conversation.h"

enum { CAUSE_SIZE_MAX = 300 }; /* of a provider's or a command's words, quoted in an event */

/* Appends the events that record how the attempt ended, and stores any rate limit that it met. */
void outcome_add(const conversation_t *self, event_list_t *events, const attempt_end_t *end);

/* The events that release the turn until its provider's rate limit ends; none if there is no limit.
 */
event_list_t outcome_of_rate_limit(const conversation_t *self);

/* The event that fails the turn. */
event_t outcome_failure(const char *message);
