/* The gate for a host that a running call, its task or its strays want to reach. An answer holds
 * for every connection of that call to that host and port, for as long as any of them runs.
 *
 * A session's `connections` has an entry for each call and host that has been asked about. Its
 * phase is CALL_ASKING, then CALL_ALLOWED, or else CALL_NEW: with a `refusal` if it was denied, and
 * without one if it was withdrawn. */
#pragma once

#include "proto/session/ruling.h"

enum {
    HOST_REQUEST_COUNT_MAX = 16, /* open at once in a session; further connections wait */
    HOST_COUNT_MAX = 256,        /* that it remembers; further ones need a rule */
};

typedef struct {
    enum { ADMISSION_WAIT, ADMISSION_ASK, ADMISSION_ALLOW, ADMISSION_REFUSE } kind;
    event_t request;     /* to ask: the `request.opened` to report, with its turn */
    const char *refusal; /* to refuse: why, for the model */
} admission_t;

/* What becomes of a connection to `host`, which is HOST:PORT, given the rules' verdict on it. After
 * a wait or a request, judge it and ask again whenever the session has changed, and report the
 * request again if that is still the outcome: the registry applies it once. */
admission_t connection_admit(arena_t *arena, const session_t *session, const char *call,
                             const char *host, const verdict_t *verdict);

/* Whether the call, its task or its strays are running, and have not been told to stop. Here and
 * above, a script's id may stand for a call's. */
bool connection_may_be_made(const session_t *session, const char *call);

/* The turn of a request that this call has open or would open now, or 0 if there can be none. */
int64_t session_request_turn(const session_t *session, const char *call);

/* Whether this is the report that connection_admit would make now, and no repeat of one whose
 * request has been withdrawn since. */
bool connection_report_is_new(const session_t *session, const request_opened_event_t *reported);

/* The fold's part: why this request for a host cannot open, or NULL; and the effects. */
const char *connections_check(const session_t *session, const event_t *opened);
call_t *connections_add(session_t *session, const event_t *opened, arena_t *arena);
void connections_on_closed(call_t *connection, const request_closed_event_t *closed,
                           arena_t *arena);

/* Drops what is known of calls of which nothing runs; and at a turn's end, what was withdrawn. */
void connections_forget(session_t *session, const event_t *event);
