/* One session's connection to one MCP server, in either generation of the protocol and over either
 * transport. Its row in the store lets the next instance of the actor take it over. Each message
 * has a number, which is also a request's id, and is sent only once the row with that number is
 * committed. */
#pragma once

#include "actors/capability/lib/keepers/keeper.h"
#include "actors/capability/mcp/prompt_list.h"
#include "actors/capability/mcp/tool_list.h"
#include "actors/runtime/actor.h"
#include "proto/base/map.h"
#include "proto/net/http.h"
#include "proto/net/jsonrpc.h"

typedef struct connection connection_t;

/* Callbacks to a connection's owner. None of them may close a connection. */
typedef struct {
    void (*on_change)(connection_t *conn); /* it has listed its tools or prompts, or has failed */
    void (*on_response)(connection_t *conn, const jsonrpc_t *response); /* to connection_request */
    /* The rest concern the connection's open call. */
    void (*on_answer)(connection_t *conn, const jsonrpc_t *answer);
    void (*on_progress)(connection_t *conn);
    void (*on_resumable)(connection_t *conn, const char *cursor);
    /* The server wants a form filled in. Gives why it cannot be, or NULL. */
    const char *(*on_form)(connection_t *conn, const jsonrpc_t *request);
    void (*on_retracted)(connection_t *conn, const char *id); /* of any request of the server's */
} connection_ops_t;

typedef struct {
    actor_t *actor;
    const connection_ops_t *ops;
    map_t *all; /* by id */
    keepers_t *keepers;
    http_t *http;
    struct auth *auth;
    TAILQ_HEAD(, post) posts;
    bool listening; /* false until it is known which calls await an answer */
} pool_t;

/* `fingerprint` is a hash of all that the server was started with, and `list` names the editor's
 * list that it came from. `version` is the protocol's, set once the handshake has worked. `token`
 * is an HTTP server's session id, and `offset` is where to resume reading a stdio server's
 * output. The server's requests up to `served`, which may be further, have been dealt with. */
#define CONNECTION_ROW_FIELDS(F)                                                                   \
    F(str, id, REQUIRED)                                                                           \
    F(str, session, REQUIRED)                                                                      \
    F(str, name, REQUIRED)                                                                         \
    F(str, fingerprint, REQUIRED)                                                                  \
    F(str, list, OPTIONAL)                                                                         \
    F(flag, remote, OPTIONAL)                                                                      \
    F(str, version, OPTIONAL)                                                                      \
    F(flag, modern, OPTIONAL)                                                                      \
    F(flag, has_prompts, OPTIONAL)                                                                 \
    F(str, token, OPTIONAL)                                                                        \
    F(str, instructions, OPTIONAL)                                                                 \
    F(int64, number, OPTIONAL)                                                                     \
    F(int64, offset, OPTIONAL)                                                                     \
    F(int64, served, OPTIONAL)

typedef struct {
    CONNECTION_ROW_FIELDS(AS_MEMBER)
} connection_row_t;

/* A call, as it is sent and as a later instance finds it again. */
typedef struct {
    int64_t id;
    const char *name;
    const char *params; /* the members of an object, as JSON */
    str_list_t headers; /* for a modern server over HTTP */
    const char *cursor; /* the SSE event id after which a legacy server can resume */
} connection_call_t;

typedef struct outgoing outgoing_t;

struct connection {
    pool_t *pool;
    struct session_servers *owner;
    arena_t *arena;
    connection_row_t row;
    const server_t *server; /* these three are NULL after adoption, until connection_bind */
    const secrets_t *secrets;
    const char *cwd;

    tool_list_t *tools;     /* NULL until they have been listed */
    prompt_list_t *prompts; /* likewise, and for a server that has none */
    int64_t call;           /* the id of the call that awaits its answer, or 0 */

    const char *failure;  /* why the connection is dead; it follows "The server" */
    result_t exit_result; /* the open call's status then, if the transport knows it */
    int64_t rejected;     /* a request refused unread, as the HTTP session expired */
    bool needs_login;     /* that is the `failure`, or the error of the open call's answer */

    /* Private to connection.c, protocol.c, pool.c and the transports. */
    const struct transport *transport;
    const char *version;
    const char *handshake_error; /* why `initialize` failed */
    int64_t asked;               /* the handshake or list request that awaits an answer, or 0 */
    void (*on_reply)(connection_t *self, const jsonrpc_t *reply);
    int64_t second;    /* on the steady clock, of the server's latest request */
    int request_count; /* in that second */
    alarm_t timeout;
    tool_list_t *partial_tools;
    prompt_list_t *partial_prompts;
    int64_t prompts_asked; /* the request for a page of them that awaits an answer, or 0 */
    bool prompts_overdue;  /* it is an earlier listing's */
    STAILQ_HEAD(, outgoing) outbox;
    bool uncommitted;
    bool answer_unlogged; /* an answer may not be logged yet, so row.offset must not pass it */
    bool shut;
    int64_t taken;         /* of a stream: the end of the last whole message */
    void *transport_state; /* the transport's state */
};

pool_t *pool_open(actor_t *actor, const connection_ops_t *ops, err_t *err);

/* Frees the pool, and leaves the servers running for the next instance. */
void pool_close(pool_t **self_p);

/* Takes over the last instance's connections, and stops any server that has none. */
void pool_adopt(pool_t *self);
void pool_listen(pool_t *self);

/* Call it after each batch: sends the messages that waited for the commit. */
void pool_settle(pool_t *self, const err_t *failure);

/* Starts a connection, which then lists its tools or fails. It copies its arguments, and takes only
 * `session`, `fingerprint` and `list` from the row. */
NEVER_NULL connection_t *connection_start(pool_t *pool, connection_row_t row,
                                          const server_t *server, const secrets_t *secrets,
                                          const char *cwd);
void connection_bind(connection_t *self, const server_t *server, const secrets_t *secrets,
                     const char *cwd);

/* Lists the server's tools and prompts again, unless a listing is in progress. */
void connection_refresh(connection_t *self);
bool connection_is_listing(const connection_t *self);

/* Sends a request that has no effect, beside any call, and gives its id. `params` are the members
 * of an object, and `name` is what they name, or NULL. */
int64_t connection_request(connection_t *self, const char *method, const char *name,
                           const char *params);

/* Assigns the call its id, and sends it after the commit. Only one call may be open. */
void connection_call(connection_t *self, connection_call_t *call);

/* Awaits the answer to a call of an earlier instance, which the server gets at most once. */
void connection_resume(connection_t *self, const connection_call_t *call);

/* Answers a form of the open call with a result in JSON, and gives the message's number. With the
 * `number` that an earlier instance got, it repeats an answer that may not have left. */
int64_t connection_respond(connection_t *self, const char *id, const char *result, int64_t number);

/* Ends the open call, once its answer is logged. An unanswered call is cancelled at the server. */
void connection_end_call(connection_t *self);

/* Both stop the server or end the HTTP session. connection_close also frees the connection. */
void connection_shut_down(connection_t *self);
void connection_close(connection_t *self);

/* What the server said, on one line, without its secrets or the model keys. */
NEVER_NULL const char *connection_quote(const connection_t *self, arena_t *arena, const char *text);

/* "; its stderr ends with: ...", or "" if there is no such thing. */
NEVER_NULL const char *stdio_stderr_tail(const connection_t *conn, arena_t *arena);
