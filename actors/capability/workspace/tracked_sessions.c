#include "actors/capability/workspace/tracked_sessions.h"

#include "actors/capability/workspace/new_worktree.h"
#include "actors/capability/workspace/owned_refs.h"
#include "actors/capability/workspace/session_scan.h"
#include "actors/capability/workspace/work.h"
#include "proto/base/text.h"
#include "proto/bus/watcher.h"
#include "proto/os/log.h"
#include "proto/session/merging/merging.h"
#include "proto/session/session.h"
#include "store/home/vault.h"

typedef struct {
    tracked_sessions_t *owner;
    work_t *work;

    /* The current step: the event that ends it, and the turn or seq that it is for. Both are
     * kept until the log has moved on, so that a stale state does not start the step again. */
    event_type_t step;
    int64_t number;
    git_job_t *job; /* until it is done */
    session_scan_t scan;
    request_t report;

    int64_t admitted; /* the seq of the last pass of a checked merge that was let go ahead, or 0 */
} tracked_t;

struct tracked_sessions {
    actor_t *actor;
    git_jobs_t *jobs;
    session_deleted_fn *on_deleted;
    void *context;
    watcher_t watcher;
    map_t *by_id;
};

/* Steps. */

/* A failure is given with the output of the script that caused it. */
static event_t outcome_of_pass(const git_job_t *job, const char *failure, arena_t *arena)
{
    const operation_t *merge = &job->session->operation;
    const char *output = merge->failure ? strchr(merge->failure, '\n') : NULL;
    event_t event = job->event;
    if (!failure && event.type != EVENT_MERGE_ENDED)
        return event;
    if (event.type != EVENT_MERGE_ENDED)
        event = (event_t){.type = EVENT_MERGE_ENDED};
    event.merge_ended.key = merge->key;
    event.merge_ended.stopped = failure && merge->stopped;
    event.merge_ended.failure =
        failure && output ? ARENA_CONCAT(arena, failure, ":", output) : failure;
    return event;
}

static event_list_t outcome_of(const tracked_t *tracked, const git_job_t *job, arena_t *arena)
{
    const char *failure =
        job->failed ? text_repaired(arena, job->err.text, strlen(job->err.text)) : NULL;
    event_list_t events = {0};
    event_t event = job->event;
    event.type = tracked->step;
    if (event.type == EVENT_REWIND_ENDED) {
        event.rewind_ended.key = job->session->operation.key;
        event.rewind_ended.failure = failure;
    } else if (event.type == EVENT_MERGE_ENDED) {
        event = outcome_of_pass(job, failure, arena);
    } else if (event.type == EVENT_WORKSPACE_CLEARED) {
        event.workspace_cleared.failure = failure;
    } else if (event.type == EVENT_WORKTREE_MADE && failure) {
        event = (event_t){EVENT_TURN_ENDING, .turn = tracked->number,
                          .turn_ending = {TURN_FAILED, REASON_ERROR, failure}};
    } else if (event.type == EVENT_TURN_RECORDED) {
        event.turn = job->session->recording.turn;
    } else {
        event.turn = tracked->number;
    }
    /* The notice shares a report with the point's event, which the registry accepts only once. A
     * point that is taken after its turn was stopped has no turn left for a notice. */
    bool is_point = event.type == EVENT_TURN_SAVED || event.type == EVENT_TURN_RECORDED;
    const char *notice = NULL;
    if (failure)
        notice = ARENA_CONCAT(
            arena,
            NOTICE_NO_POINT ", so the files cannot be rewound to before this turn: ", failure);
    else if (job->env_is_lost)
        notice = "The prompt's environment is lost, so this restore point was taken with the "
                 "host's, whose git may ignore other files.";
    if (is_point && notice && session_turn(&tracked->work->session, event.turn))
        *LIST_PUSH(arena, &events) =
            (event_t){EVENT_NOTICE, .turn = event.turn, .notice = {notice}};
    if (event.type == EVENT_WORKTREE_MADE)
        LIST_EACH (note, &job->notes)
            *LIST_PUSH(arena, &events) =
                (event_t){EVENT_NOTICE, .turn = event.turn, .notice = {*note}};
    *LIST_PUSH(arena, &events) = event;
    return events;
}

static void on_done(void *context, git_job_t *job)
{
    owned_refs_save(job);
    if (!job->cancelled) {
        tracked_t *tracked = context;
        peer_t *peer = tracked->owner->actor->peer;
        watcher_report(
            peer, &tracked->report,
            (report_msg_t){job->session->id, .events = outcome_of(tracked, job, peer->scratch)});
        tracked->job = NULL;
    }
    git_job_free(job);
}

static void start_job(void *context)
{
    static const struct {
        int (*work)(git_job_t *job);
        bool in_root; /* it works on the repository, and not on the session's checkout */
        bool creates; /* it makes a point or a worktree */
    } steps[EVENT_COUNT] = {
        [EVENT_WORKTREE_MADE] = {new_worktree_make, .in_root = true, .creates = true},
        [EVENT_TURN_SAVED] = {work_save, .creates = true},
        [EVENT_TURN_RECORDED] = {work_record, .creates = true},
        [EVENT_REWIND_ENDED] = {.work = work_rewind},
        [EVENT_MERGE_ENDED] = {work_merge, .in_root = true},
        [EVENT_WORKSPACE_CLEARED] = {owned_refs_clear, .in_root = true},
    };
    tracked_t *tracked = context;
    tracked_sessions_t *self = tracked->owner;
    const session_t *session = &tracked->work->session;
    arena_t *scratch = self->actor->scratch;
    assert(!tracked->job && steps[tracked->step].work); /* a session has one step at a time */
    /* The registry keeps no environment for most deletions, or for a point that comes after its
     * turn. Those run with the host's. */
    const char *name = tracked->work->secrets;
    secrets_t secrets = {0};
    err_t err;
    bool is_lost = name && vault_get(scratch, self->actor->home, name, &secrets, &err) != 0;
    if (is_lost) {
        secrets = (secrets_t){0};
        log_line("session %s: %s", session->id, err.text);
    }
    const char *checkout = steps[tracked->step].in_root ? session->root : session_top(session);
    git_job_t *job = git_job_new(self->jobs, checkout, &secrets.env, session, NULL);
    job->git.client = *(secrets_t *)record_copy(job->arena, &kind_secrets, &secrets);
    work_distrust(job, &tracked->work->settings.sandbox);
    job->env_is_lost = is_lost;
    tracked->job = job;
    owned_refs_load(job, steps[tracked->step].creates);
    job->in_use =
        tracked->scan.ids && session_scan_has_folder(&tracked->scan, session->worktree.folder);
    git_job_start(job, steps[tracked->step].work, on_done, tracked);
}

static void give_up(tracked_t *tracked)
{
    if (tracked->job)
        tracked->job->cancelled = true;
    session_scan_stop(&tracked->scan);
    request_cancel(&tracked->report);
    *tracked = (tracked_t){tracked->owner, tracked->work, .admitted = tracked->admitted};
}

/* Each repository admits one merge with a check at a time, the oldest first, or each would spoil
 * the trials of the rest. A merge that waits for the model has no operation meanwhile, and so lets
 * the others pass. */

static const operation_t *checked_merge(const tracked_t *tracked)
{
    const operation_t *operation = &tracked->work->session.operation;
    return operation->terms.check ? operation : NULL;
}

static bool is_admitted(const tracked_t *tracked)
{
    const operation_t *merge = checked_merge(tracked);
    return merge && (merge->trial.folder || tracked->admitted == merge->seq);
}

static bool admit(tracked_t *tracked)
{
    tracked_sessions_t *self = tracked->owner;
    const operation_t *merge = checked_merge(tracked);
    if (!merge || merge->failure || is_admitted(tracked))
        return true;
    if (!self->watcher.caught_up)
        return false;
    MAP_EACH (tracked_t, other, self->by_id, self->actor->scratch)
        if (checked_merge(other) &&
            text_equal(other->work->session.root, tracked->work->session.root) &&
            (is_admitted(other) || checked_merge(other)->seq < merge->seq))
            return false;
    tracked->admitted = merge->seq;
    return true;
}

static event_type_t step_of(const session_t *session, int64_t *number)
{
    *number = session->recording.opened;
    if (session_awaits_recording(session))
        return EVENT_TURN_RECORDED;
    *number = session->operation.seq;
    if (session->operation.merge)
        return merge_pass_is_due(session) ? EVENT_MERGE_ENDED : EVENT_UNKNOWN;
    if (session->operation.key)
        return EVENT_REWIND_ENDED;
    if (session_is_clearable(session))
        return EVENT_WORKSPACE_CLEARED;
    if (!session_awaits_point(session))
        return EVENT_UNKNOWN;
    *number = session_current(session)->turn;
    return session_awaits_worktree(session) ? EVENT_WORKTREE_MADE : EVENT_TURN_SAVED;
}

static void advance(tracked_t *tracked)
{
    const session_t *session = &tracked->work->session;
    int64_t number;
    event_type_t step = step_of(session, &number);
    if (step == EVENT_MERGE_ENDED && !admit(tracked))
        step = EVENT_UNKNOWN;
    if (step == tracked->step && number == tracked->number)
        return;
    give_up(tracked);
    tracked->step = step;
    tracked->number = number;
    if (step == EVENT_WORKSPACE_CLEARED && session->worktree.branch)
        session_scan_start(&tracked->scan, tracked->owner->actor->peer, start_job, tracked);
    else if (step)
        start_job(tracked);
}

/* The watch. */

static void tracked_free(void *object)
{
    tracked_t *tracked = object;
    give_up(tracked);
    map_remove(tracked->owner->by_id, tracked->work->session.id);
    free(tracked->work);
    free(tracked);
}

static void advance_merges(void *context)
{
    tracked_sessions_t *self = context;
    MAP_EACH (tracked_t, tracked, self->by_id, self->actor->scratch)
        if (checked_merge(tracked))
            advance(tracked);
}

static void on_work(void *context, const work_t *work)
{
    tracked_sessions_t *self = context;
    tracked_t *tracked = map_get(self->by_id, work->session.id);
    bool was_merging = tracked && checked_merge(tracked);
    if (work->session.deleted)
        self->on_deleted(self->context, work->session.id);
    if (session_needs(&work->session, ROLE_WORKSPACE)) {
        if (!tracked) {
            map_put(self->by_id, work->session.id, tracked = mem_alloc(sizeof *tracked));
            tracked->owner = self;
        }
        free(tracked->work);
        tracked->work = record_clone(&kind_work, work);
        advance(tracked);
    } else if (tracked) {
        tracked_free(tracked);
    }
    if (was_merging)
        advance_merges(self);
}

tracked_sessions_t *tracked_sessions_new(actor_t *actor, git_jobs_t *jobs,
                                         session_deleted_fn *on_deleted, void *context)
{
    static const watcher_ops_t ops = {on_work, advance_merges};
    tracked_sessions_t *self = mem_alloc(sizeof *self);
    *self = (tracked_sessions_t){actor, jobs, on_deleted, context, .by_id = map_new()};
    watcher_start(&self->watcher, actor->peer, ROLE_WORKSPACE, &ops, self);
    return self;
}

void tracked_sessions_destroy(tracked_sessions_t **self_p)
{
    tracked_sessions_t *self = *self_p;
    watcher_stop(&self->watcher);
    map_destroy(&self->by_id, tracked_free);
    free(self);
    *self_p = NULL;
}
