#include "actors/capability/files/files.h"

#include "actors/capability/files/changes.h"
#include "actors/capability/files/look.h"
#include "actors/capability/files/prepare.h"
#include "actors/capability/files/proposal.h"
#include "actors/capability/files/seen.h"
#include "proto/base/text.h"
#include "proto/session.h"
#include "proto/tools.h"

#include <sys/stat.h>

typedef struct {
    actor_t *actor;
    capability_t *capability;
    changes_t *changes;
    preparer_t *preparer;
} files_t;

static const struct {
    const char *name;
    look_fn *look;
} lookers[] = {{"read", look_read}, {"glob", look_glob}, {"grep", look_grep}};

/* The store belongs to the loop, so what the judge needs of it is fetched beforehand. */
static void before_judge(void *context, job_t *job)
{
    const files_t *self = context;
    job->own = text_equal(job->name, "write") ? seen_load(self->actor->store, job) : NULL;
}

static int try_judge(job_t *job, verdict_t *verdict, err_t *err)
{
    place_t place;
    if (regular_locate(job, &place, err) != 0)
        return -1;
    policy_judge_path(job->arena, &job->policy, job->name, &place, verdict);
    if (verdict->decision != DECISION_ASK || tool_only_reads(job->name))
        return 0;
    proposal_t proposal;
    if (proposal_make(job, &place, job->own, &proposal, err) != 0)
        return -1;
    verdict->detail = proposal_diff(job->arena, &place, &proposal, MIB);
    return 0;
}

static void judge(job_t *job, verdict_t *verdict)
{
    err_t err;
    if (try_judge(job, verdict, &err) != 0)
        *verdict = (verdict_t){DECISION_FAIL, .reason = arena_strdup(job->arena, err.text)};
}

static void look(job_t *job)
{
    look_t *found = job->own;
    look_fn *tool = NULL;
    for (size_t i = 0; i < ARRAY_COUNT(lookers); i++)
        if (text_equal(lookers[i].name, job->name))
            tool = lookers[i].look;
    assert(tool);

    err_t err;
    found->result.status = RESULT_OK;
    if (regular_locate(job, &found->place, &err) != 0 || tool(job, found, &err) != 0)
        found->result = (tool_finished_event_t){.status = RESULT_ERROR,
                                                .output = arena_strdup(job->arena, err.text)};
}

static void on_looked(void *context, job_t *job)
{
    const files_t *self = context;
    const look_t *found = job->own;
    if (job->cancelled) {
        job_finish_with(job, RESULT_CANCELLED, "This call was cancelled.");
        return;
    }
    if (found->hash)
        seen_note(self->actor->store, job->session, found->place.real, found->hash, job->arena);
    job_finish(job, NULL, found->result);
}

static void run(void *context, job_t *job)
{
    const files_t *self = context;
    if (tool_only_reads(job->name)) {
        job->own = arena_alloc(job->arena, sizeof(look_t));
        job_offload(job, look, on_looked);
    } else {
        changes_run(self->changes, job);
    }
}

static void drop(void *context, job_t *job)
{
    (void)context;
    if (!tool_only_reads(job->name))
        changes_drop(job);
}

static void on_work(void *context, const work_t *work)
{
    const files_t *self = context;
    if (session_output_is_spent(&work->session))
        seen_forget(self->actor->store, work->session.id, self->actor->scratch);
    preparer_consider(self->preparer, &work->session);
}

static void on_caught_up(void *context)
{
    const files_t *self = context;
    changes_forget_orphans(self->changes, self->capability);
}

static void settle(void *context, const err_t *failure)
{
    const files_t *self = context;
    changes_settle(self->changes, failure);
}

static void *start(actor_t *actor, err_t *err)
{
    (void)err;
    static const capability_ops_t ops = {
        .role = ROLE_FILES,
        .before_judge = before_judge,
        .judge = judge,
        .run = run,
        .drop = drop,
        .on_work = on_work,
        .on_caught_up = on_caught_up,
    };
    /* What it makes in a workspace is the user's. Its own files are each given a closed mode. */
    umask(022);
    files_t *self = mem_alloc(sizeof *self);
    self->actor = actor;
    self->changes = changes_new(actor);
    self->preparer = preparer_new(actor);
    self->capability = capability_new(actor, &ops, self, store_identity(actor->store));
    return self;
}

static void destroy(void *context)
{
    files_t *self = context;
    capability_destroy(&self->capability);
    preparer_destroy(&self->preparer);
    changes_destroy(&self->changes);
    free(self);
}

const behaviour_t files_behaviour = {
    .role = NAME_FILES,
    .format = 1,
    .start = start,
    .destroy = destroy,
    .settle = settle,
};
