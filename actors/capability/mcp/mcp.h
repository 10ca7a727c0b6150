/* The capability that gives the model the tools of MCP servers. docs/mcp.md describes it.
 *
 * Each session has a set of connections. A connection only records what has happened to it, and its
 * session then reviews what it waits for: the turn's list of tools, or a call's answer. */
#pragma once

#include "actors/capability/lib/job/capability.h"
#include "actors/capability/mcp/connection.h"

typedef struct {
    actor_t *actor;
    capability_t *capability;
    pool_t *pool;
    map_t *sessions; /* of session_servers_t, by session id */
    map_t *slow;     /* by the hash of their config: servers that have timed out */
    alarm_t slow_expiry;
    TAILQ_HEAD(, session_servers) unattached; /* with no turn and no client, oldest first */
    size_t unattached_count;
    TAILQ_HEAD(, inquiry) inquiries;
} mcp_t;

/* One of the servers of a turn. */
typedef struct {
    server_t server;
    const char *list; /* the editor's list that it is from; NULL for the config */
    const char *fingerprint;
    bool restarted; /* it was already started once for this listing or call */
} server_slot_t;

/* The open turn. All zero while there is none. */
typedef struct {
    arena_t *arena;
    int64_t number;
    const char *cwd;
    agent_kind_t kind; /* these two are the session's */
    bool deferred;
    secrets_t secrets;
    LIST_OF(server_slot_t) slots;
    const char *trouble; /* why some of its servers could not be read */

    bool listing;
    bool listed;
    const char *known; /* the hash of the tools that the log has */
    int64_t listing_since_ms;
    alarm_t timeout;
    request_t report;

    str_list_t finds; /* the ids of the `mcp_find` jobs that wait for a list */
    int64_t finding_since_ms;
} turn_state_t;

/* One session's servers. */
typedef struct session_servers {
    mcp_t *mcp;
    char *session;
    map_t *connections; /* by the server's name */
    alarm_t review_timer;
    alarm_fn *review; /* advances the listing and the call */

    turn_state_t turn;
    struct open_call *call;

    alarm_t idle_timer;
    request_t await_detach;
    bool is_unattached;
    TAILQ_ENTRY(session_servers) next;
} session_servers_t;

/* session_servers.c */

/* Makes the slots for the servers in the turn's `secrets`, and in an editor's `list` or NULL. */
int session_servers_read_slots(session_servers_t *self, const char *list, err_t *err);

/* Reads the turn's servers, and closes each connection that is not to one of them. */
void session_servers_begin_turn(session_servers_t *self, const work_t *work, int64_t number);

void session_servers_add(session_servers_t *self, connection_t *conn);
void session_servers_close(session_servers_t *self, connection_t *conn);
void session_servers_review_soon(session_servers_t *self);

/* The slot's connection. A missing or failed one is started, unless the slot is `restarted`. */
NEVER_NULL connection_t *slot_connection(session_servers_t *self, server_slot_t *slot);

/* Why a connection has no tools to give, to follow "The server"; or NULL. */
const char *connection_why_unready(const connection_t *conn, arena_t *arena);

/* listing.c: the step in which a turn gets its tools. */

void listing_begin(session_servers_t *servers, const char *known);
void listing_review(session_servers_t *servers);
void listing_on_change(connection_t *conn);

/* Whether a server's list is still worth waiting for; if so, the session is reviewed again in time.
 * Unless it `wants_fresh` ones, an earlier list will do. */
bool listing_waits(session_servers_t *servers, int64_t since_ms, bool wants_fresh);

/* find.c */

void find_review(session_servers_t *servers);

/* call.c */

/* Why the call cannot work, or NULL. */
const char *call_validate(mcp_t *mcp, const job_t *job);

void call_run(void *state, job_t *job);
void call_update(void *state, job_t *job, const session_t *session);
void call_cancel(void *state, job_t *job);
void call_review(session_servers_t *servers);

/* Forgets the open call, unless the session still waits for its result. */
void call_reconcile(session_servers_t *servers, const session_t *session);
void calls_on_caught_up(mcp_t *mcp);

/* The connection of the session's open call, or NULL. */
connection_t *call_connection(const session_servers_t *servers);

/* Whether the actor may exit for a restart, as far as this session's call goes. */
bool call_can_leave(session_servers_t *servers);
void call_free(session_servers_t *servers);

void call_on_answer(connection_t *conn, const jsonrpc_t *answer);
void call_on_progress(connection_t *conn);
void call_on_resumable(connection_t *conn, const char *cursor);
const char *call_on_form(connection_t *conn, const jsonrpc_t *request);
void call_on_retracted(connection_t *conn, const char *id);

extern const behaviour_t mcp_behaviour;
