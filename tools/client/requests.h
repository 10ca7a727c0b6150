/* Requests for permission and questions, as every client puts them to a person: their detail, the
 * answers that are valid, and how a typed line reads as an answer. */
#pragma once

#include "proto/wire/types.h"

/* A session's state has only a request's summary. A client whose timeline has not seen the request
 * sends this query to the registry, and finds the `request.opened` in the reply, or NULL. */
msg_t request_query(arena_t *arena, const session_t *session, const call_t *call);
const event_t *request_in_reply(const msg_t *reply, const call_t *call);

/* The request's detail, or "" if its summary has all of that. */
NEVER_NULL const char *request_detail(const request_opened_event_t *opened);

/* The lines that say more than the summary does: the whole command, the diff, or the options and
 * the default. */
str_list_t request_lines(arena_t *arena, const request_opened_event_t *opened);

/* Whether the answer is allow, session, always or deny. It may be NULL. */
bool request_is_verdict(const char *answer);

/* Whether the text says yes and nothing more, as "ok" and "Yes, go ahead." do. */
bool request_is_assent(const char *text);

/* One thing that a person can do about a request for permission. */
typedef struct {
    const char *key;
    const char *answer; /* NULL for editing the rules that `always` would add */
    const char *meaning;
} choice_t;
typedef LIST_OF(choice_t) choice_list_t;

#define REQUEST_EDIT_KEY "e"

/* In the order in which they are shown; none for a question. An answer that would do no more than
 * `allow` is left out. */
choice_list_t request_choices(arena_t *arena, const session_t *session,
                              const request_opened_event_t *opened);

/* The choice with this key, in either case, or NULL. */
const choice_t *request_choice(const choice_list_t *choices, const char *key);

/* Makes an `always` of the rules that a person has edited, which are one to a line. */
int request_read_rules(arena_t *arena, const char *text, answer_msg_t *answer, err_t *err);

/* The answer that a text stands for: an option for its number, unless the text is itself an option;
 * and for a blank or NULL the default, or NULL if there is none. */
const char *request_resolve(const request_opened_event_t *question, const char *typed);

/* How long a person takes to notice a request, and how long after one press of a key the next
 * counts as a separate press. */
enum { REQUEST_NOTICE_MS = 1000, REQUEST_LONE_KEY_MS = 300 };

/* Notes an Enter on an empty line in `*pressed_ms`, and tells whether it is meant for the question
 * that has shown since `shown_ms`. One that is held down or pressed twice is not. */
bool request_enter_counts(int64_t shown_ms, int64_t *pressed_ms, int64_t now_ms);

/* Reads what a person typed, which it may cut up and borrow. False if that is no answer. */
bool request_read_answer(const request_opened_event_t *opened, char *line, answer_msg_t *answer);
