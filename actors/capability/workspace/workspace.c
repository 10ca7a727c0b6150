#include "actors/capability/workspace/workspace.h"

#include "actors/capability/workspace/collector.h"
#include "actors/capability/workspace/sweeper.h"
#include "actors/capability/workspace/watchlist.h"
#include "actors/capability/workspace/work.h"
#include "actors/capability/workspace/worktree_work.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/session/session.h"

typedef struct {
    peer_t *peer;
    git_jobs_t *jobs;
    watchlist_t *watchlist;
    collector_t *collector;
    sweeper_t *sweeper;
    map_t *questions; /* those that are being answered, so that a repeat starts nothing */
} workspace_t;

/* It lives in its job's arena. */
typedef struct {
    workspace_t *workspace;
    const char *name;
    header_t asked;
} question_t;

static void on_answered(void *context, git_job_t *job)
{
    const question_t *question = context;
    workspace_t *self = question->workspace;
    const char *failure = job->err.text;
    if (job->failed)
        peer_refuse(self->peer, &question->asked, REFUSAL_INVALID, "%s",
                    text_repaired(job->arena, failure, strlen(failure)));
    else
        peer_reply(self->peer, &question->asked, &job->reply, &job->told);
    map_remove(self->questions, question->name);
    git_job_free(job);
}

static void answer(workspace_t *self, const envelope_t *in, const char *checkout,
                   const session_t *session, int (*work)(git_job_t *job))
{
    const char *name =
        arena_printf(self->peer->scratch, "%s %" PRId64, in->header.from, in->header.id);
    if (map_get(self->questions, name))
        return;
    git_job_t *job = git_job_new(self->jobs, checkout, &in->secrets.env, session, &in->msg);
    job->reply.type = MSG_DONE;
    question_t *question = arena_alloc(job->arena, sizeof *question);
    *question = (question_t){
        self,
        arena_strdup(job->arena, name),
        {.from = arena_strdup(job->arena, in->header.from), .id = in->header.id},
    };
    map_put(self->questions, name, question);
    git_job_start(job, work, on_answered, question);
}

static void on_diff(void *state, const envelope_t *in)
{
    answer(state, in, session_top(&in->msg.diff.session), NULL, work_diff);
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

static void *start(actor_t *actor, err_t *err)
{
    (void)err;
    umask(022); /* for the user's files; its own are made with their modes */
    /* The private indexes of format 1, which were only a cache. */
    file_remove_tree(ARENA_CONCAT(
        actor->scratch, home_store(actor->scratch, actor->home, NAME_WORKSPACE), "/shadows"));
    workspace_t *self = mem_alloc(sizeof *self);
    *self = (workspace_t){.peer = actor->peer, .jobs = git_jobs_new(actor), .questions = map_new()};
    self->watchlist = watchlist_new(actor, self->jobs);
    self->collector = collector_new(actor, self->jobs);
    self->sweeper = sweeper_new(actor);
    return self;
}

static void destroy(void *state)
{
    workspace_t *self = state;
    watchlist_destroy(&self->watchlist);
    sweeper_destroy(&self->sweeper);
    collector_destroy(&self->collector);
    git_jobs_destroy(&self->jobs);
    map_destroy(&self->questions, NULL);
    free(self);
}

const behaviour_t workspace_behaviour = {
    .role = NAME_WORKSPACE,
    .format = 1,
    .start = start,
    .destroy = destroy,
    .handlers =
        {
            [MSG_DIFF] = on_diff,
            [MSG_CHECK_WORKTREE] = on_check_worktree,
            [MSG_CHECK_MERGED] = on_check_merged,
            [MSG_COLLECT] = on_collect,
        },
};
