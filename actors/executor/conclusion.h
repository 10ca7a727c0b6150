/* What the end of a model request means for its turn: a reply, a summary, a retry or a failure. */
#pragma once

#include "actors/executor/conversation.h"

enum { CAUSE_SIZE_MAX = 300 }; /* of another's words, in a notice or a failure */

/* Adds the events that say so. */
void conclusion_add(const conversation_t *self, event_list_t *events, const attempt_end_t *end);

/* The event that fails the turn. */
event_t conclusion_failure(const char *message);
