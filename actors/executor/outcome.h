/* What the end of a model request means for its turn: a reply, a summary, a retry or a failure. */
#pragma once

#include "actors/executor/conversation.h"

/* Appends the events that record how the attempt ended, and stores any rate limit that it met. */
void outcome_add(const conversation_t *self, event_list_t *events, const attempt_end_t *end);
