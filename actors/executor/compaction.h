/* When a conversation is summarised, and the request for its summary. */
#pragma once

#include "actors/executor/model/attempt.h"

/* Whether the turn's next request is for a summary: the user asked for one, the model has refused
 * the conversation as too long, or the context is nearly full. */
bool compaction_is_due(const transcript_t *transcript, const session_t *state,
                       const settings_t *settings);

/* A new transcript, which the caller destroys, that asks for the summary. It quotes less of the
 * conversation after each overflow. */
NEVER_NULL transcript_t *compaction_request(const transcript_t *transcript, const session_t *state,
                                            const settings_t *settings);

/* Why it is of no use to go on after a request has overflowed; NULL if a summary may help. */
const char *compaction_obstacle(const transcript_t *transcript, const session_t *state);
