#include "actors/registry/handlers/rewind_merge.h"

#include "actors/registry/db/account.h"
#include "actors/registry/db/catalog.h"
#include "actors/registry/db/log.h"
#include "actors/registry/db/points.h"
#include "actors/registry/db/vault_refs.h"
#include "actors/registry/db/writers.h"
#include "actors/registry/handlers/handlers.h"
#include "actors/registry/session/save.h"
#include "proto/base/map.h"
#include "proto/base/text.h"

#include <inttypes.h>

enum { TERM_SIZE_MAX = 64 * KIB };

typedef struct {
    char *name;
    caller_t caller;
    char *session;
    char *key;
} waiter_t;

struct waiters {
    map_t *by_name;
};

/* Replies. */

static void waiter_free(void *object)
{
    waiter_t *waiter = object;
    free(waiter->caller.from);
    free(waiter->session);
    free(waiter->key);
    free(waiter->name);
    free(waiter);
}

static void await(registry_t *self, const envelope_t *in, const char *session, const char *key)
{
    const char *name = arena_printf(self->scratch, "%s %" PRId64, in->header.from, in->header.id);
    if (map_get(self->waiters->by_name, name))
        return;
    waiter_t *waiter = mem_alloc(sizeof *waiter);
    *waiter = (waiter_t){
        .name = mem_strdup(name), .session = mem_strdup(session), .key = mem_strdup(key)};
    caller_set(&waiter->caller, &in->header);
    map_put(self->waiters->by_name, name, waiter);
}

static msg_t reply_to(const event_t *started, const event_t *ended)
{
    const rewind_started_event_t *rewind = &started->rewind_started;
    const merge_ended_event_t *merge = &ended->merge_ended;
    if (started->type == EVENT_DAMAGED || ended->type == EVENT_DAMAGED)
        return (msg_t){MSG_REFUSED,
                       .refused = {REFUSAL_DAMAGED,
                                   (ended->type == EVENT_DAMAGED ? ended : started)->damaged.text}};
    bool merges = ended->type == EVENT_MERGE_ENDED;
    const char *failure = merges ? merge->failure : ended->rewind_ended.failure;
    if (failure)
        return (msg_t){
            MSG_REFUSED,
            .refused = {merges && merge->stopped ? REFUSAL_STOPPED : REFUSAL_INVALID, failure}};
    if (merges)
        return (msg_t){MSG_MERGED, .merged = {merge->into, merge->commit}};
    return (msg_t){MSG_REWOUND, .rewound = {rewind->before, rewind->goal, ended->rewind_ended.files,
                                            ended->rewind_ended.left}};
}

void operations_serve(registry_t *self)
{
    MAP_EACH (waiter_t, waiter, self->waiters->by_name, self->scratch) {
        event_t started;
        event_t ended;
        /* An unknown operation was not saved, and its request has been refused. */
        bool known = log_operation(self, waiter->session, waiter->key, &started, &ended);
        if (known && !ended.type)
            continue;
        if (known) {
            header_t asked = caller_header(&waiter->caller);
            msg_t reply = reply_to(&started, &ended);
            peer_reply(self->peer, &asked, &reply, NULL);
        }
        map_remove(self->waiters->by_name, waiter->name);
        waiter_free(waiter);
    }
}

static void operations_close(void *object)
{
    struct waiters *self = object;
    map_destroy(&self->by_name, waiter_free);
}

void operations_open(registry_t *self)
{
    self->waiters = arena_alloc(self->arena, sizeof *self->waiters);
    self->waiters->by_name = map_new();
    arena_adopt(self->arena, self->waiters, operations_close);
}

/* Requests. */

/* False if the request has been refused, or is a repeat, which then waits for the first's end. */
static bool open_operation(txn_t *txn, registry_t *self, const envelope_t *in, const char *id,
                           const char *key)
{
    if (log_operation(self, id, key, &(event_t){0}, &(event_t){0})) {
        await(self, in, id, key);
        return false;
    }
    if (!txn_open(txn, self, in, id))
        return false;
    const session_t *session = &txn->session;
    const char *invalid = session_validate(session, &(event_t){.type = EVENT_MERGE_STARTED});
    if (session->turns.count)
        return REFUSE(self, in, REFUSAL_STALE,
                      "turn %" PRId64 " has not ended; `troupe wait %s` or `troupe stop %s` first",
                      session->turns.items->turn, id, id);
    if (session->subagents.count)
        return REFUSE(self, in, REFUSAL_STALE,
                      "a subagent is at work; `troupe wait --tasks %s` or `troupe stop %s` first",
                      id, id);
    if (invalid)
        return REFUSE(self, in, REFUSAL_STALE, "%s; see `troupe log %s`", invalid, id);
    return true;
}

/* Saves the operation for the workspace to carry out, with the request's environment. */
static void hand_over(txn_t *txn, const envelope_t *in)
{
    registry_t *self = txn->registry;
    const char *secrets = vault_refs_save(self, in, &in->secrets);
    if (!secrets)
        return;
    vault_refs_hold(self, txn->session.id, VAULT_REF_OF_OPERATION, secrets);
    txn_save(txn);
    await(self, in, txn->session.id, txn->session.operation.key);
}

/* The ranges with the turns from `first` to `last` added. No range goes beyond `last`. */
static range_list_t joined(arena_t *arena, const range_list_t *ranges, int64_t first, int64_t last)
{
    range_list_t all = {0};
    LIST_EACH (range, ranges) {
        if (range->last + 1 < first || first > last)
            *LIST_PUSH(arena, &all) = *range;
        else if (range->first < first)
            first = range->first;
    }
    if (first <= last)
        *LIST_PUSH(arena, &all) = (range_t){first, last};
    return all;
}

/* The last turn that is not in these ranges. */
static int64_t last_turn_kept(const session_t *session, const range_list_t *ranges)
{
    const range_t *last = ranges->count ? &ranges->items[ranges->count - 1] : NULL;
    return last && last->last == session->turn_count ? last->first - 1 : session->turn_count;
}

/* The turns that came after the rewind were built on it, and go with it. */
static int plan_undo(registry_t *self, const session_t *session, goal_t *goal, err_t *err)
{
    const goal_t *undo = &session->undo;
    int64_t first = session->undo_last + 1;
    if (!undo->tree && !undo->chat)
        return err_set(err, "this session has no rewind to undo");
    goal->chat = undo->chat;
    if (undo->chat)
        goal->rewound = joined(self->scratch, &undo->rewound, first, session->turn_count);
    if (undo->tree) {
        goal->changesets = points_to_undo(self, session);
        goal->reverted = joined(self->scratch, &undo->reverted, first, session->turn_count);
    }
    return 0;
}

static int plan_to_turn(registry_t *self, const session_t *session, const rewind_msg_t *rewind,
                        rewind_started_event_t *started, err_t *err)
{
    goal_t *goal = &started->goal;
    goal->chat = rewind->chat || !rewind->files;
    const range_list_t *gone = goal->chat ? &session->rewound : &session->reverted;
    int64_t turn = started->before = rewind->turn ? rewind->turn : last_turn_kept(session, gone);
    if (!turn)
        return err_set(err, "this session has no turn left to rewind; see `troupe show`");
    if (points_check_turn(session, turn, err) != 0)
        return -1;
    if (goal->chat && session->agent)
        return err_set(err,
                       "the hosted agent %s keeps its own conversation, which troupe cannot "
                       "rewind; use --files",
                       session->agent);
    if (goal->chat ? ranges_contain(gone, turn) && ranges_contain(gone, turn - 1)
                   : last_turn_kept(session, gone) < turn)
        return err_set(err, "turn %" PRId64 " has been rewound already; --undo takes that back",
                       turn);
    if (goal->chat)
        goal->rewound = joined(self->scratch, &session->rewound, turn, session->turn_count);
    if (rewind->chat && !rewind->files)
        return 0;
    goal->reverted = joined(self->scratch, &session->reverted, turn, session->turn_count);
    return points_to_rewind(self, session, turn, &goal->changesets, err);
}

static int plan_rewind(registry_t *self, const session_t *session, const rewind_msg_t *rewind,
                       rewind_started_event_t *started, err_t *err)
{
    goal_t *goal = &started->goal;
    if (rewind->undo ? plan_undo(self, session, goal, err)
                     : plan_to_turn(self, session, rewind, started, err))
        return -1;
    if (goal->rewound.count > REWOUND_COUNT_MAX || goal->reverted.count > REWOUND_COUNT_MAX)
        return err_set(err,
                       "this session has been rewound in %d places, which is the limit; rewind "
                       "further back, or go on in a new session",
                       REWOUND_COUNT_MAX);
    if (!goal->changesets.count)
        return 0;
    goal->tree = goal->changesets.items->from;
    goal->force = rewind->force;
    const char *writer = writers_now(self, session);
    return writer ? err_set(err,
                            "another session, %s, is writing in the same folder; wait for it or "
                            "stop it, or rewind the conversation alone with --chat",
                            writer)
                  : 0;
}

const char *operations_end_rewind(txn_t *txn, event_t event)
{
    const session_t *session = &txn->session;
    bool moves = session->operation.goal.chat && !event.rewind_ended.failure;
    event.rewind_ended.rewound = moves ? session->operation.goal.rewound : session->rewound;
    if (moves || !session->seen)
        event.rewind_ended.seen = points_seen(txn->registry, session->id, session->turn_count,
                                              &event.rewind_ended.rewound);
    return txn_try(txn, event);
}

void on_rewind(void *context, const envelope_t *in)
{
    registry_t *self = context;
    const rewind_msg_t *rewind = &in->msg.rewind;
    txn_t txn;
    if (!open_operation(&txn, self, in, rewind->session, rewind->key))
        return;
    if (rewind->revision.known && rewind->revision.value != txn.session.revision) {
        peer_refuse(self->peer, &in->header, REFUSAL_STALE,
                    "the session is at revision %" PRId64 ", not %" PRId64
                    "; look at `troupe show`, and try again",
                    txn.session.revision, rewind->revision.value);
        return;
    }
    rewind_started_event_t started = {.key = rewind->key};
    err_t err;
    if (plan_rewind(self, &txn.session, rewind, &started, &err) != 0) {
        peer_refuse(self->peer, &in->header, REFUSAL_INVALID, "%s", err.text);
        return;
    }
    if (rewind->dry_run) {
        peer_reply(self->peer, &in->header,
                   &(msg_t){MSG_REWOUND, .rewound = {started.before, .goal = started.goal}}, NULL);
        return;
    }
    txn_add(&txn, (event_t){EVENT_REWIND_STARTED, .rewind_started = started});
    if (started.goal.tree) {
        hand_over(&txn, in);
        return;
    }
    operations_end_rewind(&txn, (event_t){EVENT_REWIND_ENDED, .rewind_ended.key = rewind->key});
    txn_save(&txn);
    await(self, in, rewind->session, rewind->key);
}

static int check_terms(arena_t *arena, const merge_msg_t *merge, err_t *err)
{
    const merge_terms_t *terms = &merge->terms;
    if ((terms->message && text_is_blank(terms->message)) ||
        (terms->check && text_is_blank(terms->check)))
        return err_set(err, "the merge's message or check is blank; give one, or leave it out");
    if ((terms->message && strlen(terms->message) > TERM_SIZE_MAX) ||
        (terms->check && strlen(terms->check) > TERM_SIZE_MAX))
        return err_set(err, "the merge's message and check may each have at most %d KiB",
                       TERM_SIZE_MAX / KIB);
    return prompts_check_settings(arena, &merge->settings, err);
}

void on_merge(void *context, const envelope_t *in)
{
    registry_t *self = context;
    const merge_msg_t *merge = &in->msg.merge;
    txn_t txn;
    if (!open_operation(&txn, self, in, merge->session, merge->key))
        return;
    if (!txn.session.worktree.base) {
        peer_refuse(self->peer, &in->header, REFUSAL_INVALID,
                    "session %s has no worktree, so there is nothing to merge; `troupe run "
                    "--worktree` starts a session with one",
                    merge->session);
        return;
    }
    if (session_task_count(&txn.session)) {
        peer_refuse(self->peer, &in->header, REFUSAL_STALE,
                    "a background task is running, and its end may wake the model to change more; "
                    "`troupe tasks %s` lists them, and `troupe stop %s --tasks` ends them",
                    merge->session, merge->session);
        return;
    }
    err_t err;
    if (check_terms(self->scratch, merge, &err) != 0) {
        peer_refuse(self->peer, &in->header, REFUSAL_INVALID, "%s", err.text);
        return;
    }
    const merge_terms_t *terms = &merge->terms;
    settings_t settings = prompts_with_defaults(merge->settings);
    if (terms->check || terms->resolve) /* its scripts and prompts run under them */
        txn_use_settings(&txn, &settings);
    const char *account = terms->message ? NULL : account_of_work(self, &txn.session);
    txn_add(&txn, (event_t){EVENT_MERGE_STARTED,
                            .merge_started = {merge->key, merge->no_verify, *terms, account}});
    hand_over(&txn, in);
}
