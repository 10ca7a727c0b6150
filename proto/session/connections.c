#include "proto/session/connections.h"

#include "proto/base/text.h"
#include "proto/session/gate.h"
#include "proto/session/session.h"

#include <string.h>

enum { HOST_SIZE_MAX = 300, WORDS_SIZE_MAX = 2000 };

static call_t *find(const session_t *session, const char *call, const char *host)
{
    LIST_EACH (known, &session->connections)
        if (text_equal(known->call, call) && text_equal(known->host, host))
            return known;
    return NULL;
}

static bool is_withdrawn(const call_t *connection)
{
    return connection->phase == CALL_NEW && !connection->refusal;
}

static bool is_script(const session_t *session, const char *call)
{
    return session->script.id && text_equal(session->script.id, call);
}

/* A round's check asks in the name of the turn that it follows, and a merge's script in none's. */
static bool runs_between_turns(const session_t *session, const char *call)
{
    return is_script(session, call) &&
           (session->script.kind == SCRIPT_CHECK || session->script.folder);
}

int64_t session_request_turn(const session_t *session, const char *call)
{
    const turn_t *turn = session_current(session);
    if (runs_between_turns(session, call))
        return session->script.turn;
    return turn ? turn->turn : 0;
}

bool connection_may_be_made(const session_t *session, const char *call)
{
    const background_t *left = session_background(session, call);
    const call_t *open = session_call(session, call);
    if (left)
        return !left->stopping;
    if (is_script(session, call))
        return session->script.ledger && !session->script.stopping;
    return open && open->phase == CALL_STARTED && !session_is_ending(session);
}

static bool has_turn_to_ask_in(const session_t *session, const char *call)
{
    const turn_t *turn = session_current(session);
    /* A turn that has done its work stays open for as long as it has a request. One that is queued
     * behind a script has no part in it. */
    return turn && !turn->stopped && (!is_script(session, call) || session->run.started) &&
           !session_is_hosted(session) &&
           (!session_is_ending(session) || session_host_request_count(session));
}

/* Why nobody can be asked about a host now, or NULL. */
static const char *obstacle(const session_t *session, const char *call, const char *host)
{
    bool is_between = runs_between_turns(session, call);
    if (!is_between && !has_turn_to_ask_in(session, call))
        return "no turn is open in which to ask the user";
    if (is_between ? !session->script.attended : session_current(session)->unattended)
        return "the turn is unattended, so nobody can be asked";
    if (session->connections.count >= HOST_COUNT_MAX && !find(session, call, host))
        return "the user has been asked about too many hosts for what is running";
    return NULL;
}

static admission_t refuse(const char *refusal)
{
    return (admission_t){ADMISSION_REFUSE, .refusal = refusal};
}

static const char *unasked(arena_t *arena, const char *host, const char *cause,
                           const verdict_t *verdict)
{
    const char *text = arena_printf(arena, "Reaching %s needs permission, and %s.", host, cause);
    if (verdict->reason)
        text = arena_printf(arena, "%s Note that %s.", text, verdict->reason);
    if (verdict->rules.count)
        text = arena_printf(arena, "%s The user can allow it with the rule %s.", text,
                            verdict->rules.items[0]);
    return text;
}

admission_t connection_admit(arena_t *arena, const session_t *session, const char *call,
                             const char *host, const verdict_t *verdict)
{
    const call_t *known = find(session, call, host);
    if (verdict->decision > DECISION_ASK)
        return refuse(verdict->reason ? verdict->reason : "A rule denies this host.");
    if (verdict->decision == DECISION_ALLOW || (known && known->phase == CALL_ALLOWED))
        return (admission_t){.kind = ADMISSION_ALLOW};
    if (known && known->refusal)
        return refuse(arena_strdup(arena, known->refusal));
    if (known && !is_withdrawn(known))
        return (admission_t){.kind = ADMISSION_WAIT};
    if (!connection_may_be_made(session, call))
        return refuse("The call was being stopped.");
    const char *cause = obstacle(session, call, host);
    if (cause)
        return refuse(unasked(arena, host, cause, verdict));
    if (session->paused || session_host_request_count(session) >= HOST_REQUEST_COUNT_MAX)
        return (admission_t){.kind = ADMISSION_WAIT};

    event_t request = gate_request(arena, call, verdict);
    request.turn = session_request_turn(session, call);
    request.request_opened.host = host;
    /* Until the registry names the request, this tells it from the one that it follows. */
    request.request_opened.request = known ? arena_strdup(arena, known->request) : NULL;
    return (admission_t){ADMISSION_ASK, .request = request};
}

bool connection_report_is_new(const session_t *session, const request_opened_event_t *reported)
{
    const call_t *known = find(session, reported->call, reported->host);
    return !known || text_equal(known->request, reported->request);
}

const char *connections_check(const session_t *session, const event_t *opened)
{
    const request_opened_event_t *request = &opened->request_opened;
    const call_t *known = find(session, request->call, request->host);
    if (request->kind != REQUEST_PERMISSION || strlen(request->host) > HOST_SIZE_MAX)
        return "it is no request for a host";
    if (known && !is_withdrawn(known))
        return "that host has been asked about";
    if (session_host_request_count(session) >= HOST_REQUEST_COUNT_MAX)
        return "too many requests for hosts are open";
    if (!opened->copied && !connection_may_be_made(session, request->call))
        return "what makes the connection is being stopped";
    if (!opened->copied)
        return obstacle(session, request->call, request->host);
    /* A copy has the conversation of its source, but not its tasks. */
    return known || session->connections.count < HOST_COUNT_MAX ? NULL : "it is one host too many";
}

call_t *connections_add(session_t *session, const event_t *opened, arena_t *arena)
{
    const request_opened_event_t *request = &opened->request_opened;
    const call_t *open = session_call(session, request->call);
    call_t *known = find(session, request->call, request->host);
    if (known)
        LIST_DROP(&session->connections, known);
    call_t *added = LIST_PUSH(arena, &session->connections);
    *added =
        (call_t){.call = request->call, .name = open ? open->name : "bash", .seq = opened->seq};
    return added;
}

void connections_on_closed(call_t *connection, const request_closed_event_t *closed, arena_t *arena)
{
    connection->phase = answer_allows(closed->answer) ? CALL_ALLOWED : CALL_NEW;
    connection->summary = NULL;
    if (connection->phase == CALL_ALLOWED || !closed->answer)
        return;
    connection->refusal =
        closed->text
            ? arena_printf(arena, "The user declined the connection to %s, and said: %s",
                           connection->host, text_line(arena, closed->text, WORDS_SIZE_MAX))
            : arena_printf(arena, "The user declined the connection to %s.", connection->host);
}

void connections_forget(session_t *session, const event_t *event)
{
    call_list_t *all = &session->connections;
    for (size_t i = all->count; i-- > 0;) {
        call_t *known = &all->items[i];
        bool runs = session_call(session, known->call) ||
                    session_background(session, known->call) || is_script(session, known->call);
        bool is_of_ended_turn = event->type == EVENT_TURN_ENDED && !session->run.started;
        if (known->phase != CALL_ASKING && (!runs || (is_of_ended_turn && is_withdrawn(known))))
            LIST_DROP(all, known);
    }
}
