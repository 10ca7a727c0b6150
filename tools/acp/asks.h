/* Puts a session's open requests to the editor. The log decides what is open. Only a clear answer
 * goes to the host: after any other response, the request stays open for another client. */
#pragma once

#include "tools/acp/open_session.h"

/* Asks what is open in this state and has not been asked, and withdraws what is not open. */
void asks_reconcile(open_session_t *open, const session_t *state);

/* Withdraws the session's requests that are not open in this state; with NULL, all of them. */
void asks_withdraw(open_session_t *open, const session_t *state);

/* Makes the next asks_reconcile send every open request again, since the editor may have dropped
 * it. An answer to the earlier copy still counts. */
void asks_repeat(open_session_t *open);

/* If the response is an answer, returns an op that takes it to the host, and otherwise NULL. The op
 * takes the arena over. The caller queues it in the open session whose id is `*session`. */
op_t *asks_on_response(editor_t *editor, const jsonrpc_t *response, arena_t **arena_p,
                       const char **session);

/* Frees one of the editor's `asks`. */
void asks_forget(void *object);
