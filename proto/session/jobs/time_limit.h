/* A session's --max-time. An executor has it checked before each model request. A hosted agent
 * makes its own, so its turn is timed from event to event, and is cancelled at a deadline. */
#pragma once

#include "proto/session/session.h"

/* A hosted agent has a turn, and waits for no set-up, person or pause. */
bool session_hosted_turn_is_timed(const session_t *self);

/* The time at which that turn will have used up the limit, if there is one and the host works all
 * the while. */
maybe_t session_hosted_deadline(const session_t *self);

/* If the session has used up its limit, with so much more time than it has been charged, what its
 * user is told; otherwise NULL. */
const char *session_overrun(const session_t *self, int64_t more_ms, arena_t *arena);
