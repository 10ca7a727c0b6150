#include "actors/capability/mcp/mcp.h"

#include <stdlib.h>

static void before_judge(void *state, job_t *job)
{
    job->own = arena_strdup(job->arena, call_validate(state, job));
}

/* A server's own annotations, such as that a tool only reads, are not trusted. */
static void judge(job_t *job, verdict_t *verdict)
{
    if (job->own)
        *verdict = (verdict_t){.decision = DECISION_FAIL, .reason = job->own};
    else
        policy_judge_other(job->arena, &job->policy, job->name, job->input, verdict);
}

static void on_work(void *state, const work_t *work)
{
    lifecycle_on_work(state, work);
}

static void on_caught_up(void *state)
{
    mcp_t *self = state;
    calls_on_caught_up(self);
    lifecycle_on_caught_up(self);
    pool_listen(self->pool);
}

static void settle(void *state, const err_t *failure)
{
    pool_settle(((mcp_t *)state)->pool, failure);
}

/* A call over HTTP has no keeper and would not survive a restart, so the actor waits for it. */
static bool can_leave(void *state)
{
    mcp_t *self = state;
    MAP_EACH (session_servers_t, servers, self->sessions, self->actor->scratch)
        if (call_connection(servers) && call_connection(servers)->row.remote)
            return false;
    return true;
}

static void destroy(void *state)
{
    mcp_t *self = state;
    map_destroy(&self->sessions, session_servers_free);
    capability_destroy(&self->capability);
    pool_close(&self->pool);
    alarm_cancel(&self->slow_expiry);
    map_destroy(&self->slow, NULL);
    free(self);
}

static void *start(actor_t *actor, err_t *err)
{
    static const connection_ops_t connection_ops = {listing_on_change, call_on_answer,
                                                    call_on_progress, call_on_resumable};
    static const tool_ops_t any_tool = {
        .before_judge = before_judge, .judge = judge, .run = call_run, .cancel = call_cancel};
    static const capability_ops_t ops = {
        .role = ROLE_MCP,
        .unlisted = &any_tool,
        .on_work = on_work,
        .on_caught_up = on_caught_up,
    };
    mcp_t *self = mem_alloc(sizeof *self);
    *self = (mcp_t){.actor = actor, .sessions = map_new(), .slow = map_new()};
    TAILQ_INIT(&self->unattached);
    self->pool = pool_open(actor, &connection_ops, err);
    if (!self->pool) {
        destroy(self);
        return NULL;
    }
    lifecycle_adopt(self);
    self->capability = capability_new(actor, &ops, self, store_identity(actor->store));
    return self;
}

const behaviour_t mcp_behaviour = {
    .role = NAME_MCP,
    .format = 1,
    .start = start,
    .destroy = destroy,
    .settle = settle,
    .can_leave = can_leave,
};
