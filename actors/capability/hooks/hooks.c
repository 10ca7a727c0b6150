/* Makes a round of each occasion that is due, and takes it through its stages. Each hook's claim is
 * reserved before `hook.started` is reported, and stays until the log has `hook.ended`. So within a
 * boot a blank claim proves that its hook has not run, and a missing one that nobody can tell. */
#include "actors/capability/hooks/hooks.h"

#include "actors/capability/hooks/deliveries.h"
#include "actors/capability/hooks/leftovers.h"
#include "actors/capability/hooks/verdict.h"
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
    map_t *sessions; /* each one's first round */
    map_t *claims;   /* the round that each belongs to */
    map_t *dropped;  /* rounds that a worker still has, by their address */
} hooks_t;

typedef enum {
    STAGE_NEW,
    STAGE_PREPARING, /* on a worker */
    STAGE_READY,     /* it waits for its `hook.started`, and then for its hooks */
    STAGE_JUDGING,   /* on a worker */
    STAGE_OVER,      /* it waits for its `hook.ended` */
} stage_t;

/* The hooks of one occasion. */
typedef struct round {
    hooks_t *hooks;
    struct round *next; /* of its session */
    arena_t *arena;     /* a worker's while it has the round */
    scene_t scene;
    secrets_t secrets;
    launch_list_t launches;
    const char *failure; /* why none can be tried */
    stage_t stage;
    event_t started;
    event_list_t verdict;
    request_t report;
    bool is_late; /* a hook was started on a file that had changed since `hook.started` */

    occasion_t *logged; /* as the log has it now */
    bool is_due;
    bool is_dropped;
} round_t;

static void advance(round_t *round);

static void round_free(void *object)
{
    round_t *round = object;
    request_cancel(&round->report);
    arena_destroy(&round->arena);
    free(round->logged);
    free(round);
}

static bool is_on_worker(const round_t *round)
{
    return round->stage == STAGE_PREPARING || round->stage == STAGE_JUDGING;
}

static const char *address_of(const round_t *round)
{
    return arena_printf(round->hooks->actor->scratch, "%p", (const void *)round);
}

static void on_worked(void *context)
{
    round_t *round = context;
    if (round->is_dropped) {
        map_remove(round->hooks->dropped, address_of(round));
        round_free(round);
        return;
    }
    round->stage++;
    request_cancel(&round->report);
    advance(round);
}

static void prepare(void *context)
{
    round_t *round = context;
    LIST_EACH (launch, &round->launches)
        launch_prepare(launch, &round->scene, round->arena);
    round->started =
        verdict_started(&round->scene, round->started.hook_started.ledger, round->arena);
}

static void judge(void *context)
{
    round_t *round = context;
    round->verdict = verdict_events(&round->scene, &round->launches, round->failure, round->arena);
}

static void offload(round_t *round, worker_fn *work)
{
    round->stage++;
    worker_run(round->hooks->worker, work, on_worked, round);
}

/* A refused report is made again when the session next changes. */
static void report(round_t *round, event_list_t events)
{
    if (!request_is_open(&round->report))
        watcher_report(round->hooks->actor->peer, &round->report,
                       (report_msg_t){round->scene.session->id, .events = events});
}

/* Gives whether any hook is to run. All get a claim, since a successor may decide otherwise. */
static bool reserve(round_t *round)
{
    bool any_runs = false;
    LIST_EACH (launch, &round->launches)
        any_runs = any_runs || launch->runs;
    err_t err;
    LIST_EACH (launch, &round->launches)
        if (any_runs && keeper_reserve(round->hooks->keepers, launch->id, &err) != 0) {
            round->failure = arena_strdup(round->arena, err.text);
            return false;
        }
    return any_runs;
}

static void begin(round_t *round, launch_t *launch)
{
    hooks_t *self = round->hooks;
    round->is_late |=
        !text_equal(round->started.hook_started.file.before, round->logged->file.before);
    launch_write_transcript(launch, &round->scene, round->arena);
    err_t err;
    if (++launch->start_count > START_COUNT_MAX)
        err_set(&err, "the program %s keeps failing; see `troupe doctor`",
                home_program(round->arena, self->actor->home, KEEPER_PROGRAM));
    else if (keeper_start(self->keepers, launch->id, &launch->spec, &err) == 0)
        return;
    launch->failure = arena_strdup(round->arena, err.text);
}

/* Starts the hook or looks how it stands. Gives whether it is still waited for. An `async` one is,
 * until it is sure to have begun. */
static bool step(round_t *round, launch_t *launch)
{
    keepers_t *keepers = round->hooks->keepers;
    claim_t *claim = &launch->claim;
    if (launch->failure)
        return false;
    bool is_of_this_boot = text_equal(round->logged->ledger, keepers_boot(keepers));
    *claim = is_of_this_boot ? keeper_inspect(keepers, launch->id) : (claim_t){0};
    if (claim->phase != CLAIM_BLANK)
        return !claim_has_ended(claim) && !(launch->command->async && claim->child);
    if (!launch->runs)
        return false;
    if (!claim->format) {
        claim->phase = CLAIM_OVER;
        return false;
    }
    begin(round, launch);
    return !launch->failure;
}

/* Lets the verdict tell the hooks' change to a file from one that was made while the host was away,
 * before they began or after they had ended. */
static void note_file(round_t *round)
{
    const retouch_t *file = &round->logged->file;
    scene_t *scene = &round->scene;
    if (!file->path || round->is_late)
        return;
    scene->file = (retouch_t){arena_strdup(round->arena, file->path),
                              .before = arena_strdup(round->arena, file->before)};
    LIST_EACH (launch, &round->launches) {
        int64_t written_ms = keeper_written_ms(round->hooks->keepers, launch->id);
        if (launch->claim.ending != ENDING_LOST && written_ms > scene->ended_ms)
            scene->ended_ms = written_ms;
    }
}

static void advance(round_t *round)
{
    if (!round->is_due || is_on_worker(round))
        return;
    if (round->stage == STAGE_NEW) {
        offload(round, prepare);
    } else if (round->stage == STAGE_OVER) {
        report(round, round->verdict);
    } else if (!round->logged->ledger && reserve(round)) {
        report(round, (event_list_t)LIST_ONE(&round->started));
    } else {
        bool waits = false;
        LIST_EACH (launch, &round->launches)
            if (round->logged->ledger && step(round, launch))
                waits = true;
        if (waits)
            return;
        note_file(round);
        offload(round, judge);
    }
}

static void add_launches(round_t *round)
{
    hooks_t *self = round->hooks;
    const hook_work_t *work = round->scene.work;
    err_t err;
    if (vault_get(round->arena, self->actor->home, work->secrets, &round->secrets, &err) != 0)
        round->failure = arena_strdup(round->arena, err.text);
    else if (round->secrets.hooks.count != work->hooks.count)
        round->failure = "the prompt lacks their commands";
    logins_mask(round->arena, self->actor->home, &round->secrets);
    for (size_t i = 0; i < work->hooks.count && !round->failure; i++) {
        if (!hook_matches(&work->hooks.items[i], work->occasion.point, work->occasion.subject))
            continue;
        const hook_command_t *command = &round->secrets.hooks.items[i];
        const char *id = leftovers_id(round->arena, round->scene.session->id, &work->occasion, i,
                                      command->async);
        *LIST_PUSH(round->arena, &round->launches) =
            (launch_t){command, id, keeper_stream_folder(self->keepers, round->arena, id),
                       .has_lapsed = work->hooks.items[i].lapsed || !command->command};
        map_put(self->claims, id, round);
    }
}

static round_t *round_new(hooks_t *self, const work_t *work, const hook_work_t *due)
{
    arena_t *arena = arena_new();
    round_t *round = mem_alloc(sizeof *round);
    *round = (round_t){
        .hooks = self,
        .next = map_get(self->sessions, work->session.id),
        .arena = arena,
        .scene = {record_copy(arena, &kind_session, &work->session),
                  record_copy(arena, &kind_hook_work, due), .secrets = &round->secrets,
                  .memory_max = work->settings.memory_max},
        .started.hook_started.ledger = keepers_boot(self->keepers),
    };
    map_put(self->sessions, work->session.id, round);
    add_launches(round);
    policy_t *policy = &round->scene.policy;
    *policy = session_policy(arena, self->actor->home, &work->session, &round->secrets.env);
    policy->mode =
        enum_is_known(&kind_session_mode, work->session.mode) ? work->session.mode : MODE_ASK;
    policy->sandboxed =
        session_is_sandboxed(&work->session, work->settings.sandbox.state ? &work->settings : NULL);
    policy->sandbox = *(sandbox_t *)record_copy(arena, &kind_sandbox, &work->settings.sandbox);
    return round;
}

static void drop(hooks_t *self, round_t *round)
{
    LIST_EACH (launch, &round->launches) {
        map_remove(self->claims, launch->id);
        leftovers_review(self->leftovers, launch->id);
    }
    request_cancel(&round->report);
    round->is_dropped = true;
    if (is_on_worker(round))
        map_put(self->dropped, address_of(round), round);
    else
        round_free(round);
}

static bool is_for(const round_t *round, const occasion_t *occasion)
{
    return round->logged->cause == occasion->cause && round->logged->point == occasion->point;
}

static bool is_open(const round_t *round, const session_t *session)
{
    LIST_EACH (occasion, &session->occasions)
        if (is_for(round, occasion))
            return true;
    return false;
}

static void drop_closed(hooks_t *self, const session_t *session)
{
    round_t *first = map_get(self->sessions, session->id);
    for (round_t **link = &first, *round; (round = *link);) {
        if (is_open(round, session)) {
            link = &round->next;
        } else {
            *link = round->next;
            drop(self, round);
        }
    }
    if (first)
        map_put(self->sessions, session->id, first);
    else
        map_remove(self->sessions, session->id);
}

static void on_work(void *context, const work_t *work)
{
    hooks_t *self = context;
    deliveries_update(self->deliveries, work);
    drop_closed(self, &work->session);
    round_t *first = map_get(self->sessions, work->session.id);
    for (round_t *round = first; round; round = round->next) {
        /* A pause has held it back, and its scripts may have changed meanwhile. */
        if (!round->is_due && round->stage == STAGE_READY)
            round->stage = STAGE_NEW;
        round->is_due = false;
    }
    LIST_EACH (due, &work->hooks) {
        round_t *round = first;
        while (round && !is_for(round, &due->occasion))
            round = round->next;
        round = round ? round : round_new(self, work, due);
        free(round->logged);
        round->logged = record_clone(&kind_occasion, &due->occasion);
        round->is_due = true;
        advance(round);
    }
}

static void on_keeper_change(void *context, const char *id)
{
    hooks_t *self = context;
    round_t *round = map_get(self->claims, id);
    if (round)
        advance(round);
    else if (!deliveries_review(self->deliveries, id))
        leftovers_review(self->leftovers, id);
}

static void on_caught_up(void *context)
{
    hooks_t *self = context;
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

static void rounds_free(void *first)
{
    for (round_t *round = first, *next; round; round = next) {
        next = round->next;
        round_free(round);
    }
}

static void destroy(void *state)
{
    hooks_t *self = state;
    watcher_stop(&self->watcher);
    worker_destroy(&self->worker);
    map_destroy(&self->sessions, rounds_free);
    map_destroy(&self->dropped, round_free);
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
        .dropped = map_new(),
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
