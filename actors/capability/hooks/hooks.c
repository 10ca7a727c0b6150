/* The hooks actor. The hooks of each occasion that is due form a group, which goes through the
 * stages below. Each hook's claim is reserved before `hook.started` is reported, and stays until
 * the log has `hook.ended`. So within a boot a blank claim proves that its hook has not run, and a
 * missing claim means that its outcome is unknown. */
#include "actors/capability/hooks/hooks.h"

#include "actors/capability/hooks/deliveries.h"
#include "actors/capability/hooks/hook_events.h"
#include "actors/capability/hooks/leftovers.h"
#include "actors/runtime/worker.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/bus/watcher.h"
#include "proto/session/hooks.h"
#include "proto/session/session.h"
#include "store/home/logins.h"
#include "store/home/vault.h"
#include "store/project/session_policy.h"

#include <stdlib.h>

/* How often to try a keeper that dies before it has signed its claim. */
enum { START_COUNT_MAX = 3 };

typedef struct {
    actor_t *actor;
    keepers_t *keepers;
    leftovers_t *leftovers;
    deliveries_t *deliveries;
    worker_t *worker;
    watcher_t watcher;
    map_t *sessions;                 /* by session: the first of its groups */
    map_t *claims;                   /* by a claim's id: its group */
    LIST_HEAD(, hook_group) dropped; /* over, but a worker still has them */
} hooks_t;

typedef enum {
    STAGE_NEW,
    STAGE_PREPARING,  /* on a worker */
    STAGE_READY,      /* it waits for its `hook.started`, and then for its hooks */
    STAGE_CONCLUDING, /* on a worker */
    STAGE_OVER,       /* it waits for its `hook.ended` */
} stage_t;

/* The hooks of one occasion. */
typedef struct hook_group {
    hooks_t *hooks;
    struct hook_group *next; /* of its session */
    arena_t *arena;          /* a worker's while it has the group */
    hook_context_t context;
    secrets_t secrets;
    launch_list_t launches;
    const char *failure; /* why none of its hooks can be started */
    stage_t stage;
    event_t started;
    event_list_t ended;
    request_t report;
    bool is_late; /* a hook was started on a file that had changed since `hook.started` */

    occasion_t *logged; /* as the log has it now */
    bool is_due;
    bool is_dropped;
    LIST_ENTRY(hook_group) dropped_link;
} group_t;

static void advance(group_t *group);

static void group_free(group_t *group)
{
    request_cancel(&group->report);
    arena_destroy(&group->arena);
    free(group->logged);
    free(group);
}

static bool is_on_worker(const group_t *group)
{
    return group->stage == STAGE_PREPARING || group->stage == STAGE_CONCLUDING;
}

static void on_worked(void *state)
{
    group_t *group = state;
    if (group->is_dropped) {
        LIST_REMOVE(group, dropped_link);
        group_free(group);
        return;
    }
    group->stage++;
    request_cancel(&group->report);
    advance(group);
}

static void prepare(void *state)
{
    group_t *group = state;
    LIST_EACH (launch, &group->launches)
        launch_prepare(launch, &group->context, group->arena);
    group->started =
        hook_events_started(&group->context, group->started.hook_started.ledger, group->arena);
}

static void conclude(void *state)
{
    group_t *group = state;
    group->ended =
        hook_events_ended(&group->context, &group->launches, group->failure, group->arena);
}

static void offload(group_t *group, worker_fn *work)
{
    assert(group->stage == STAGE_NEW || group->stage == STAGE_READY); /* one worker at a time */
    group->stage++;
    worker_run(group->hooks->worker, work, on_worked, group);
}

/* A refused report is made again when the session next changes. */
static void report(group_t *group, event_list_t events)
{
    if (!request_is_open(&group->report))
        watcher_report(group->hooks->actor->peer, &group->report,
                       (report_msg_t){group->context.session->id, .events = events});
}

/* Returns whether any hook is to run. If so, every hook gets a claim, since a successor may come to
 * another decision on which of them run. */
static bool reserve(group_t *group)
{
    bool any_runs = false;
    LIST_EACH (launch, &group->launches)
        any_runs = any_runs || launch->runs;
    err_t err;
    LIST_EACH (launch, &group->launches)
        if (any_runs && keeper_reserve(group->hooks->keepers, launch->id, &err) != 0) {
            group->failure = arena_strdup(group->arena, err.text);
            return false;
        }
    return any_runs;
}

static void begin(group_t *group, launch_t *launch)
{
    hooks_t *self = group->hooks;
    group->is_late |=
        !text_equal(group->started.hook_started.file.before, group->logged->file.before);
    launch_write_transcript(launch, &group->context, group->arena);
    err_t err;
    if (++launch->start_count > START_COUNT_MAX)
        err_set(&err, "the program %s keeps failing; see `troupe doctor`",
                home_program(group->arena, self->actor->home, KEEPER_PROGRAM));
    else if (keeper_start(self->keepers, launch->id, &launch->spec, &err) == 0)
        return;
    launch->failure = arena_strdup(group->arena, err.text);
}

/* Starts the hook or inspects its claim, and returns whether the group still waits for it. The
 * group waits for an `async` hook only until that has begun. */
static bool step(group_t *group, launch_t *launch)
{
    keepers_t *keepers = group->hooks->keepers;
    claim_t *claim = &launch->claim;
    if (launch->failure)
        return false;
    bool is_of_this_boot = text_equal(group->logged->ledger, keepers_boot(keepers));
    *claim = is_of_this_boot ? keeper_inspect(keepers, launch->id) : (claim_t){0};
    if (claim->phase != CLAIM_BLANK)
        return !claim_has_ended(claim) && !(launch->command->async && claim->child);
    if (!launch->runs)
        return false;
    if (!claim->format) {
        claim->phase = CLAIM_OVER;
        return false;
    }
    begin(group, launch);
    return !launch->failure;
}

/* Notes the written file and when the last hook ended. That tells a change that the hooks made to
 * the file from one that somebody made before or after them, while the host was down. */
static void note_file(group_t *group)
{
    const retouch_t *file = &group->logged->file;
    hook_context_t *context = &group->context;
    if (!file->path || group->is_late)
        return;
    context->file = (retouch_t){arena_strdup(group->arena, file->path),
                                .before = arena_strdup(group->arena, file->before)};
    LIST_EACH (launch, &group->launches) {
        int64_t written_ms = keeper_written_ms(group->hooks->keepers, launch->id);
        if (launch->claim.ending != ENDING_LOST && written_ms > context->ended_ms)
            context->ended_ms = written_ms;
    }
}

static void advance(group_t *group)
{
    if (!group->is_due || is_on_worker(group))
        return;
    if (group->stage == STAGE_NEW) {
        offload(group, prepare);
    } else if (group->stage == STAGE_OVER) {
        report(group, group->ended);
    } else if (!group->logged->ledger && reserve(group)) {
        report(group, (event_list_t)LIST_ONE(&group->started));
    } else {
        bool waits = false;
        LIST_EACH (launch, &group->launches)
            if (group->logged->ledger && step(group, launch))
                waits = true;
        if (waits)
            return;
        note_file(group);
        offload(group, conclude);
    }
}

static void add_launches(group_t *group)
{
    hooks_t *self = group->hooks;
    const hook_work_t *work = group->context.work;
    err_t err;
    if (vault_get(group->arena, self->actor->home, work->secrets, &group->secrets, &err) != 0)
        group->failure = arena_strdup(group->arena, err.text);
    else if (group->secrets.hooks.count != work->hooks.count)
        group->failure = "the prompt lacks their commands";
    logins_mask(group->arena, self->actor->home, &group->secrets);
    for (size_t i = 0; i < work->hooks.count && !group->failure; i++) {
        if (!hook_matches(&work->hooks.items[i], work->occasion.point, work->occasion.subject))
            continue;
        const hook_command_t *command = &group->secrets.hooks.items[i];
        const char *id = leftovers_id(group->arena, group->context.session->id, &work->occasion, i,
                                      command->async);
        *LIST_PUSH(group->arena, &group->launches) =
            (launch_t){command, id, keeper_stream_folder(self->keepers, group->arena, id),
                       .has_lapsed = work->hooks.items[i].lapsed || !command->command};
        map_put(self->claims, id, group);
    }
}

static group_t *group_new(hooks_t *self, const work_t *work, const hook_work_t *due)
{
    arena_t *arena = arena_new();
    group_t *group = mem_alloc(sizeof *group);
    *group = (group_t){
        .hooks = self,
        .next = map_get(self->sessions, work->session.id),
        .arena = arena,
        .context = {record_copy(arena, &kind_session, &work->session),
                    record_copy(arena, &kind_hook_work, due), .secrets = &group->secrets},
        .started.hook_started.ledger = keepers_boot(self->keepers),
    };
    map_put(self->sessions, work->session.id, group);
    add_launches(group);
    policy_t *policy = &group->context.policy;
    *policy = session_policy(arena, self->actor->home, &work->session, &group->secrets.env);
    policy->mode =
        enum_is_known(&kind_session_mode, work->session.mode) ? work->session.mode : MODE_ASK;
    policy->sandboxed =
        session_is_sandboxed(&work->session, work->settings.sandbox.state ? &work->settings : NULL);
    policy->sandbox = *(sandbox_t *)record_copy(arena, &kind_sandbox, &work->settings.sandbox);
    return group;
}

static void drop(hooks_t *self, group_t *group)
{
    LIST_EACH (launch, &group->launches) {
        map_remove(self->claims, launch->id);
        leftovers_review(self->leftovers, launch->id);
    }
    request_cancel(&group->report);
    group->is_dropped = true;
    if (is_on_worker(group))
        LIST_INSERT_HEAD(&self->dropped, group, dropped_link);
    else
        group_free(group);
}

static bool is_for(const group_t *group, const occasion_t *occasion)
{
    return group->logged->cause == occasion->cause && group->logged->point == occasion->point;
}

static bool is_open(const group_t *group, const session_t *session)
{
    LIST_EACH (occasion, &session->occasions)
        if (is_for(group, occasion))
            return true;
    return false;
}

static void drop_closed(hooks_t *self, const session_t *session)
{
    group_t *first = map_get(self->sessions, session->id);
    for (group_t **link = &first, *group; (group = *link);) {
        if (is_open(group, session)) {
            link = &group->next;
        } else {
            *link = group->next;
            drop(self, group);
        }
    }
    if (first)
        map_put(self->sessions, session->id, first);
    else
        map_remove(self->sessions, session->id);
}

static void on_work(void *state, const work_t *work)
{
    hooks_t *self = state;
    deliveries_update(self->deliveries, work);
    drop_closed(self, &work->session);
    group_t *first = map_get(self->sessions, work->session.id);
    for (group_t *group = first; group; group = group->next) {
        /* A pause has held this group back. Prepare it again, since its scripts may have
         * changed. */
        if (!group->is_due && group->stage == STAGE_READY)
            group->stage = STAGE_NEW;
        group->is_due = false;
    }
    LIST_EACH (due, &work->hooks) {
        group_t *group = first;
        while (group && !is_for(group, &due->occasion))
            group = group->next;
        group = group ? group : group_new(self, work, due);
        free(group->logged);
        group->logged = record_clone(&kind_occasion, &due->occasion);
        group->is_due = true;
        advance(group);
    }
}

static void on_keeper_change(void *state, const char *id)
{
    hooks_t *self = state;
    group_t *group = map_get(self->claims, id);
    if (group)
        advance(group);
    else if (!deliveries_review(self->deliveries, id))
        leftovers_review(self->leftovers, id);
}

static void on_caught_up(void *state)
{
    hooks_t *self = state;
    str_list_t ids = keepers_list(self->keepers, self->actor->scratch);
    LIST_EACH (id, &ids)
        if (!map_get(self->claims, *id) && !deliveries_review(self->deliveries, *id))
            leftovers_review(self->leftovers, *id);
}

static void on_checkup(void *state, const envelope_t *in)
{
    hooks_t *self = state;
    health_t row = {"notify", .trouble = deliveries_trouble(self->deliveries)};
    peer_reply(self->actor->peer, &in->header, &(msg_t){MSG_HEALTH, .health = {LIST_ONE(&row)}},
               NULL);
}

static void groups_free(void *first)
{
    for (group_t *group = first, *next; group; group = next) {
        next = group->next;
        group_free(group);
    }
}

static void destroy(void *state)
{
    hooks_t *self = state;
    watcher_stop(&self->watcher);
    worker_destroy(&self->worker);
    map_destroy(&self->sessions, groups_free);
    for (group_t *group = LIST_FIRST(&self->dropped), *next; group; group = next) {
        next = LIST_NEXT(group, dropped_link);
        group_free(group);
    }
    map_destroy(&self->claims, NULL);
    deliveries_destroy(&self->deliveries);
    leftovers_destroy(&self->leftovers);
    keepers_close(&self->keepers);
    free(self);
}

static void *start(actor_t *actor, err_t *err)
{
    static const watcher_ops_t watching = {on_work, on_caught_up};
    hooks_t *self = mem_alloc(sizeof *self);
    *self = (hooks_t){
        .actor = actor,
        .worker = worker_new(actor),
        .sessions = map_new(),
        .claims = map_new(),
    };
    self->keepers = keepers_open(actor->home, actor->poller, &actor->peer->alarms, NAME_HOOKS,
                                 on_keeper_change, self, err);
    if (!self->keepers) {
        destroy(self);
        return NULL;
    }
    self->leftovers = leftovers_new(actor, self->keepers);
    self->deliveries = deliveries_new(actor, self->keepers);
    watcher_start(&self->watcher, actor->peer, ROLE_HOOKS, &watching, self);
    return self;
}

const behaviour_t hooks_behaviour = {NAME_HOOKS, .format = 1, .start = start, .destroy = destroy,
                                     .handlers[MSG_CHECKUP] = on_checkup};
