#include "actors/capability/workspace/workspace.h"

#include "actors/capability/workspace/collector.h"
#include "actors/capability/workspace/owned_refs.h"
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

typedef struct {
    actor_t *actor;
    peer_t *peer;
    git_jobs_t *jobs;
    tracked_sessions_t *sessions;
    collector_t *collector;
    worker_t *sweeper; /* removes expired trash */
    alarm_t sweep_timer;
    map_t *pending;    /* the requests being answered, so that a repeat starts no job */
    bool is_migrating; /* until the first commit */
} workspace_t;

/* A client's request that a job is answering. It lives in the job's arena. */
typedef struct {
    workspace_t *workspace;
    const char *name;
    header_t asked;
} pending_t;

static void on_answered(void *context, git_job_t *job)
{
    const pending_t *pending = context;
    workspace_t *self = pending->workspace;
    const char *failure = job->err.text;
    owned_refs_save(job);
    if (job->failed)
        peer_refuse(self->peer, &pending->asked, REFUSAL_INVALID, "%s",
                    text_repaired(job->arena, failure, strlen(failure)));
    else
        peer_reply(self->peer, &pending->asked, &job->reply, &job->told);
    map_remove(self->pending, pending->name);
    git_job_free(job);
}

static void answer(workspace_t *self, const envelope_t *in, const char *checkout,
                   const session_t *session, int (*work)(git_job_t *job))
{
    const char *name =
        arena_printf(self->peer->scratch, "%s %" PRId64, in->header.from, in->header.id);
    if (map_get(self->pending, name))
        return;
    git_job_t *job = git_job_new(self->jobs, checkout, &in->secrets.env, session, &in->msg);
    job->reply.type = MSG_DONE;
    if (session)
        owned_refs_load(job, false);
    pending_t *pending = arena_alloc(job->arena, sizeof *pending);
    *pending = (pending_t){
        self,
        arena_strdup(job->arena, name),
        {.from = arena_strdup(job->arena, in->header.from), .id = in->header.id},
    };
    map_put(self->pending, name, pending);
    git_job_start(job, work, on_answered, pending);
}

static void on_diff(void *state, const envelope_t *in)
{
    answer(state, in, session_top(&in->msg.diff.session), &in->msg.diff.session, work_diff);
}

static void on_check_worktree(void *state, const envelope_t *in)
{
    answer(state, in, in->msg.check_worktree.root, NULL, work_check_worktree);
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

static void on_collect(void *state, const envelope_t *in)
{
    collector_ask(((workspace_t *)state)->collector, in);
}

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

static void *start(actor_t *actor, err_t *err)
{
    (void)err;
    umask(022); /* for the user's files; its own are made with their modes */
    /* The private indexes of format 1, which were only a cache. */
    file_remove_tree(ARENA_CONCAT(
        actor->scratch, home_store(actor->scratch, actor->home, NAME_WORKSPACE), "/shadows"));
    workspace_t *self = mem_alloc(sizeof *self);
    *self = (workspace_t){actor, actor->peer, .jobs = git_jobs_new(actor), .pending = map_new()};
    self->sessions = tracked_sessions_new(actor, self->jobs);
    self->collector = collector_new(actor, self->jobs);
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
    collector_destroy(&self->collector);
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
            [MSG_CHECK_MERGED] = on_check_merged,
            [MSG_COLLECT] = on_collect,
        },
};
