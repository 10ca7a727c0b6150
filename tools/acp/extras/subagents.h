/* What a parent's stream says of its subagents, to an editor that shows them as sessions. Their own
 * updates come as any open session's do. */
#pragma once

#include "tools/acp/open_session.h"

/* Announces a subagent. `call` is the call that started it, or NULL if that is no longer open. */
void subagents_announce(const open_session_t *parent, const char *agent, const open_call_t *call);

/* Sends the subagent's state if it has changed. */
void subagents_tell_state(open_session_t *child);
