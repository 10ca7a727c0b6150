#include "actors/registry/session/save.h"

#include "actors/registry/db/catalog.h"
#include "actors/registry/db/log.h"
#include "actors/registry/db/vault_refs.h"
#include "actors/registry/db/writers.h"
#include "actors/registry/feed/followers.h"
#include "actors/registry/feed/purger.h"
#include "actors/registry/feed/stream_buffer.h"
#include "actors/registry/feed/watchers.h"
#include "actors/registry/session/hooks.h"
#include "actors/registry/session/merges.h"
#include "actors/registry/session/notifications.h"
#include "actors/registry/session/own_tools.h"
#include "actors/registry/session/scripts.h"
#include "proto/base/json.h"
#include "proto/base/text.h"
#include "proto/os/clip.h"
#include "proto/session/fence.h"
#include "proto/session/kinds/agent_kind.h"
#include "store/config/mcp_servers.h"
#include "store/home/vault.h"

enum { REPLY_SIZE_MAX = RESULT_SIZE_MAX - KIB };

/* False if that session has been purged or is damaged. */
static bool open_relative(txn_t *relative, const txn_t *txn, const char *id)
{
    session_t session;
    if (!id || catalog_session(txn->registry, id, &session) != ROW_FOUND)
        return false;
    txn_begin(relative, txn->registry, &session);
    return true;
}

/* From the parent to the subagent. */

/* The input of the `agent` call with this id. */
static json_object *input_of(const txn_t *saved, const char *call)
{
    registry_t *registry = saved->registry;
    const char *input = NULL;
    for (event_t event = {0};
         !input && catalog_event_before(registry, saved->session.id, &event);) {
        if (event.type == EVENT_HOOK_ENDED && text_equal(event.hook_ended.call, call))
            input = event.hook_ended.input;
        else if (event.type == EVENT_TOOL_CALLED && text_equal(event.tool_called.call, call))
            input = event.tool_called.input;
    }
    return json_parse_object(registry->scratch, input);
}

static void hand_down_servers(txn_t *child, const char *hash)
{
    registry_t *registry = child->registry;
    secrets_t list;
    err_t ignored; /* the parent's turn has told of it */
    if (hash && vault_get(registry->scratch, registry->actor->home, hash, &list, &ignored) == 0)
        txn_add(child, (event_t){EVENT_SERVERS_GIVEN,
                                 .servers_given = {
                                     hash, servers_names(registry->scratch, &list.servers)}});
}

static void start_subagent(const txn_t *saved, const agent_started_event_t *started)
{
    registry_t *registry = saved->registry;
    const session_t *parent = &saved->session;
    const turn_t *turn = session_current(parent);
    settings_t settings;
    bool has_settings = catalog_settings(registry, turn->settings, &settings);
    assert(has_settings); /* its call has just been judged by them */
    json_object *input = input_of(saved, started->call);
    const agent_kind_t *named = agent_kind_named(&settings, json_str(input, "type"));
    assert(named); /* likewise */
    agent_kind_t kind = agent_kind_within(registry->scratch, named, &parent->kind);
    agent_kind_apply(&kind,
                     parent->budget.cost.known || catalog_is_cost_limited_above(registry, *parent),
                     &settings);
    bool has_kind = parent->kind.name || !text_is_blank(json_str(input, "type"));

    txn_t child;
    txn_begin(&child, registry, &(session_t){0});
    txn_add(&child,
            (event_t){EVENT_SESSION_CREATED, .session = started->agent,
                      .session_created = {.cwd = parent->cwd,
                                          .root = parent->root,
                                          .model = settings.model,
                                          .kind = has_kind ? kind : (agent_kind_t){0},
                                          .effort = kind.effort ? kind.effort : parent->effort,
                                          .fallback = parent->fallback,
                                          .mode = parent->mode,
                                          .allow = parent->allow,
                                          .deny = parent->deny,
                                          .parent = parent->id,
                                          .ancestor = session_sandbox_owner(parent),
                                          .sandbox = parent->sandbox_chosen,
                                          .granted = parent->granted_here,
                                          .folders = parent->folders,
                                          .guidance = parent->guidance,
                                          .branch = parent->branch,
                                          .worktree = {.folder = parent->worktree.folder,
                                                       .origin = parent->worktree.origin}}});
    hand_down_servers(&child, parent->servers);
    const char *job = json_str(input, "prompt");
    prompt_event_t prompt = {.text = job ? fence_meant(registry->scratch, job) : "",
                             .origin = ORIGIN_AGENT,
                             .unattended = turn->unattended,
                             .versioned = parent->versioned};
    txn_queue(&child, prompt, &settings, vault_refs_name(registry, parent->id, turn->turn, NULL));
    txn_save(&child);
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
        start_subagent(saved, &event->agent_started);
    } else if (event->type == EVENT_SESSION_PAUSED || event->type == EVENT_SESSION_UNPAUSED ||
               event->type == EVENT_RULES_GRANTED) {
        pass_down(saved, *event);
    } else if (event->type == EVENT_SESSION_UPDATED) {
        session_updated_event_t shared = {.mode = updated->mode,
                                          .allow = updated->allow,
                                          .deny = updated->deny,
                                          .sandbox = updated->sandbox,
                                          .granted = updated->granted,
                                          .folders = updated->folders,
                                          .no_folders = updated->no_folders};
        if (!record_is_empty(kind_event.variants[EVENT_SESSION_UPDATED], &shared))
            pass_down(saved, (event_t){EVENT_SESSION_UPDATED, .session_updated = shared});
    }
}

/* From the subagent to the parent. */

static const char *last_reply(registry_t *registry, const char *session)
{
    const char *text = log_last_reply(registry, session, &(range_list_t){0});
    bytes_t all =
        fence_unescape(registry->scratch, (bytes_t){text ? text : "", text ? strlen(text) : 0});
    if (all.size <= REPLY_SIZE_MAX)
        return all.data;
    return clip_ends(registry->scratch, all, all, (int64_t)all.size,
                     arena_printf(registry->scratch, "what `troupe log %s` prints", session),
                     REPLY_SIZE_MAX);
}

static const char *result_of(registry_t *registry, const session_t *child)
{
    const outcome_t *ended = &child->last;
    if (ended->status == TURN_COMPLETED)
        return last_reply(registry, child->id);
    return arena_printf(
        registry->scratch,
        "The subagent %s before it had finished, and may have done part of the job: %s",
        ended->status == TURN_FAILED ? "failed" : "was stopped",
        ended->message ? ended->message : "the user stopped it.");
}

static void end_subagent(txn_t *parent, subagent_t agent, const session_t *child)
{
    const outcome_t *ended = &child->last;
    bool by_user = ended->reason == REASON_USER;
    const char *result = result_of(parent->registry, child);
    bool awaited = !agent.background && session_call(&parent->session, agent.call);
    txn_add(parent, (event_t){EVENT_AGENT_ENDED, .turn = awaited ? agent.turn : 0,
                              .agent_ended = {agent.agent, ended->status}});
    if (awaited) {
        result_t failure = by_user ? RESULT_CANCELLED : RESULT_ERROR;
        txn_finish_call(parent, agent.call, ended->status == TURN_COMPLETED ? RESULT_OK : failure,
                        result);
        if (by_user && !agent.stopping)
            txn_stop(parent, (stop_event_t){.first = agent.turn, .last = agent.turn});
    } else if (agent.background && !agent.stopping && !by_user) {
        txn_wake(parent, ORIGIN_AGENT, agent.agent,
                 arena_printf(parent->registry->scratch, "Subagent %s has ended.\n%s", agent.agent,
                              result));
    }
}

/* Copies a subagent's request, or its answer, to the parent: as part of the parent's turn, if that
 * waits for this subagent. */
static void forward_request(txn_t *parent, event_t event)
{
    const subagent_t *agent = session_subagent(&parent->session, event.session);
    if (event.type == EVENT_REQUEST_OPENED) {
        if (!agent)
            return;
        event.request_opened.call = agent->call;
        if (!event.request_opened.agent)
            event.request_opened.agent = event.session;
    }
    event.turn = agent && session_call(&parent->session, agent->call) ? agent->turn : 0;
    event.copied = true;
    txn_try(parent, event);
}

/* An outage may last for hours, and whoever follows the parent would see only a silent call. */
static void tell_of_outage(txn_t *parent, const txn_t *saved)
{
    const session_t *child = &saved->session;
    const subagent_t *agent = session_subagent(&parent->session, child->id);
    bool has_begun = child->run.failures && !saved->earlier.run.failures;
    if (!has_begun || !child->run.retry_cause || !agent || agent->background)
        return;
    const char *text = arena_printf(parent->registry->scratch,
                                    "Subagent %s waits to try again (see `troupe show %s`): %s",
                                    child->id, child->id, child->run.retry_cause);
    txn_try(parent, (event_t){EVENT_NOTICE, .turn = agent->turn, .notice = {text}});
}

static void charge(txn_t *parent, const txn_t *saved)
{
    const session_t *now = &saved->session;
    const session_t *before = &saved->earlier;
    bool replied = now->replies > before->replies;
    bool estimated = !replied && now->spent.value > before->spent.value;
    agent_spent_event_t spent = {
        .agent = now->id,
        .cost = {(replied || estimated) && now->spent.known,
                 now->spent.value - before->spent.value},
        .unpriced = replied && !now->cost.known,
        .active_ms = now->active_ms - before->active_ms,
        .estimated = estimated,
    };
    if (replied || estimated || spent.active_ms)
        txn_add(parent, (event_t){EVENT_AGENT_SPENT, .agent_spent = spent});
}

/* Adds to the parent what its subagent's transaction entails: spending, requests, and the end of
 * the job, which lasts until the subagent has no turn and no subagent left. */
static void tell_parent(const txn_t *saved)
{
    const session_t *child = &saved->session;
    txn_t parent;
    if (!open_relative(&parent, saved, child->parent))
        return;
    size_t piece_count = parent.events.count;
    charge(&parent, saved);
    tell_of_outage(&parent, saved);
    LIST_EACH (event, &saved->events)
        if (event->type == EVENT_REQUEST_OPENED || event->type == EVENT_REQUEST_CLOSED)
            forward_request(&parent, *event);
    /* A subagent's tasks are not waited for, since one may be a server that never ends. */
    const subagent_t *agent = session_subagent(&parent.session, child->id);
    bool ends = agent && !child->turns.count && !child->subagents.count;
    if (ends)
        end_subagent(&parent, *agent, child);
    if (parent.events.count > piece_count)
        txn_save(&parent);
    if (ends)
        stop_subagent(saved, child->id);
}

/* The session itself. */

void txn_save(txn_t *self)
{
    registry_t *registry = self->registry;
    const session_t *session = &self->session;
    txn_withdraw_decided(self);
    while (hooks_advance(self) || txn_advance(self) || own_tools_run_next(self) ||
           merges_advance(self) || scripts_advance(self))
        continue;
    notifications_open(self);
    stream_buffers_drop(registry, session->id);
    if (!self->events.count)
        return;

    assert(session->revision == txn_next_seq(self) - 1);
    log_append(registry, &self->events);
    catalog_save_session(registry, &self->events, session, self->earlier.revision, self->roles);
    vault_refs_update(registry, &self->events, &self->earlier, session);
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
