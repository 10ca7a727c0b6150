/* The workspace actor. This file serves the requests of clients. The work that the log asks for is
 * in tracked_sessions.c. */
#include "actors/capability/workspace/workspace.h"

#include "actors/capability/workspace/new_worktree.h"
#include "actors/capability/workspace/owned_refs.h"
#include "actors/capability/workspace/session_scan.h"
#include "actors/capability/workspace/tracked_sessions.h"
#include "actors/capability/workspace/work.h"
#include "actors/runtime/worker.h"
#include "proto/base/clock.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/log.h"
#include "proto/session/session.h"
#include "store/home/trash.h"

enum { SWEEP_INTERVAL_MS = 3600 * SECOND_MS };

/* One `troupe gc`, which removes the points and worktrees of sessions that no longer exist, and
 * prunes the rest. It lives in its own arena. */
typedef struct round {
    arena_t *arena;
    header_t asked;
    const str_list_t *env;
    str_list_t owners; /* listed before the scan, so one that the scan lacks is an orphan */
    session_scan_t scan;
    map_t *pruned; /* the checkouts that have been pruned */
    collected_msg_t result;
    TAILQ_ENTRY(round) link;
} round_t;

typedef struct {
    actor_t *actor;
    peer_t *peer;
    git_jobs_t *jobs;
    tracked_sessions_t *sessions;
    TAILQ_HEAD(, round) rounds; /* the first is under way */
    worker_t *sweeper;          /* removes expired trash */
    alarm_t sweep_timer;
    map_t *pending;    /* the requests being answered, so that a repeat starts no job */
    bool is_migrating; /* until the first commit */
} workspace_t;

/* A client's request that a job is answering. It lives in the job's arena. */
typedef struct {
    workspace_t *workspace;
    const char *name;
    header_t asked;
    git_job_t *job;
    /* A fork's worktree asks the registry twice: before its job, and to report the job's event. */
    request_t lookup;
    request_t report;
} pending_t;

static void reply(pending_t *pending)
{
    workspace_t *self = pending->workspace;
    git_job_t *job = pending->job;
    const char *failure = job->err.text;
    if (job->failed)
        peer_refuse(self->peer, &pending->asked, REFUSAL_INVALID, "%s",
                    text_repaired(job->arena, failure, strlen(failure)));
    else
        peer_reply(self->peer, &pending->asked, &job->reply, &job->told);
    map_remove(self->pending, pending->name);
    git_job_free(job);
}

static void reply_copied(pending_t *pending)
{
    git_job_t *job = pending->job;
    job->reply = (msg_t){MSG_COPIED, .copied = {job->session->id}};
    job->told.output = str_list_join(&job->notes, "\n", job->arena);
    reply(pending);
}

/* A refusal means that the log has the event already, or that the session is gone. */
static void on_reported(void *context, const envelope_t *in)
{
    (void)in;
    reply_copied(context);
}

static void on_answered(void *context, git_job_t *job)
{
    pending_t *pending = context;
    owned_refs_save(job);
    report_msg_t report = {.events = {.items = &job->event, .count = 1}};
    if (job->failed || job->event.type != EVENT_WORKTREE_MADE) {
        reply(pending);
        return;
    }
    report.session = job->session->id;
    peer_ask(pending->workspace->peer, &pending->report, NAME_REGISTRY,
             &(msg_t){MSG_REPORT, .report = report}, NULL, on_reported, pending);
}

/* Frees the jobs that wait for the registry. The others are freed with their queues. */
static void drop_requests(workspace_t *self)
{
    MAP_EACH (pending_t, pending, self->pending, self->actor->scratch) {
        if (request_is_open(&pending->lookup) || request_is_open(&pending->report)) {
            request_cancel(&pending->lookup);
            request_cancel(&pending->report);
            git_job_free(pending->job);
        }
    }
}

/* Takes on a request, with a job that is not started yet. Gives NULL for a repeat. */
static pending_t *pending_new(workspace_t *self, const envelope_t *in, const char *checkout,
                              const session_t *session)
{
    const char *name =
        arena_printf(self->peer->scratch, "%s %" PRId64, in->header.from, in->header.id);
    if (map_get(self->pending, name))
        return NULL;
    git_job_t *job = git_job_new(self->jobs, checkout, &in->secrets.env, session, &in->msg);
    job->reply.type = MSG_DONE;
    if (session) {
        bool makes = in->msg.type == MSG_MAKE_WORKTREE;
        job->git.client = *(secrets_t *)record_copy(job->arena, &kind_secrets, &in->secrets);
        work_distrust(job, makes ? &in->msg.make_worktree.sandbox : NULL);
    }
    pending_t *pending = arena_alloc(job->arena, sizeof *pending);
    *pending = (pending_t){
        self,
        arena_strdup(job->arena, name),
        {.from = arena_strdup(job->arena, in->header.from), .id = in->header.id},
        .job = job,
    };
    map_put(self->pending, name, pending);
    return pending;
}

static void answer(workspace_t *self, const envelope_t *in, const char *checkout,
                   const session_t *session, int (*work)(git_job_t *job))
{
    pending_t *pending = pending_new(self, in, checkout, session);
    if (!pending)
        return;
    if (session)
        owned_refs_load(pending->job, false);
    git_job_start(pending->job, work, on_answered, pending);
}

static void on_diff(void *state, const envelope_t *in)
{
    answer(state, in, session_top(&in->msg.diff.session), &in->msg.diff.session, work_diff);
}

static void on_check_worktree(void *state, const envelope_t *in)
{
    answer(state, in, in->msg.check_worktree.root, NULL, new_worktree_check);
}

static void refuse_fork(pending_t *pending, const char *reason)
{
    pending->job->failed = true;
    err_set(&pending->job->err, "%s", reason);
    reply(pending);
}

static void on_fork_found(void *context, const envelope_t *in)
{
    pending_t *pending = context;
    git_job_t *job = pending->job;
    if (in->msg.type == MSG_REFUSED) {
        refuse_fork(pending, in->msg.refused.reason);
    } else if (in->msg.found.session.worktree.base) {
        reply_copied(pending);
    } else {
        owned_refs_load(job, true);
        git_job_start(job, new_worktree_make, on_answered, pending);
    }
}

/* The answer to an open lookup may be older than this deletion, and come after the cleanup. A job
 * that has been started is ahead of the cleanup in its checkout's queue. */
static void on_deleted(void *context, const char *session)
{
    workspace_t *self = context;
    MAP_EACH (pending_t, pending, self->pending, self->actor->scratch) {
        if (request_is_open(&pending->lookup) && text_equal(pending->job->session->id, session)) {
            request_cancel(&pending->lookup);
            refuse_fork(pending, "the fork has been deleted");
        }
    }
}

/* The request may be late or a repeat, so only the registry can say whether the worktree is still
 * wanted. One that was made after its session's cleanup would never be removed. */
static void on_make_worktree(void *state, const envelope_t *in)
{
    workspace_t *self = state;
    const session_t *session = &in->msg.make_worktree.session;
    const worktree_t *worktree = &session->worktree;
    const char *folder = home_worktree(self->actor->scratch, self->actor->home, session->id);
    bool is_fork = worktree->seed && worktree->source && worktree->branch &&
                   name_is_valid(session->id) && text_equal(worktree->folder, folder);
    if (worktree->base) {
        peer_reply(self->peer, &in->header, &(msg_t){MSG_COPIED, .copied = {session->id}}, NULL);
    } else if (!is_fork) {
        peer_refuse(self->peer, &in->header, REFUSAL_INVALID,
                    "session %s is no fork with a worktree", session->id);
    } else {
        pending_t *pending = pending_new(self, in, session->root, session);
        if (pending)
            peer_ask(self->peer, &pending->lookup, NAME_REGISTRY,
                     &(msg_t){MSG_FIND, .find.session = session->id}, NULL, on_fork_found, pending);
    }
}

static void on_check_merged(void *state, const envelope_t *in)
{
    workspace_t *self = state;
    const session_t *session = &in->msg.check_merged.session;
    if (session->worktree.branch && session->worktree.base)
        answer(self, in, session->root, session, work_check_merged);
    else
        peer_done(self->peer, &in->header);
}

/* Collection. */

static void begin_round(workspace_t *self);
static void collect_next(void *context);

static void drop_round(workspace_t *self)
{
    round_t *round = TAILQ_FIRST(&self->rounds);
    TAILQ_REMOVE(&self->rounds, round, link);
    session_scan_stop(&round->scan);
    map_destroy(&round->pruned, NULL);
    arena_destroy(&(arena_t *){round->arena});
}

static void on_cleared(void *context, git_job_t *job)
{
    workspace_t *self = context;
    round_t *round = TAILQ_FIRST(&self->rounds);
    owned_refs_save(job);
    if (job->failed)
        *LIST_PUSH(round->arena, &round->result.kept) = arena_strdup(round->arena, job->err.text);
    round->result.count += job->cleared;
    git_job_free(job);
    collect_next(self);
}

static void collect_next(void *context)
{
    workspace_t *self = context;
    round_t *round = TAILQ_FIRST(&self->rounds);
    const session_scan_t *scan = &round->scan;
    while (scan->complete && round->owners.count) {
        const char *id = round->owners.items[--round->owners.count];
        session_t owner;
        if (!owned_refs_read(self->actor, id, &owner))
            continue;
        bool is_orphan = !map_get(scan->ids, id);
        const char *checkout = is_orphan ? owner.root : session_top(&owner);
        owner.sandbox_chosen = TOGGLE_ON; /* its row does not tell, so it may have been */
        git_job_t *job = git_job_new(self->jobs, checkout, round->env, &owner, NULL);
        work_distrust(job, NULL);
        owned_refs_load(job, false);
        if (is_orphan) {
            job->in_use =
                owner.worktree.branch && session_scan_has_folder(scan, owner.worktree.folder);
        } else {
            job->pruned = map_get(round->pruned, checkout);
            map_put(round->pruned, checkout, round);
        }
        git_job_start(job, is_orphan ? owned_refs_clear : owned_refs_tidy, on_cleared, self);
        return;
    }
    if (!scan->complete)
        *LIST_PUSH(round->arena, &round->result.kept) =
            "all restore points and worktrees, since a session is damaged; `troupe ls` names it";
    peer_reply(self->peer, &round->asked, &(msg_t){MSG_COLLECTED, .collected = round->result},
               NULL);
    drop_round(self);
    if (!TAILQ_EMPTY(&self->rounds))
        begin_round(self);
}

static void begin_round(workspace_t *self)
{
    round_t *round = TAILQ_FIRST(&self->rounds);
    round->owners = owned_refs_sessions(self->actor, round->arena);
    session_scan_start(&round->scan, self->peer, collect_next, self);
}

static void on_collect(void *state, const envelope_t *in)
{
    workspace_t *self = state;
    round_t *round;
    TAILQ_FOREACH (round, &self->rounds, link)
        if (round->asked.id == in->header.id && text_equal(round->asked.from, in->header.from))
            return;
    arena_t *arena = arena_new();
    round = arena_alloc(arena, sizeof *round);
    *round = (round_t){
        .arena = arena,
        .pruned = map_new(),
        .asked = {.from = arena_strdup(arena, in->header.from), .id = in->header.id},
        .env = record_copy(arena, &kind_str_list, &in->secrets.env),
    };
    TAILQ_INSERT_TAIL(&self->rounds, round, link);
    if (TAILQ_FIRST(&self->rounds) == round)
        begin_round(self);
}

/* The trash. */

static void sweep(void *context)
{
    const workspace_t *self = context;
    arena_t *arena = arena_new();
    str_list_t expired = trash_expired(arena, self->actor->home);
    err_t err;
    LIST_EACH (folder, &expired)
        if (trash_destroy(*folder, &err) != 0)
            log_line("%s", err.text);
    arena_destroy(&arena);
}

static void on_sweep_due(void *context);

static void schedule_sweep(void *context)
{
    workspace_t *self = context;
    peer_after(self->peer, &self->sweep_timer, SWEEP_INTERVAL_MS, on_sweep_due, self);
}

static void on_sweep_due(void *context)
{
    workspace_t *self = context;
    if (trash_expired(self->actor->scratch, self->actor->home).count)
        worker_run(self->sweeper, sweep, schedule_sweep, self);
    else
        schedule_sweep(self);
}

/* The actor. */

static void *start(actor_t *actor, err_t *err)
{
    (void)err;
    umask(022); /* for the user's files; its own are made with their modes */
    /* The private indexes of format 1, which were only a cache. */
    file_remove_tree(ARENA_CONCAT(
        actor->scratch, home_store(actor->scratch, actor->home, NAME_WORKSPACE), "/shadows"));
    workspace_t *self = mem_alloc(sizeof *self);
    *self = (workspace_t){actor, actor->peer, .jobs = git_jobs_new(actor), .pending = map_new()};
    self->sessions = tracked_sessions_new(actor, self->jobs, on_deleted, self);
    TAILQ_INIT(&self->rounds);
    self->sweeper = worker_new(actor);
    on_sweep_due(self);
    owned_refs_migrate(actor);
    self->is_migrating = true;
    return self;
}

static void settle(void *state, const err_t *failure)
{
    workspace_t *self = state;
    if (self->is_migrating && !failure)
        owned_refs_end_migration(self->actor);
    self->is_migrating = false;
    git_jobs_settle(self->jobs, failure);
}

static void destroy(void *state)
{
    workspace_t *self = state;
    tracked_sessions_destroy(&self->sessions);
    worker_destroy(&self->sweeper);
    alarm_cancel(&self->sweep_timer);
    while (!TAILQ_EMPTY(&self->rounds))
        drop_round(self);
    drop_requests(self);
    git_jobs_destroy(&self->jobs);
    map_destroy(&self->pending, NULL);
    free(self);
}

const behaviour_t workspace_behaviour = {
    .role = NAME_WORKSPACE,
    .format = 1,
    .start = start,
    .destroy = destroy,
    .settle = settle,
    .handlers =
        {
            [MSG_DIFF] = on_diff,
            [MSG_CHECK_WORKTREE] = on_check_worktree,
            [MSG_MAKE_WORKTREE] = on_make_worktree,
            [MSG_CHECK_MERGED] = on_check_merged,
            [MSG_COLLECT] = on_collect,
        },
};
