/* What a parent's stream says of its subagents, to an editor that shows them as sessions. Their own
 * updates come as any open session's do. */
#pragma once

#include "tools/acp/open_session.h"

/* `call` started it, and may be NULL if it is no longer open. */
void subagents_announce(const open_session_t *parent, const char *agent, const open_call_t *call);

/* Tells the subagent's state if that is news. */
void subagents_tell_state(open_session_t *child);
