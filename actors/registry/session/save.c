#include "actors/registry/session/save.h"

#include "actors/registry/db/catalog.h"
#include "actors/registry/db/log.h"
#include "actors/registry/db/vault_refs.h"
#include "actors/registry/db/writers.h"
#include "actors/registry/feed/followers.h"
#include "actors/registry/feed/purger.h"
#include "actors/registry/feed/stream_buffer.h"
#include "actors/registry/feed/watchers.h"
#include "actors/registry/session/own_tools.h"
#include "actors/registry/session/subagents.h"

/* False if that session has been purged or is damaged. */
static bool open_relative(txn_t *relative, const txn_t *txn, const char *id)
{
    session_t session;
    if (!id || catalog_session(txn->registry, id, &session) != ROW_FOUND)
        return false;
    txn_begin(relative, txn->registry, &session);
    return true;
}

static void pass_down(const txn_t *saved, event_t event)
{
    txn_t child;
    LIST_EACH (agent, &saved->session.subagents)
        if (open_relative(&child, saved, agent->agent) && !txn_try(&child, event))
            txn_save(&child);
}

/* Stops a subagent, and its tasks too, since nobody would hear of their end. */
static void stop_subagent(const txn_t *saved, const char *agent)
{
    txn_t child;
    if (open_relative(&child, saved, agent) &&
        txn_stop(&child, (stop_event_t){1, child.session.turn_count, true, NULL}))
        txn_save(&child);
}

static void tell_subagents(const txn_t *saved, const event_t *event)
{
    const session_updated_event_t *updated = &event->session_updated;
    if (event->type == EVENT_AGENT_STARTED && !event->copied) {
        txn_t child;
        subagent_begin(&child, saved, &event->agent_started);
        txn_save(&child);
    } else if (event->type == EVENT_SESSION_PAUSED || event->type == EVENT_SESSION_UNPAUSED) {
        pass_down(saved, *event);
    } else if (event->type == EVENT_SESSION_UPDATED &&
               (updated->mode || updated->allow.count || updated->deny.count)) {
        pass_down(saved,
                  (event_t){EVENT_SESSION_UPDATED, .session_updated = {.mode = updated->mode,
                                                                       .allow = updated->allow,
                                                                       .deny = updated->deny}});
    }
}

static void tell_parent(const txn_t *saved)
{
    txn_t parent;
    if (!open_relative(&parent, saved, saved->session.parent))
        return;
    size_t piece_count = parent.events.count;
    bool has_ended = subagent_report(&parent, saved);
    if (parent.events.count > piece_count)
        txn_save(&parent);
    if (has_ended)
        stop_subagent(saved, saved->session.id);
}

void txn_save(txn_t *self)
{
    registry_t *registry = self->registry;
    const session_t *session = &self->session;
    while (txn_advance(self) || own_tools_run_next(self))
        continue;
    stream_buffers_drop(registry, session->id);
    if (!self->events.count)
        return;

    assert(session->revision == txn_next_seq(self) - 1);
    log_append(registry, &self->events);
    catalog_save_session(registry, &self->events, session, self->earlier.revision, self->roles);
    vault_refs_release(registry, &self->events, session);
    vault_refs_count_list(registry, &self->earlier, session);
    writers_update(registry, &self->events, session);

    watchers_notify(registry, self->roles);
    followers_notify(registry, session);
    if (session->deleted)
        purger_wake(registry);

    LIST_EACH (event, &self->events)
        tell_subagents(self, event);
    tell_parent(self);
    LIST_EACH (agent, &session->subagents)
        if (agent->stopping)
            stop_subagent(self, agent->agent);
}

void txn_save_pieces(registry_t *registry, const session_t *session)
{
    txn_t txn;
    txn_begin(&txn, registry, session);
    txn_save(&txn);
}
