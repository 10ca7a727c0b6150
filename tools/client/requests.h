/* Requests for permission and questions, as every client puts them to a person: their detail, the
 * answers that are valid, and how a typed line reads as an answer. */
#pragma once

#include "proto/wire/types.h"

/* A session's state has only a request's summary. A client whose timeline has not seen the request
 * sends this query to the registry, and finds the `request.opened` in the reply, or NULL. */
msg_t request_query(arena_t *arena, const session_t *session, const call_t *call);
const event_t *request_in_reply(const msg_t *reply, const call_t *call);

/* The lines that say more than the summary does: the whole command, the diff or the options. */
str_list_t request_lines(arena_t *arena, const request_opened_event_t *opened);

/* Whether the answer is allow, always or deny. It may be NULL. */
bool request_is_verdict(const char *answer);

/* What `always` would allow from now on, in words. NULL if it would do no more than `allow`, and so
 * must not be offered. */
const char *request_always(arena_t *arena, const session_t *session,
                           const request_opened_event_t *opened);

/* Reads what a person typed, which it may cut up and borrow. False if that is no answer. */
bool request_read_answer(const request_opened_event_t *opened, char *line, answer_msg_t *answer);
