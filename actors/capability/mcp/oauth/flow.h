/* A flow is a chain of requests on behalf of one login: its beginning, its end or a renewal. Each
 * step ends by asking for the next, or by ending the flow, which frees it. */
#pragma once

#include "actors/capability/mcp/oauth/challenge.h"
#include "actors/capability/mcp/oauth/oauth.h"
#include "proto/base/json.h"
#include "store/home/logins.h"

typedef struct flow flow_t;
typedef void step_fn(flow_t *self);

/* A login has at most one flow of each of the first two purposes. */
typedef enum { FLOW_LOGIN, FLOW_RENEWAL, FLOW_REVOCATION } purpose_t;

struct auth {
    actor_t *actor;
    http_t *http;
    logins_t *logins;
    int lock; /* logins_lock, while any flow awaits tokens; or -1 */
    TAILQ_HEAD(, flow) flows;
    TAILQ_HEAD(, bearer) waiting;
    void (*on_logout)(void *context, const char *login);
    void *context;
};

struct flow {
    auth_t *auth;
    arena_t *arena;
    purpose_t purpose;
    const char *name; /* the login's */
    const server_t *server;
    const secrets_t *secrets;
    void (*on_end)(flow_t *self, const char *failure); /* may be NULL */
    caller_t caller;

    grant_t grant;    /* in the making */
    const char *code; /* that the browser has brought */
    bool awaits_tokens;

    /* discovery.c */
    challenge_t challenge;
    bool is_challenged;
    bool is_legacy;        /* the server has no resource metadata, as in 2025-03-26 */
    json_object *metadata; /* the issuer's */
    str_list_t places;     /* the URLs at which the next document may be */
    int redirect_count;
    step_fn *on_document;
    step_fn *on_discovered;

    /* The latest request, and its response. `json` is NULL unless the body is an object. */
    const char *url;
    exchange_t *exchange;
    int status;
    json_object *json;
    buf_t body;
    step_fn *then;
    alarm_t timeout;
    TAILQ_ENTRY(flow) next;
};

/* flow.c */

/* Copies the server and the secrets. */
NEVER_NULL flow_t *flow_new(auth_t *auth, purpose_t purpose, const server_t *server,
                            const secrets_t *secrets);
flow_t *flow_find(const auth_t *auth, purpose_t purpose, const char *name);

/* `then` gets a response of any status. With no response, the flow fails. */
void flow_ask(flow_t *self, http_request_t request, step_fn *then);

/* Keeps the process from leaving, and from being killed by `down`, until the flow ends. */
void flow_await_tokens(flow_t *self);

/* flow_fail masks the flow's secrets in the message. */
void flow_end(flow_t *self);
PRINTF_LIKE(2) void flow_fail(flow_t *self, const char *format, ...);

/* Fails with the response's error, as "ORIGIN refused WHAT: ...". */
void flow_fail_refused(flow_t *self, const char *what);

/* The client's secret, registered or configured, or NULL. */
const char *flow_client_secret(const flow_t *self);

/* discovery.c */

/* Finds the server's issuer, and fills in `metadata` and the grant's endpoints and scopes. */
void flow_discover(flow_t *self, step_fn *then);

/* Whether the issuer's metadata has this value in the list under `key`. */
bool flow_supports(const flow_t *self, const char *key, const char *value);

/* tokens.c. Each ends the flow, once the tokens are on disk. */

/* Asks for tokens with the flow's code, or else the grant's refresh token, or else the client's
 * own credentials. */
void flow_get_tokens(flow_t *self);

/* Tells the issuer that the grant's tokens are of no more use. */
void flow_revoke(flow_t *self);
