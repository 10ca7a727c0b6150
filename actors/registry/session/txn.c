#include "actors/registry/session/txn.h"

#include "actors/registry/db/catalog.h"
#include "actors/registry/db/disk.h"
#include "actors/registry/db/uptime.h"
#include "actors/registry/feed/stream_buffer.h"
#include "proto/session/jobs/time_limit.h"
#include "proto/session/occasions.h"

void txn_begin(txn_t *self, registry_t *registry, const session_t *session)
{
    *self = (txn_t){.registry = registry, .session = *session, .earlier = *session};
    if (!session->id)
        return;
    event_list_t pieces = stream_buffers_pieces(registry, session->id);
    LIST_EACH (piece, &pieces)
        txn_try(self, *piece);
}

/* Whether the request stops work, or helps to end work that has been stopped. Such a request is
 * served even on a full disk, from the reserve. */
static bool helps_to_stop(const session_t *session, msg_type_t type)
{
    if (type == MSG_STOP || type == MSG_KILL_TASK || type == MSG_PAUSE || session->deleted)
        return true;
    if (session_is_ending(session))
        return type != MSG_PROMPT;
    bool is_stopping = session->script.stopping;
    LIST_EACH (running, &session->background)
        is_stopping |= running->stopping;
    return is_stopping && type == MSG_REPORT;
}

bool txn_open(txn_t *self, registry_t *registry, const envelope_t *in, const char *id)
{
    session_t session;
    if (!catalog_need_session(registry, in, id, &session) ||
        (!helps_to_stop(&session, in->msg.type) && !disk_has_room(registry, in)))
        return false;
    txn_begin(self, registry, &session);
    return true;
}

int64_t txn_next_seq(const txn_t *self)
{
    return self->registry->head + (int64_t)self->events.count + 1;
}

/* The roles that have work in the session and care about an event of this type. */
static unsigned roles_concerned(const session_t *session, const event_t *event)
{
    if (event_is(event, WAKES_NOBODY))
        return 0;
    unsigned roles = event_is(event, ENDS_SERVERS) && session->had_servers ? 1U << ROLE_MCP : 0;
    for (role_t role = 1; role < kind_role.count; role++)
        roles |= (unsigned)session_needs(session, role) << role;
    /* The coordinator must see a reply that ends a run of interruptions. */
    bool is_routine = event_is(event, MID_TURN) &&
                      !(event->type == EVENT_MESSAGE_ENDED && session->run.interruptions);
    return is_routine ? roles & ~(1U << ROLE_COORDINATOR | 1U << ROLE_WORKSPACE) : roles;
}

/* How much of the time since the session's last event was no work. */
static int64_t time_away_ms(const txn_t *self)
{
    const session_t *session = &self->session;
    uptime_t *uptime = self->registry->uptime;
    uptime_look(uptime, self->registry->head);
    return session_script_is_timed(session) || session_has_executor(session) ||
                   session_hosted_turn_is_timed(session)
               ? uptime_away_ms(uptime, session->revision, session->updated)
               : 0;
}

int64_t txn_active_ms(const txn_t *self)
{
    const session_t *session = &self->session;
    if (!session_script_is_timed(session))
        return session->active_ms;
    return session->active_ms + self->registry->peer->wall_ms - session->updated -
           time_away_ms(self);
}

static void note_moment(txn_t *self, const event_t *event)
{
    const session_t *session = &self->session;
    const turn_t checked = {event->turn, session->checking.settings,
                            .hook_points = session->hook_points};
    bool is_of_check = event->turn && event->turn == session->checking.turn &&
                       (event->type == EVENT_CHECK_ENDED || event->type == EVENT_REQUEST_OPENED);
    const turn_t *turn = is_of_check ? &checked : session_turn(session, event->turn);
    if (!turn || !turn->hook_points || event->copied)
        return;
    moment_t moment = {event->seq, .turn = *turn};
    if (event->type == EVENT_TOOL_FINISHED)
        moment.call = *session_call(session, event->tool_finished.call);
    *LIST_PUSH(self->registry->scratch, &self->moments) = moment;
}

const char *txn_try(txn_t *self, event_t event)
{
    event.copied |= self->copying;
    const char *invalid = session_validate(&self->session, &event);
    if (invalid)
        return invalid;
    event.seq = txn_next_seq(self);
    if (!self->copying || !event.time)
        event.time = self->registry->peer->wall_ms;
    event.away_ms = self->copying ? 0 : time_away_ms(self);
    if (self->session.id)
        event.session = self->session.id;
    self->roles |= roles_concerned(&self->session, &event);
    note_moment(self, &event);
    session_apply(&self->session, &event, self->registry->scratch);
    self->roles |= roles_concerned(&self->session, &event);
    *LIST_PUSH(self->registry->scratch, &self->events) = event;
    return NULL;
}

void txn_add(txn_t *self, event_t event)
{
    const char *invalid = txn_try(self, event);
    assert(!invalid);
}

event_t txn_event(const txn_t *self, int64_t seq)
{
    int64_t index = seq - self->registry->head - 1;
    assert(index < (int64_t)self->events.count);
    return index >= 0 ? self->events.items[index]
                      : catalog_event(self->registry, seq, self->session.id);
}

event_t txn_called(const txn_t *self, const call_t *call)
{
    event_t called = txn_event(self, call->seq);
    return call->hooks.amended ? event_amended(called, txn_event(self, call->hooks.amended))
                               : called;
}
