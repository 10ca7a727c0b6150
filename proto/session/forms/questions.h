/* The questions that an MCP server asks while its call runs, one at a time.
 *
 * A session's `questions` has the latest of each such call. Its phase is CALL_ASKING, and then
 * CALL_STARTED: with an `answer`, or with none if it was withdrawn. The call's owner stores that
 * answer before it asks the next question, whose `step` is higher. */
#pragma once

#include "proto/wire/types.h"

/* The call's latest question, or NULL. */
call_t *session_question(const session_t *session, const char *call);

/* The fold's part: why this question cannot open, or NULL; and the effects. */
const char *questions_check(const session_t *session, const event_t *opened);
call_t *questions_add(session_t *session, const event_t *opened, arena_t *arena);

/* Drops the closed questions of calls that have ended. */
void questions_forget(session_t *session);
