/* A session's open requests, put to the editor. The log decides what is open. Only a clear answer
 * goes to the host: after any other response the request stays open for somebody else. */
#pragma once

#include "tools/acp/open_session.h"

/* Asks what is open in this state and has not been asked, and withdraws what is not open. */
void asks_reconcile(open_session_t *open, const session_t *state);

/* Withdraws what is not open in this state; with NULL, all of the open session's. */
void asks_withdraw(open_session_t *open, const session_t *state);

/* Has the next asks_reconcile ask all that is open afresh, for an editor that may have dropped it.
 * An answer to the earlier copy still counts. */
void asks_repeat(open_session_t *open);

/* For an answer, gives an op that takes it to the host, to be queued in the open session of
 * `session`; and otherwise NULL. The op takes the arena over. */
op_t *asks_on_response(editor_t *editor, const jsonrpc_t *response, arena_t **arena_p,
                       const char **session);

/* Frees one of the editor's `asks`. */
void asks_forget(void *object);
