/* The actor, and the lifetime of a session's servers. They are kept between turns, and stopped when
 * they have been idle too long, or when too many sessions without a client have servers running. */
#include "actors/capability/mcp/mcp.h"

#include "actors/capability/mcp/inquiry.h"
#include "actors/capability/mcp/oauth/oauth.h"
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/session/session.h"

#include <stdlib.h>

enum { IDLE_S = 600, UNATTACHED_COUNT_MAX = 8 };

/* Advances whatever the session waits for. A failed connection is shut down but kept, to report its
 * error. The open call's is left running, since the answer may still be in its stream. */
static void review(void *context)
{
    session_servers_t *self = context;
    listing_review(self);
    find_review(self);
    call_review(self);
    inquiries_review(self->mcp);
    MAP_EACH (connection_t, conn, self->connections, self->mcp->actor->scratch)
        if (conn->failure && conn != call_connection(self))
            connection_shut_down(conn);
}

static session_servers_t *servers_for(mcp_t *mcp, const char *session)
{
    session_servers_t *self = map_get(mcp->sessions, session);
    if (!self) {
        self = mem_alloc(sizeof *self);
        *self = (session_servers_t){
            .mcp = mcp, .session = mem_strdup(session), .connections = map_new(), .review = review};
        map_put(mcp->sessions, session, self);
    }
    return self;
}

/* Between turns. */

static void end_idle(session_servers_t *self)
{
    alarm_cancel(&self->idle_timer);
    request_cancel(&self->await_detach);
    if (self->is_unattached) {
        TAILQ_REMOVE(&self->mcp->unattached, self, next);
        self->mcp->unattached_count--;
    }
    self->is_unattached = false;
}

static void end_turn(session_servers_t *self)
{
    alarm_cancel(&self->turn.timeout);
    request_cancel(&self->turn.report);
    arena_destroy(&self->turn.arena);
    self->turn = (turn_state_t){0};
}

/* Frees a session_servers_t, and leaves its servers running. */
static void session_servers_free(void *object)
{
    session_servers_t *self = object;
    end_idle(self);
    call_free(self);
    end_turn(self);
    alarm_cancel(&self->review_timer);
    map_destroy(&self->connections, NULL);
    map_remove(self->mcp->sessions, self->session);
    free(self->session);
    free(self);
}

static void stop_servers(void *context)
{
    session_servers_t *self = context;
    MAP_EACH (connection_t, conn, self->connections, self->mcp->actor->scratch)
        session_servers_close(self, conn);
    session_servers_free(self);
}

/* Stops the servers that editors supplied, except those of this list. */
static void keep_list(session_servers_t *self, const char *list)
{
    MAP_EACH (connection_t, conn, self->connections, self->mcp->actor->scratch)
        if (conn->row.list && !text_equal(conn->row.list, list))
            session_servers_close(self, conn);
}

/* The session's last client has detached. Only a few such sessions keep their servers, since a
 * script may create hundreds and return to none. */
static void on_unattached(void *context, const envelope_t *in)
{
    session_servers_t *self = context;
    mcp_t *mcp = self->mcp;
    keep_list(self, NULL);
    if (in->msg.type != MSG_DONE || !map_count(self->connections)) {
        stop_servers(self);
        return;
    }
    self->is_unattached = true;
    TAILQ_INSERT_TAIL(&mcp->unattached, self, next);
    if (++mcp->unattached_count > UNATTACHED_COUNT_MAX)
        stop_servers(TAILQ_FIRST(&mcp->unattached));
}

static void begin_idle(session_servers_t *self)
{
    peer_t *peer = self->mcp->actor->peer;
    peer_after(peer, &self->idle_timer, IDLE_S * SECOND_MS, stop_servers, self);
    peer_ask(peer, &self->await_detach, NAME_REGISTRY,
             &(msg_t){MSG_AWAIT_VACANCY, .await_vacancy = {self->session}}, NULL, on_unattached,
             self);
}

/* The actor. */

/* Brings the session's servers into line with its state in the log. */
static void on_work(void *state, const work_t *work)
{
    mcp_t *mcp = state;
    const session_t *session = &work->session;
    const turn_t *turn = session_current(session);
    int64_t number = turn && turn->servers ? turn->turn : 0;
    if (!number && !map_get(mcp->sessions, session->id))
        return;
    session_servers_t *self = servers_for(mcp, session->id);
    call_reconcile(self, session);
    if (session->deleted && !number) {
        stop_servers(self);
        return;
    }
    keep_list(self, session->servers);
    if (number != self->turn.number) {
        end_turn(self);
        if (number) {
            end_idle(self);
            session_servers_begin_turn(self, work, number);
        } else {
            begin_idle(self);
        }
    }
    if (number && session_step_is_due(session, PREP_TOOLS))
        listing_begin(self, session->listed);
}

/* Takes over the last instance's connections, and assigns them to their sessions. */
static void adopt(mcp_t *mcp)
{
    pool_adopt(mcp->pool);
    MAP_EACH (connection_t, conn, mcp->pool->all, mcp->actor->scratch) {
        if (inquiry_has_started(conn)) {
            connection_close(conn);
            continue;
        }
        session_servers_t *self = servers_for(mcp, conn->row.session);
        /* A duplicate is a closed connection whose row a full disk kept from being deleted. */
        connection_t *duplicate = map_get(self->connections, conn->row.name);
        if (duplicate)
            connection_close(conn);
        else
            session_servers_add(self, conn);
    }
}

/* After a cold start the servers' idle time is unknown, so they are stopped. */
static void on_caught_up(void *state)
{
    mcp_t *mcp = state;
    calls_on_caught_up(mcp);
    MAP_EACH (session_servers_t, self, mcp->sessions, mcp->actor->scratch) {
        if (self->turn.number)
            continue;
        if (mcp->actor->host_start)
            stop_servers(self);
        else if (!alarm_is_set(&self->idle_timer))
            begin_idle(self);
    }
    pool_listen(mcp->pool);
}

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

static void settle(void *state, const err_t *failure)
{
    pool_settle(((mcp_t *)state)->pool, failure);
}

static bool can_leave(void *state)
{
    mcp_t *self = state;
    MAP_EACH (session_servers_t, servers, self->sessions, self->actor->scratch)
        if (!call_can_leave(servers))
            return false;
    return !oauth_is_busy(self->pool->auth);
}

static void on_login_message(void *state, const envelope_t *in)
{
    oauth_receive(((mcp_t *)state)->pool->auth, in);
}

static void destroy(void *state)
{
    mcp_t *self = state;
    inquiries_free(self);
    map_destroy(&self->sessions, session_servers_free);
    capability_destroy(&self->capability);
    pool_close(&self->pool);
    alarm_cancel(&self->slow_expiry);
    map_destroy(&self->slow, NULL);
    free(self);
}

static void *start(actor_t *actor, err_t *err)
{
    static const connection_ops_t connection_ops = {
        .on_change = listing_on_change,
        .on_response = inquiry_on_response,
        .on_answer = call_on_answer,
        .on_progress = call_on_progress,
        .on_resumable = call_on_resumable,
        .on_form = call_on_form,
        .on_retracted = call_on_retracted,
    };
    static const tool_ops_t any_tool = {.before_judge = before_judge,
                                        .judge = judge,
                                        .run = call_run,
                                        .update = call_update,
                                        .cancel = call_cancel};
    static const tool_ops_t *const tools[] = {
#define TOOL(name, owner, ...) TOOL_IF_OF(ROLE_MCP, name, owner)
#include "proto/wire/tools.def"
    };
    static const capability_ops_t ops = {
        .role = ROLE_MCP,
        .tools = tools,
        .unlisted = &any_tool,
        .on_work = on_work,
        .on_caught_up = on_caught_up,
    };
    mcp_t *self = mem_alloc(sizeof *self);
    *self = (mcp_t){.actor = actor, .sessions = map_new(), .slow = map_new()};
    TAILQ_INIT(&self->unattached);
    TAILQ_INIT(&self->inquiries);
    self->pool = pool_open(actor, &connection_ops, err);
    if (!self->pool) {
        destroy(self);
        return NULL;
    }
    adopt(self);
    self->capability = capability_new(actor, &ops, self, store_identity(actor->store));
    return self;
}

const behaviour_t mcp_behaviour = {
    .role = NAME_MCP,
    .format = 1,
    .start = start,
    .destroy = destroy,
    .handlers =
        {
            [MSG_LIST_SERVERS] = inquiry_on_request,
            [MSG_EXPAND_PROMPT] = inquiry_on_request,
            [MSG_BEGIN_LOGIN] = on_login_message,
            [MSG_FINISH_LOGIN] = on_login_message,
            [MSG_LOG_OUT] = on_login_message,
        },
    .settle = settle,
    .can_leave = can_leave,
};
