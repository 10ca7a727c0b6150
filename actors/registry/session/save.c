#include "actors/registry/session/save.h"

#include "actors/registry/db/catalog.h"
#include "actors/registry/db/log.h"
#include "actors/registry/db/vault_refs.h"
#include "actors/registry/db/writers.h"
#include "actors/registry/feed/followers.h"
#include "actors/registry/feed/live_output.h"
#include "actors/registry/feed/purger.h"
#include "actors/registry/feed/stream_buffer.h"
#include "actors/registry/feed/watchers.h"
#include "actors/registry/session/own_tools.h"
#include "actors/registry/session/subagents.h"

/* False if that session has been purged or is damaged. */
static bool open_relative(change_t *relative, const change_t *change, const char *id)
{
    session_t session;
    if (!id || catalog_session(change->registry, id, &session) != ROW_FOUND)
        return false;
    change_begin(relative, change->registry, &session);
    return true;
}

static void pass_down(const change_t *saved, event_t event)
{
    change_t child;
    LIST_EACH (agent, &saved->session.agents)
        if (open_relative(&child, saved, agent->agent) && !change_try(&child, event))
            change_save(&child);
}

/* Its tasks are stopped too, since nobody would hear of their end. */
static void stop_subagent(const change_t *saved, const char *agent)
{
    change_t child;
    if (open_relative(&child, saved, agent) &&
        change_stop(&child, (stop_event_t){1, child.session.turn_count, true, NULL}))
        change_save(&child);
}

static void tell_subagents(const change_t *saved, const event_t *event)
{
    const session_updated_event_t *updated = &event->session_updated;
    if (event->type == EVENT_AGENT_STARTED && !event->copied) {
        change_t child;
        subagent_begin(&child, saved, &event->agent_started);
        change_save(&child);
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

static void tell_parent(const change_t *saved)
{
    change_t parent;
    if (!open_relative(&parent, saved, saved->session.parent))
        return;
    size_t piece_count = parent.events.count;
    bool has_ended = subagent_report(&parent, saved);
    if (parent.events.count > piece_count)
        change_save(&parent);
    if (has_ended)
        stop_subagent(saved, saved->session.id);
}

void change_save(change_t *self)
{
    registry_t *registry = self->registry;
    const session_t *session = &self->session;
    while (change_advance(self) || own_tools_run_next(self))
        continue;
    drafts_drop(registry, session->id);
    if (!self->events.count)
        return;

    log_append(registry, &self->events);
    catalog_save_session(registry, &self->events, session, self->earlier.revision, self->roles);
    secrets_release(registry, &self->events, session);
    secrets_count_list(registry, &self->earlier, session);
    writers_update(registry, &self->events, session);

    glimpses_review(registry, session);
    watchers_stir(registry, self->roles);
    followers_stir(registry, session->id);
    if (session->deleted)
        purger_wake(registry->purger);

    LIST_EACH (event, &self->events)
        tell_subagents(self, event);
    tell_parent(self);
    LIST_EACH (agent, &session->agents)
        if (agent->doomed)
            stop_subagent(self, agent->agent);
}

void change_save_pieces(registry_t *registry, const session_t *session)
{
    change_t change;
    change_begin(&change, registry, session);
    change_save(&change);
}
