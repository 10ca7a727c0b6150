/* The lifetime of a session's servers. They are kept between turns, and stopped when they have been
 * idle too long, or when too many sessions without a client have servers running. */
#include "actors/capability/mcp/mcp.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/session/session.h"

enum { IDLE_S = 600, UNATTACHED_COUNT_MAX = 8 };

/* Advances whatever the session waits for. A failed connection is shut down but kept, to report its
 * error. The open call's is left running, since the answer may still be in its stream. */
static void review(void *context)
{
    session_servers_t *self = context;
    listing_review(self);
    call_review(self);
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

void session_servers_free(void *object)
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

/* A turn. */

void lifecycle_on_work(mcp_t *mcp, const work_t *work)
{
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

void lifecycle_adopt(mcp_t *mcp)
{
    pool_adopt(mcp->pool);
    MAP_EACH (connection_t, conn, mcp->pool->all, mcp->actor->scratch) {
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
void lifecycle_on_caught_up(mcp_t *mcp)
{
    MAP_EACH (session_servers_t, self, mcp->sessions, mcp->actor->scratch) {
        if (self->turn.number)
            continue;
        if (mcp->actor->host_start)
            stop_servers(self);
        else if (!alarm_is_set(&self->idle_timer))
            begin_idle(self);
    }
}
