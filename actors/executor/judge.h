/* Whether the model has finished, has to be asked again, has refused, or is going round in a loop.
 * Only a reply that passes here completes a turn. */
#pragma once

#include "actors/executor/conversation.h"

bool judge_is_refusal(const attempt_end_t *end);

/* Each appends the events that record the end of the lease's attempt, and what follows from it. */
void judge_refusal(const conversation_t *self, event_list_t *events, const attempt_end_t *end);
void judge_reply(const conversation_t *self, event_list_t *events, const attempt_end_t *end);

/* The events that tell the model of a loop, or end the turn for it; none if neither is due. */
event_list_t judge_loop(const conversation_t *self);
