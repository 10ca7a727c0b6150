#include "actors/registry/session/txn.h"

#include "actors/registry/db/catalog.h"
#include "actors/registry/db/disk.h"
#include "actors/registry/db/uptime.h"
#include "actors/registry/feed/stream_buffer.h"

void change_begin(change_t *self, registry_t *registry, const session_t *session)
{
    *self = (change_t){.registry = registry, .session = *session, .earlier = *session};
    if (!session->id)
        return;
    event_list_t pieces = drafts_pieces(registry, session->id);
    LIST_EACH (piece, &pieces)
        change_try(self, *piece);
}

bool change_open(change_t *self, registry_t *registry, const envelope_t *in, const char *id)
{
    session_t session;
    if (!catalog_need_session(registry, in, id, &session))
        return false;
    bool stops = in->msg.type == MSG_STOP || in->msg.type == MSG_KILL_TASK || session.deleted ||
                 in->msg.type == MSG_PAUSE ||
                 (session_is_ending(&session) && in->msg.type != MSG_PROMPT);
    LIST_EACH (running, &session.background)
        stops |= running->doomed && in->msg.type == MSG_REPORT;
    if (!stops && !disk_has_room(registry, in))
        return false;
    change_begin(self, registry, &session);
    return true;
}

int64_t change_next_seq(const change_t *self)
{
    return self->registry->head + (int64_t)self->events.count + 1;
}

/* The roles that have work in the session and care about an event of this type. */
static unsigned concerned(const session_t *session, const event_t *event)
{
    if (event_is_piece(event) || event->type == EVENT_NOTICE || event->type == EVENT_CONTEXT)
        return 0;
    /* Servers go on running between turns. */
    bool disowns = event->type == EVENT_SERVERS_GIVEN || event->type == EVENT_SESSION_DELETED;
    unsigned roles = disowns && session->served ? 1U << ROLE_MCP : 0;
    for (role_t role = 1; role < kind_role.count; role++)
        roles |= (unsigned)session_needs(session, role) << role;
    bool is_routine = event->type == EVENT_TOOL_CALLED || event->type == EVENT_TOOL_STARTED ||
                      event->type == EVENT_TOOL_FINISHED || event->type == EVENT_BUDGET_CHECKED ||
                      event->type == EVENT_TURN_PREPARED || event->type == EVENT_TOOLS_LISTED ||
                      (event->type == EVENT_MESSAGE_ENDED && !session->run.interruptions);
    return is_routine ? roles & ~(1U << ROLE_COORDINATOR | 1U << ROLE_WORKSPACE) : roles;
}

/* How much of the time since the session's last event was no work. */
static int64_t time_away_ms(const change_t *self)
{
    const session_t *session = &self->session;
    uptime_t *uptime = self->registry->uptime;
    uptime_look(uptime, self->registry->head);
    return session_is_held(session) ? uptime_away_ms(uptime, session->revision, session->updated)
                                    : 0;
}

const char *change_try(change_t *self, event_t event)
{
    event.copied |= self->copying;
    const char *objection = session_objection(&self->session, &event);
    if (objection)
        return objection;
    event.seq = change_next_seq(self);
    if (!self->copying || !event.time)
        event.time = self->registry->peer->wall_ms;
    event.away_ms = self->copying ? 0 : time_away_ms(self);
    if (self->session.id)
        event.session = self->session.id;
    self->roles |= concerned(&self->session, &event);
    session_apply(&self->session, &event, self->registry->scratch);
    self->roles |= concerned(&self->session, &event);
    *LIST_PUSH(self->registry->scratch, &self->events) = event;
    return NULL;
}

void change_add(change_t *self, event_t event)
{
    const char *objection = change_try(self, event);
    assert(!objection);
}

event_t change_event(const change_t *self, int64_t seq)
{
    int64_t index = seq - self->registry->head - 1;
    return index >= 0 ? self->events.items[index]
                      : catalog_event(self->registry, seq, self->session.id);
}
