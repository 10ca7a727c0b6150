/* When a conversation is summarised, and the request for its summary. */
#pragma once

#include "actors/executor/model/attempt.h"

/* Whether the turn's next request is for a summary: because that is the turn, because the model has
 * refused the conversation as too long, or because it soon would. */
bool compaction_is_due(const transcript_t *transcript, const session_t *state,
                       const settings_t *settings);

/* A conversation of its own, which the caller destroys, that asks for the summary. After each
 * overflow it holds less. */
NEVER_NULL transcript_t *compaction_request(const transcript_t *transcript, const session_t *state,
                                            const settings_t *settings);

/* Why it is of no use to go on after a request has overflowed; NULL if a summary may help. */
const char *compaction_is_hopeless(const transcript_t *transcript, const session_t *state);
