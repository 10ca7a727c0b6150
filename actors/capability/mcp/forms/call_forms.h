/* A call's part in forms: it puts their questions in the session's log, and gives the server the
 * results. The caller saves the call's row.
 *
 * The server may want forms filled in. A legacy one asks by requests of its own while the call is
 * open. A modern one ends the request with `input_required`, and is sent another with the results:
 * the next round. The forms and their answers so far are part of the row. */
#pragma once

#include "actors/capability/mcp/open_call.h"

/* Queues the forms of a round. Gives why one cannot be asked, or NULL. */
const char *call_forms_add_round(open_call_t *self, json_object *requests);

/* Reports the interview's current question, or closes a logged question that is out of date. */
void call_forms_ask(open_call_t *self);

/* Reads the call's question from the session. True if that had an answer, which is now taken. */
bool call_forms_take_answer(open_call_t *self, const session_t *session);

/* Gives `result` to every form that is still open. */
void call_forms_settle_all(open_call_t *self, const char *result);
