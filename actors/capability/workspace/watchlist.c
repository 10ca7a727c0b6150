#include "actors/capability/workspace/watchlist.h"

#include "actors/capability/workspace/belongings.h"
#include "actors/capability/workspace/census.h"
#include "actors/capability/workspace/work.h"
#include "actors/capability/workspace/worktree_work.h"
#include "proto/base/text.h"
#include "proto/bus/watcher.h"
#include "proto/session/session.h"
#include "store/home/vault.h"

typedef struct {
    watchlist_t *watchlist;
    work_t *work;

    /* Its step, by the event that ends it and the turn or the seq that it is for. That is kept
     * until the log has moved on, so that a state which was already on its way starts nothing
     * again. */
    event_type_t step;
    int64_t number;
    git_job_t *job; /* until it is done */
    census_t census;
    request_t report;
} watched_t;

struct watchlist {
    actor_t *actor;
    git_jobs_t *jobs;
    watcher_t watcher;
    map_t *by_id;
};

/* Steps. */

static event_list_t outcome_of(const watched_t *watched, const git_job_t *job, arena_t *arena)
{
    const char *failure =
        job->failed ? text_repaired(arena, job->err.text, strlen(job->err.text)) : NULL;
    event_list_t events = {0};
    event_t event = job->event;
    event.type = watched->step;
    if (event.type == EVENT_REWIND_ENDED) {
        event.rewind_ended.key = job->session->operation.key;
        event.rewind_ended.failure = failure;
    } else if (event.type == EVENT_MERGE_ENDED) {
        event.merge_ended.key = job->session->operation.key;
        event.merge_ended.failure = failure;
    } else if (event.type == EVENT_WORKSPACE_CLEARED) {
        event.workspace_cleared.failure = failure;
    } else if (event.type == EVENT_WORKTREE_MADE && failure) {
        event = (event_t){EVENT_TURN_ENDING, .turn = watched->number,
                          .turn_ending = {TURN_FAILED, REASON_ERROR, failure}};
    } else if (event.type == EVENT_TURN_RECORDED) {
        event.turn = job->session->recording.turn;
    } else {
        event.turn = watched->number;
    }
    /* In one report with its point's event, which the registry takes only once. A point that a stop
     * did not wait for has no turn left in which to tell of it. */
    bool is_point = event.type == EVENT_TURN_SAVED || event.type == EVENT_TURN_RECORDED;
    if (is_point && failure && session_turn(&watched->work->session, event.turn))
        *LIST_PUSH(arena, &events) = (event_t){
            EVENT_NOTICE, .turn = event.turn,
            .notice = {arena_printf(arena,
                                    "No restore point could be taken, so the files cannot be "
                                    "rewound to before this turn: %s",
                                    failure)}};
    *LIST_PUSH(arena, &events) = event;
    return events;
}

static void on_done(void *context, git_job_t *job)
{
    if (!job->cancelled) {
        watched_t *watched = context;
        peer_t *peer = watched->watchlist->actor->peer;
        watcher_report(peer, &watched->report, job->session->id,
                       outcome_of(watched, job, peer->scratch));
        watched->job = NULL;
    }
    git_job_free(job);
}

static void start_job(void *context)
{
    static const struct {
        int (*work)(git_job_t *job);
        bool in_root; /* it works on the repository, and not on the session's checkout */
    } steps[EVENT_COUNT] = {
        [EVENT_WORKTREE_MADE] = {work_make_worktree, true},
        [EVENT_TURN_SAVED] = {work_save, false},
        [EVENT_TURN_RECORDED] = {work_record, false},
        [EVENT_REWIND_ENDED] = {work_rewind, false},
        [EVENT_MERGE_ENDED] = {work_merge, true},
        [EVENT_WORKSPACE_CLEARED] = {belongings_clear, true},
    };
    watched_t *watched = context;
    watchlist_t *self = watched->watchlist;
    const session_t *session = &watched->work->session;
    arena_t *scratch = self->actor->scratch;
    secrets_t secrets;
    if (vault_get(scratch, self->actor->home, watched->work->secrets, &secrets, &(err_t){0}) != 0)
        secrets = (secrets_t){0};
    const char *checkout = steps[watched->step].in_root ? session->root : session_top(session);
    git_job_t *job = git_job_new(self->jobs, checkout, &secrets.env, session, NULL);
    job->git.client = *(secrets_t *)record_copy(job->arena, &kind_secrets, &secrets);
    watched->job = job;
    job->in_use =
        watched->census.ids && census_has_folder(&watched->census, session->worktree.folder);
    git_job_start(job, steps[watched->step].work, on_done, watched);
}

static void give_up(watched_t *watched)
{
    if (watched->job)
        watched->job->cancelled = true;
    census_stop(&watched->census);
    request_cancel(&watched->report);
    *watched = (watched_t){.watchlist = watched->watchlist, .work = watched->work};
}

static event_type_t step_of(const session_t *session, int64_t *number)
{
    *number = session->recording.opened;
    if (session_awaits_recording(session))
        return EVENT_TURN_RECORDED;
    *number = session->operation.seq;
    if (session->operation.key)
        return session->operation.merge ? EVENT_MERGE_ENDED : EVENT_REWIND_ENDED;
    if (session_is_clearable(session))
        return EVENT_WORKSPACE_CLEARED;
    if (!session_awaits_point(session))
        return EVENT_UNKNOWN;
    *number = session_current(session)->turn;
    return session_awaits_worktree(session) ? EVENT_WORKTREE_MADE : EVENT_TURN_SAVED;
}

static void advance(watched_t *watched)
{
    const session_t *session = &watched->work->session;
    int64_t number;
    event_type_t step = step_of(session, &number);
    if (step == watched->step && number == watched->number)
        return;
    give_up(watched);
    watched->step = step;
    watched->number = number;
    if (step == EVENT_WORKSPACE_CLEARED && session->worktree.branch)
        census_start(&watched->census, watched->watchlist->actor->peer, start_job, watched);
    else if (step)
        start_job(watched);
}

/* The watch. */

static void watched_free(void *object)
{
    watched_t *watched = object;
    give_up(watched);
    map_remove(watched->watchlist->by_id, watched->work->session.id);
    free(watched->work);
    free(watched);
}

static void on_work(void *context, const work_t *work)
{
    watchlist_t *self = context;
    watched_t *watched = map_get(self->by_id, work->session.id);
    if (!session_needs(&work->session, ROLE_WORKSPACE)) {
        if (watched)
            watched_free(watched);
        return;
    }
    if (!watched) {
        map_put(self->by_id, work->session.id, watched = mem_alloc(sizeof *watched));
        watched->watchlist = self;
    }
    free(watched->work);
    watched->work = record_clone(&kind_work, work);
    advance(watched);
}

watchlist_t *watchlist_new(actor_t *actor, git_jobs_t *jobs)
{
    static const watcher_ops_t ops = {.on_work = on_work};
    watchlist_t *self = mem_alloc(sizeof *self);
    *self = (watchlist_t){.actor = actor, .jobs = jobs, .by_id = map_new()};
    watcher_start(&self->watcher, actor->peer, ROLE_WORKSPACE, &ops, self);
    return self;
}

void watchlist_destroy(watchlist_t **self_p)
{
    watchlist_t *self = *self_p;
    watcher_stop(&self->watcher);
    map_destroy(&self->by_id, watched_free);
    free(self);
    *self_p = NULL;
}
