/* The routes of the review screen: a session's latest check and merge, merging, and the entries of
 * a `troupe try`. A merge may take any time, so its request is answered once it has started, and
 * the page learns the rest from the log. */
#include "proto/base/text.h"
#include "proto/bus/follower.h"
#include "proto/session/merging/merging.h"
#include "proto/session/session.h"
#include "tools/client/draft.h"
#include "tools/client/format.h"
#include "tools/client/listing.h"
#include "tools/web/api/action.h"
#include "tools/web/api/query.h"
#include "tools/web/api/row.h"

#include <stdlib.h>

/* Following the log, for as long as an action lasts. */

static void stop_following(void *follower)
{
    follower_stop(follower);
}

static void on_refused(void *context, const refused_msg_t *refusal)
{
    action_fail(context, refusal->code == REFUSAL_UNKNOWN ? STATUS_NOT_FOUND : STATUS_CONFLICT,
                "%s", refusal->reason);
}

/* `types` ends with a 0. */
static void follow(action_t *self, follow_msg_t query, const event_type_t *types,
                   const follower_ops_t *ops)
{
    query.session = self->session->id;
    query.types = follow_types(self->arena, types);
    follower_t *follower = arena_alloc(self->arena, sizeof *follower);
    arena_adopt(self->arena, follower, stop_following);
    follower_start(follower, client_peer(self->web->client), &query, ops, self);
}

/* The latest check and merge: the Standing of types.d.ts. */

typedef struct {
    int64_t after; /* the page has all up to this seq */
    buf_t printed; /* by the latest script */
    buf_t check;   /* these two are members of the reply, each after a comma; or empty */
    buf_t merge;
} standing_t;

static void standing_free(void *object)
{
    standing_t *standing = object;
    buf_free(&standing->printed);
    buf_free(&standing->check);
    buf_free(&standing->merge);
}

/* A script's end is in one commit with that of its round, so no cursor falls between them. */
static void on_result(void *context, const event_t *event)
{
    action_t *self = context;
    standing_t *standing = self->own;
    if (event->type == EVENT_SCRIPT_ENDED) {
        buf_free(&standing->printed);
        buf_puts(&standing->printed, event->script_ended.output ? event->script_ended.output : "");
    } else if (event->type == EVENT_CHECK_ENDED) {
        const check_ended_event_t *check = &event->check_ended;
        bool has_run =
            check->exit.known || (check->end != ROUND_STOPPED && check->end != ROUND_BUDGET);
        buf_free(&standing->check);
        json_format(&standing->check, ",'check':{'command':%s,'text':%s,'output':%s}",
                    check->command, format_round(self->arena, check->end, check->round),
                    has_run ? buf_text(&standing->printed) : "");
    } else if (event->type == EVENT_MERGE_ENDED) {
        const merge_ended_event_t *merge = &event->merge_ended;
        buf_free(&standing->merge);
        json_format(&standing->merge, ",'merge':{'key':%s,'failure':%s,'into':%s,'commit':%s}",
                    merge->key, merge->failure, merge->into, merge->commit);
    }
}

/* What the host is doing about the work, or NULL. */
static const char *describe_step(arena_t *arena, const session_t *session)
{
    const operation_t *merge = merge_under_way(session);
    const script_t *script = &session->script;
    if (!merge)
        return session->checking.turn
                   ? ARENA_CONCAT(arena, "Checking: ", session->checking.check.command)
                   : NULL;
    if (merge->failure)
        return "Calling the merge off";
    if (session->resolving.key)
        return session_is_waiting(session)
                   ? "The session is settling a conflict, and needs your answer"
                   : "The session is settling a conflict";
    if (!script->folder)
        return "Merging";
    return ARENA_CONCAT(
        arena, script->kind == SCRIPT_SETUP ? "Setting up" : "Checking", " the merged files",
        session_is_waiting(session) ? ", which needs your answer" : "", ": ", script->command);
}

static bool may_stop_merge(const session_t *session)
{
    return stop_covers_merge(&(stop_event_t){.last = session->turn_count}, session);
}

static void reply_with_standing(void *context, const session_t *state)
{
    action_t *self = context;
    const standing_t *standing = self->own;
    const session_t *session = state ? state : self->session;
    const operation_t *merge = merge_under_way(session);
    /* A fork's `cost` has that of the conversation that it was given. */
    dollars_t spent = session->cost.known ? session->spent : session->cost;
    action_reply(self, "'row':%j,'rounds':%i,'time':%s,'spent':%s,'step':%s,'stop':%s%j%j",
                 row_json(self->arena, session), session->checked.round,
                 format_time_taken(self->arena, session->active_ms),
                 format_cost(self->arena, spent), describe_step(self->arena, session),
                 may_stop_merge(session) ? merge->key : NULL, buf_text(&standing->check),
                 buf_text(&standing->merge));
}

static void read_results(action_t *self, const msg_t *reply)
{
    (void)reply;
    static const follower_ops_t ops = {on_result, reply_with_standing, on_refused};
    static const event_type_t types[] = {EVENT_SCRIPT_ENDED, EVENT_CHECK_ENDED, EVENT_MERGE_ENDED,
                                         0};
    const standing_t *standing = self->own;
    if (self->session->checked.end || self->session->worktree.branch)
        follow(self, (follow_msg_t){.after = standing->after}, types, &ops);
    else
        reply_with_standing(self, NULL);
}

void route_review(route_args_t *args)
{
    int64_t after;
    if (!query_cursor(args, "after", &after))
        return;
    action_t *self = action_new(args);
    standing_t *standing = self->own = arena_alloc(self->arena, sizeof *standing);
    arena_adopt(self->arena, standing, standing_free);
    standing->after = after;
    action_find(self, self->id, read_results);
}

/* Merging. */

typedef struct {
    merge_msg_t merge;
    draft_t draft;
} merging_t;

static int draft_terms(action_t *self, err_t *err)
{
    merging_t *own = self->own;
    config_t config;
    if (config_read(self->arena, client_home(self->web->client)->config, &config, err) != 0 ||
        draft_merge(&own->draft, self->arena, &config, self->session, &own->merge, err) != 0)
        return -1;
    self->notes = own->draft.warnings;
    return 0;
}

static void ignore_event(void *context, const event_t *event)
{
    (void)context, (void)event;
}

static void reply_if_started(void *context, const session_t *state)
{
    action_t *self = context;
    const operation_t *merge = state ? merge_under_way(state) : NULL;
    if (merge && text_equal(merge->key, ((merging_t *)self->own)->merge.key))
        action_reply(self, "");
}

static bool needs_settings(const merge_terms_t *terms)
{
    return terms->check || terms->resolve;
}

/* A merge that is refused, or is over already, is answered by its own reply. */
static void send_merge(action_t *self, const msg_t *reply)
{
    (void)reply;
    static const follower_ops_t ops = {ignore_event, reply_if_started, on_refused};
    static const event_type_t types[] = {EVENT_MERGE_STARTED, 0};
    merging_t *own = self->own;
    follow(self, (follow_msg_t){.after = self->session->revision, .wait = true}, types, &ops);
    action_send(self, &(msg_t){MSG_MERGE, .merge = own->merge},
                needs_settings(&own->merge.terms) ? &own->draft.secrets : NULL, NULL);
}

static void begin_merge(action_t *self, const msg_t *reply)
{
    merging_t *own = self->own;
    own->merge.session = self->session->id;
    if (needs_settings(&own->merge.terms))
        action_offload(self, draft_terms, send_merge);
    else
        send_merge(self, reply);
}

void route_merge(route_args_t *args)
{
    action_t *self = action_new(args);
    merging_t *own = self->own = arena_alloc(self->arena, sizeof *own);
    own->merge = (merge_msg_t){.key = action_text(self, "key"),
                               .terms = {.message = action_text(self, "message"),
                                         .squash = json_flag(self->body, "squash"),
                                         .check = action_text(self, "check"),
                                         .resolve = json_flag(self->body, "resolve")}};
    if (own->merge.key)
        action_find(self, self->id, begin_merge);
    else
        action_fail(self, STATUS_BAD_REQUEST,
                    "a merge needs a key, by which a repeat is known; reload the page");
}

/* The request names its merge by key, so that a repeat cannot stop a later one. */
static void stop_merge(action_t *self, const msg_t *reply)
{
    (void)reply;
    const session_t *session = self->session;
    const operation_t *merge = merge_under_way(session);
    if (merge && text_equal(merge->key, action_text(self, "key")))
        action_send(self,
                    &(msg_t){MSG_STOP, .stop = {session->id, merge->last, .last = merge->last}},
                    NULL, NULL);
    else
        action_reply(self, "");
}

void route_stop_merge(route_args_t *args)
{
    action_t *self = action_new(args);
    action_find(self, self->id, stop_merge);
}

/* The entries of a try. */

typedef struct {
    const char *session;
    int64_t created;
} entry_t;

typedef struct {
    listing_t listing;
    LIST_OF(entry_t) entries; /* one may come more than once */
} race_t;

static int by_age(const void *one, const void *other)
{
    int64_t later = ((const entry_t *)one)->created - ((const entry_t *)other)->created;
    return (later > 0) - (later < 0);
}

static void stop_listing(void *listing)
{
    listing_stop(listing);
}

static void on_sessions(void *context, const sessions_msg_t *page)
{
    action_t *self = context;
    race_t *race = self->own;
    LIST_EACH (session, &page->sessions)
        if (session->worktree.branch && text_equal(session->worktree.race, self->id))
            *LIST_PUSH(self->arena, &race->entries) =
                (entry_t){arena_strdup(self->arena, session->id), session->created};
}

static void on_listed(void *context, const err_t *err)
{
    action_t *self = context;
    race_t *race = self->own;
    if (err) {
        action_fail(self, STATUS_UNAVAILABLE, "%s", err->text);
        return;
    }
    if (!race->entries.count) {
        action_fail(self, STATUS_NOT_FOUND,
                    "no session of this try is left; `troupe try` starts another");
        return;
    }
    qsort(race->entries.items, race->entries.count, sizeof(entry_t), by_age);
    str_list_t sessions = {0};
    LIST_EACH (entry, &race->entries)
        str_list_add(&sessions, entry->session, self->arena);
    action_reply(self, "'entries':%j", action_json(self, &kind_str_list, &sessions));
}

void route_try(route_args_t *args)
{
    static const listing_ops_t ops = {on_sessions, .on_listed = on_listed};
    action_t *self = action_new(args);
    race_t *race = self->own = arena_alloc(self->arena, sizeof *race);
    arena_adopt(self->arena, &race->listing, stop_listing);
    listing_start(&race->listing, self->web->client, (list_sessions_msg_t){0}, &ops, self);
}
