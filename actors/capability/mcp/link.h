/* A link: one session's connection to one MCP server, in either generation of the protocol and over
 * either transport. Its row in the store lets the next instance go on with it. Each message has a
 * number, which for a request is its id too, and leaves only once the row has that number. */
#pragma once

#include "actors/capability/lib/keepers/keeper.h"
#include "actors/capability/mcp/toolbox.h"
#include "actors/runtime/actor.h"
#include "proto/base/map.h"
#include "proto/net/http.h"
#include "proto/net/jsonrpc.h"

typedef struct link link_t;

/* None of these may close a link. */
typedef struct {
    void (*on_change)(link_t *link); /* it has listed its tools, or has failed */
    /* The rest concern its call. */
    void (*on_answer)(link_t *link, const jsonrpc_t *answer);
    void (*on_progress)(link_t *link);
    void (*on_resumable)(link_t *link, const char *cursor);
} link_ops_t;

typedef struct {
    actor_t *actor;
    const link_ops_t *ops;
    map_t *all; /* by id */
    keepers_t *keepers;
    http_t *http;
    TAILQ_HEAD(, post) posts;
    bool listening; /* no answer is read before it is known which calls await one */
} links_t;

/* `fingerprint` is of all that it was started with, and `list` is the hash of the clients' list
 * that it came from. `version` is that of the protocol, once the handshake is known to have worked.
 * `token` is an HTTP server's id for the session, and `offset` is where to read on in a stream. */
#define LINK_ROW_FIELDS(F)                                                                         \
    F(str, id, REQUIRED)                                                                           \
    F(str, session, REQUIRED)                                                                      \
    F(str, name, REQUIRED)                                                                         \
    F(str, fingerprint, REQUIRED)                                                                  \
    F(str, list, OPTIONAL)                                                                         \
    F(flag, remote, OPTIONAL)                                                                      \
    F(str, version, OPTIONAL)                                                                      \
    F(flag, modern, OPTIONAL)                                                                      \
    F(str, token, OPTIONAL)                                                                        \
    F(int64, number, OPTIONAL)                                                                     \
    F(int64, offset, OPTIONAL)

typedef struct {
    LINK_ROW_FIELDS(AS_MEMBER)
} link_row_t;

/* A call, as it is sent and as a later instance finds it again. */
typedef struct {
    int64_t id;
    const char *name;
    const char *params; /* the members of an object, as JSON */
    str_list_t headers; /* for a modern server over HTTP */
    const char *cursor; /* from which a legacy one can send its answer again */
} link_call_t;

typedef struct letter letter_t;

struct link {
    links_t *links;
    void *owner;
    arena_t *arena;
    link_row_t row;
    const server_t *server; /* these three are NULL in one that was adopted, until link_bind */
    const secrets_t *secrets;
    const char *cwd;

    toolbox_t *tools; /* NULL until they have been listed */
    int64_t call;     /* the id of the call that awaits its answer, or 0 */

    const char *failure; /* why it is of no more use; it follows "The server" */
    result_t fate;       /* what that means for a call, where the transport can tell */
    int64_t rejected;    /* the request that it turned away unread, having lost the session */

    /* Its own. */
    const struct transport *transport;
    const char *version;
    const char *refusal; /* of `initialize` */
    int64_t asked;       /* the request of its own that awaits an answer, or 0 */
    void (*on_reply)(link_t *self, const jsonrpc_t *reply);
    int64_t second;    /* on the steady clock, of the server's latest request */
    int request_count; /* in that second */
    alarm_t patience;
    toolbox_t *draft;
    STAILQ_HEAD(, letter) outbox;
    bool unsaved;
    bool holding; /* an answer that the log may lack, and that must stay readable */
    bool shut;
    int64_t taken; /* of a stream: the end of the last whole message */
    void *wire;    /* the transport's */
};

links_t *links_open(actor_t *actor, const link_ops_t *ops, err_t *err);

/* The servers go on. */
void links_close(links_t **self_p);

/* Takes over the links of the last instance, and ends any server that has none. */
void links_adopt(links_t *self);
void links_listen(links_t *self);

/* After each batch: sends what waited for its commit. */
void links_settle(links_t *self, const err_t *failure);

/* Copies what it is given. Of the row it takes `session`, `fingerprint` and `list`. The link lists
 * its tools by itself, or fails. */
NEVER_NULL link_t *link_start(links_t *links, link_row_t row, const server_t *server,
                              const secrets_t *secrets, const char *cwd);
void link_bind(link_t *self, const server_t *server, const secrets_t *secrets, const char *cwd);

/* Lists its tools again, unless it is at that already. */
void link_refresh(link_t *self);
bool link_is_listing(const link_t *self);

/* One call at a time. It gets its id here, and is sent after the commit. */
void link_call(link_t *self, link_call_t *call);

/* Awaits the answer to a call of an earlier instance, which the server gets at most once. */
void link_resume(link_t *self, const link_call_t *call);

/* The answer is in the log, or is no longer wanted, which the server is then told. */
void link_end_call(link_t *self);

/* Ends the server or the HTTP session; and besides, frees the link. */
void link_shut(link_t *self);
void link_close(link_t *self);

/* What the server said, on one line, without its secrets or the model keys. */
NEVER_NULL const char *link_quote(const link_t *self, arena_t *arena, const char *text);

/* "; its stderr ends with: ...", or "" if there is no such thing. */
NEVER_NULL const char *stdio_last_words(const link_t *link, arena_t *arena);
