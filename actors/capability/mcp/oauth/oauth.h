/* Logins to MCP servers over HTTP. Tokens never leave this folder but in a request's header.
 * docs/internals/mcp.md has the rules. */
#pragma once

#include "actors/runtime/actor.h"
#include "proto/net/http.h"
#include "proto/net/jsonrpc.h"

#define RUN_LOGIN "run `troupe mcp login %s`"

typedef struct auth auth_t;

/* `on_logout` gets the name of the login, as login_name gives it. */
NEVER_NULL auth_t *oauth_new(actor_t *actor, http_t *http,
                             void (*on_logout)(void *context, const char *login), void *context);
void oauth_destroy(auth_t **self_p);

/* Whether tokens are on their way, which would be lost if the process left now. */
bool oauth_is_busy(const auth_t *self);

/* Whether the server is one that troupe may log in to; and whether it has. */
bool oauth_applies(const server_t *server);
bool oauth_is_logged_in(auth_t *self, const server_t *server);

/* Whether the server uses the login of this name. */
bool oauth_uses(auth_t *self, const server_t *server, const char *login);

/* What a server has sent, without the secrets of its login: as bytes, or parsed as a message. */
bytes_t oauth_redact(auth_t *self, arena_t *arena, const server_t *server, bytes_t text);
jsonrpc_t oauth_parse(auth_t *self, arena_t *arena, const server_t *server, const buf_t *message);

/* Handles `begin_login`, `finish_login` and `log_out`. */
void oauth_receive(auth_t *self, const envelope_t *in);

/* The Bearer token of one request, through the request's repeats. It is embedded in its owner. */
typedef struct bearer {
    auth_t *auth;
    alarm_fn *send; /* sends the request, which has had to wait */
    void *context;

    /* Private. */
    char *token;   /* that the request was last sent with */
    char *awaited; /* the name of the login whose renewal it waits for */
    char *trouble; /* why that failed */
    bool has_renewed;
    int repeat_count;
    alarm_t alarm;
    TAILQ_ENTRY(bearer) next;
} bearer_t;

/* False if the token must be renewed first. `send` is then called, whatever comes of that. */
bool bearer_is_ready(bearer_t *self, const server_t *server, const secrets_t *secrets);

/* Adds the Authorization header, if there is a token. */
void bearer_put_header(bearer_t *self, const server_t *server, arena_t *arena, str_list_t *headers);

typedef struct {
    bool repeats;        /* `send` will be called, as a better token may be had */
    const char *refusal; /* or why the login is not enough; it follows "The server" */
} bearer_verdict_t;

/* Judges a response by its head. All zero if it has nothing to do with the login. */
bearer_verdict_t bearer_judge(bearer_t *self, const server_t *server, const secrets_t *secrets,
                              const exchange_t *response);

/* Leaves the bearer ready for another request. A renewal goes on without it, since the refresh
 * token may be spent already. */
void bearer_release(bearer_t *self);
