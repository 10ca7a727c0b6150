#include "actors/capability/workspace/tenants.h"

#include "actors/capability/workspace/census.h"
#include "actors/capability/workspace/estate.h"
#include "actors/capability/workspace/work.h"
#include "proto/base/text.h"
#include "proto/session.h"
#include "proto/watcher.h"
#include "store/vault.h"

typedef struct {
    tenants_t *tenants;
    work_t *work;

    /* Its step, by the event that ends it and the turn or chore that it is for. That is kept until
     * the log has moved on, so that a state which was already on its way starts nothing again. */
    event_type_t step;
    int64_t number;
    errand_t *errand; /* until it is done */
    char *rival;      /* another session that has been writing in its checkout meanwhile */
    bool reported;
    census_t census;
    request_t report;
} tenant_t;

struct tenants {
    actor_t *actor;
    errands_t *errands;
    watcher_t watcher;
    map_t *by_id;
};

/* Who is writing. */

static bool is_writing(const tenant_t *tenant)
{
    const session_t *session = &tenant->work->session;
    const turn_t *turn = session_current(session);
    if (!turn || !session->run.started || (session->mode == MODE_PLAN && !turn->shell))
        return false;
    if (turn->unsaved)
        return tenant->reported;
    LIST_EACH (call, &session->calls)
        if (call->phase == CALL_STARTED)
            return true;
    return !turn->compact && !session->paused && !session_is_waiting(session);
}

/* A subagent counts as the session at the top of its family. */
static const char *family_of(const tenant_t *tenant)
{
    const session_t *session = &tenant->work->session;
    for (const tenant_t *above;
         session->parent && (above = map_get(tenant->tenants->by_id, session->parent));)
        session = &above->work->session;
    return session->parent ? session->parent : session->id;
}

static void note_rival(tenant_t *tenant, const tenant_t *other)
{
    if (tenant->errand && !tenant->rival && is_writing(other) &&
        text_equal(session_top(&tenant->work->session), session_top(&other->work->session)) &&
        !text_equal(family_of(tenant), family_of(other)))
        tenant->rival = mem_strdup(family_of(other));
}

/* Tells those that wait for a restore point, if this one is writing. */
static void announce(const tenant_t *writer)
{
    if (is_writing(writer))
        MAP_EACH (tenant_t, tenant, writer->tenants->by_id, writer->tenants->actor->scratch)
            note_rival(tenant, writer);
}

/* Steps. */

static event_list_t outcome_of(const tenant_t *tenant, const errand_t *errand, arena_t *arena)
{
    const char *failure =
        errand->failed ? text_repaired(arena, errand->err.text, strlen(errand->err.text)) : NULL;
    event_list_t events = {0};
    event_t event = errand->event;
    event.type = tenant->step;
    if (event.type == EVENT_REWIND_ENDED) {
        event.rewind_ended.key = errand->session->chore.key;
        event.rewind_ended.failure = failure;
    } else if (event.type == EVENT_MERGE_ENDED) {
        event.merge_ended.key = errand->session->chore.key;
        event.merge_ended.failure = failure;
    } else if (event.type == EVENT_WORKSPACE_CLEARED) {
        event.workspace_cleared.failure = failure;
    } else if (event.type == EVENT_WORKTREE_MADE && failure) {
        event = (event_t){EVENT_TURN_ENDING, .turn = tenant->number,
                          .turn_ending = {TURN_FAILED, REASON_ERROR, failure}};
    } else {
        event.turn = tenant->number;
        if (event.type == EVENT_TURN_SAVED)
            event.turn_saved.shared = tenant->rival;
        /* In one report with its `turn.saved`, which the registry takes only once. */
        if (failure)
            *LIST_PUSH(arena, &events) = (event_t){
                EVENT_NOTICE, .turn = event.turn,
                .notice = {arena_printf(arena,
                                        "No restore point could be taken, so the files cannot be "
                                        "rewound to before this turn: %s",
                                        failure)}};
    }
    *LIST_PUSH(arena, &events) = event;
    return events;
}

static void on_done(void *context, errand_t *errand)
{
    if (!errand->cancelled) {
        tenant_t *tenant = context;
        peer_t *peer = tenant->tenants->actor->peer;
        watcher_report(peer, &tenant->report, errand->session->id,
                       outcome_of(tenant, errand, peer->scratch));
        tenant->errand = NULL;
        tenant->reported = true;
        if (tenant->step == EVENT_TURN_SAVED)
            announce(tenant);
    }
    errand_free(errand);
}

static void start_errand(void *context)
{
    static const struct {
        int (*work)(errand_t *errand);
        bool in_root; /* it works on the repository, and not on the session's checkout */
    } steps[EVENT_COUNT] = {
        [EVENT_WORKTREE_MADE] = {work_make_worktree, true},
        [EVENT_TURN_SAVED] = {work_save, false},
        [EVENT_REWIND_ENDED] = {work_rewind, false},
        [EVENT_MERGE_ENDED] = {work_merge, true},
        [EVENT_WORKSPACE_CLEARED] = {estate_clear, true},
    };
    tenant_t *tenant = context;
    tenants_t *self = tenant->tenants;
    const session_t *session = &tenant->work->session;
    arena_t *scratch = self->actor->scratch;
    secrets_t secrets;
    if (vault_get(scratch, self->actor->home, tenant->work->secrets, &secrets, &(err_t){0}) != 0)
        secrets = (secrets_t){0};
    const char *checkout = steps[tenant->step].in_root ? session->root : session_top(session);
    errand_t *errand = errand_new(self->errands, checkout, &secrets.env, session, NULL);
    tenant->errand = errand;
    MAP_EACH (tenant_t, other, self->by_id, scratch)
        note_rival(tenant, other);
    errand->writer = arena_strdup(errand->arena, tenant->rival);
    errand->in_use =
        tenant->census.ids && census_has_folder(&tenant->census, session->worktree.folder);
    errand_start(errand, steps[tenant->step].work, on_done, tenant);
}

static void give_up(tenant_t *tenant)
{
    if (tenant->errand)
        tenant->errand->cancelled = true;
    census_stop(&tenant->census);
    request_cancel(&tenant->report);
    free(tenant->rival);
    *tenant = (tenant_t){.tenants = tenant->tenants, .work = tenant->work};
}

static event_type_t step_of(const session_t *session, int64_t *number)
{
    const turn_t *turn = session_current(session);
    *number = session->chore.seq;
    if (session->chore.key)
        return session->chore.merge ? EVENT_MERGE_ENDED : EVENT_REWIND_ENDED;
    if (session_is_clearable(session))
        return EVENT_WORKSPACE_CLEARED;
    if (!turn || !session->run.started || session->paused || session_is_ending(session))
        return EVENT_UNKNOWN;
    *number = turn->turn;
    if (session_awaits_worktree(session))
        return EVENT_WORKTREE_MADE;
    return turn->unsaved ? EVENT_TURN_SAVED : EVENT_UNKNOWN;
}

static void advance(tenant_t *tenant)
{
    const session_t *session = &tenant->work->session;
    int64_t number;
    event_type_t step = step_of(session, &number);
    if (step == tenant->step && number == tenant->number)
        return;
    give_up(tenant);
    tenant->step = step;
    tenant->number = number;
    if (step == EVENT_WORKSPACE_CLEARED && session->worktree.branch)
        census_start(&tenant->census, tenant->tenants->actor->peer, start_errand, tenant);
    else if (step)
        start_errand(tenant);
}

/* The watch. */

static void tenant_free(void *object)
{
    tenant_t *tenant = object;
    give_up(tenant);
    map_remove(tenant->tenants->by_id, tenant->work->session.id);
    free(tenant->work);
    free(tenant);
}

/* It waits for a person, perhaps for days, and so can be nobody's rival. */
static bool is_dormant(const session_t *session)
{
    LIST_EACH (call, &session->calls)
        if (call->phase == CALL_STARTED)
            return false;
    return session_is_waiting(session) && !session->agents.count && !step_of(session, &(int64_t){0});
}

static void on_work(void *context, const work_t *work)
{
    tenants_t *self = context;
    tenant_t *tenant = map_get(self->by_id, work->session.id);
    if (!session_needs(&work->session, ROLE_WORKSPACE) || is_dormant(&work->session)) {
        if (tenant)
            tenant_free(tenant);
        return;
    }
    bool was_writing = tenant && is_writing(tenant);
    if (!tenant) {
        map_put(self->by_id, work->session.id, tenant = mem_alloc(sizeof *tenant));
        tenant->tenants = self;
    }
    free(tenant->work);
    tenant->work = record_clone(&kind_work, work);
    /* Until it has seen every turn, it does not know who is writing. */
    if (self->watcher.caught_up)
        advance(tenant);
    if (!was_writing)
        announce(tenant);
}

static void on_caught_up(void *context)
{
    tenants_t *self = context;
    MAP_EACH (tenant_t, tenant, self->by_id, self->actor->scratch)
        advance(tenant);
}

tenants_t *tenants_new(actor_t *actor, errands_t *errands)
{
    static const watcher_ops_t ops = {on_work, on_caught_up};
    tenants_t *self = mem_alloc(sizeof *self);
    *self = (tenants_t){.actor = actor, .errands = errands, .by_id = map_new()};
    watcher_start(&self->watcher, actor->peer, ROLE_WORKSPACE, &ops, self);
    return self;
}

void tenants_destroy(tenants_t **self_p)
{
    tenants_t *self = *self_p;
    watcher_stop(&self->watcher);
    map_destroy(&self->by_id, tenant_free);
    free(self);
    *self_p = NULL;
}
