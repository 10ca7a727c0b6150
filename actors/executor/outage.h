/* What a turn does when its model cannot answer: it waits and tries again, moves to a fallback, or
 * gives up. It decides from the session's state, so a crash resets neither its count nor its clock.
 */
#pragma once

#include "actors/executor/conversation.h"

/* Appends the events by which the turn goes on after a failed request, and stores any rate limit
 * that the request met. If the turn cannot go on, appends none and gives the message to fail with.
 */
const char *outage_add(const conversation_t *self, event_list_t *events, const attempt_end_t *end);

/* The events that release the turn until its provider's rate limit ends; none if there is no limit.
 */
event_list_t outage_await_rate_limit(const conversation_t *self);
