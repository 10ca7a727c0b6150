/* A request's token, and its renewal. A login has one renewal at a time, for which the requests of
 * all sessions wait: an issuer that sees a refresh token twice may revoke the whole login. */
#include "actors/capability/mcp/oauth/flow.h"
#include "proto/base/text.h"

#include <stdlib.h>

enum { REPEAT_COUNT_MAX = 3 };

/* Renewing. */

static void stop_waiting(bearer_t *self)
{
    if (self->awaited)
        TAILQ_REMOVE(&self->auth->waiting, self, next);
    mem_assign(&self->awaited, NULL);
}

static void send_soon(bearer_t *self)
{
    peer_after(self->auth->actor->peer, &self->alarm, 0, self->send, self->context);
}

static void on_renewed(flow_t *flow, const char *failure)
{
    for (bearer_t *self = TAILQ_FIRST(&flow->auth->waiting), *next; self; self = next) {
        next = TAILQ_NEXT(self, next);
        if (!text_equal(self->awaited, flow->name))
            continue;
        stop_waiting(self);
        mem_assign(&self->trouble, failure);
        send_soon(self);
    }
}

static void on_discovered(flow_t *flow)
{
    if (flow->grant.is_machine)
        flow_get_tokens(flow);
    else
        flow_end(flow);
}

/* With a client's secret and no login, only discovery can tell whether a person is needed. */
static bool can_renew(const server_t *server, const grant_t *grant)
{
    bool has_credentials = server->oauth.client_id && server->oauth.client_secret;
    return grant->refresh_token || (has_credentials && (grant->is_machine || !grant->access_token));
}

static void await_renewal(bearer_t *self, const server_t *server, const secrets_t *secrets,
                          const char *name)
{
    auth_t *auth = self->auth;
    self->has_renewed = true;
    mem_assign(&self->awaited, name);
    TAILQ_INSERT_TAIL(&auth->waiting, self, next);
    if (flow_find(auth, FLOW_RENEWAL, name))
        return;
    flow_t *flow = flow_new(auth, FLOW_RENEWAL, server, secrets);
    flow->on_end = on_renewed;
    grant_t grant = logins_get(auth->logins, flow->arena, name).grant;
    if (grant.refresh_token) {
        flow->grant = grant;
        flow_get_tokens(flow);
    } else {
        flow_discover(flow, on_discovered);
    }
}

/* Sending. */

bool bearer_is_ready(bearer_t *self, const server_t *server, const secrets_t *secrets)
{
    if (!oauth_applies(server))
        return true;
    auth_t *auth = self->auth;
    const char *name = login_name(auth->actor->scratch, server);
    grant_t grant = logins_get(auth->logins, auth->actor->scratch, name).grant;
    bool is_due = grant.renew_ms && grant.renew_ms <= auth->actor->peer->wall_ms;
    if (!flow_find(auth, FLOW_RENEWAL, name) && !(is_due && can_renew(server, &grant)))
        return true;
    await_renewal(self, server, secrets, name);
    return false;
}

/* The login's token, if it is on disk. */
static const char *usable_token(bearer_t *self, const char *name)
{
    logins_t *logins = self->auth->logins;
    const char *token = logins_get(logins, self->auth->actor->scratch, name).grant.access_token;
    err_t err;
    if (!token || logins_sync(logins, name, &err) == 0)
        return token;
    mem_assign(&self->trouble, err.text);
    return NULL;
}

void bearer_put_header(bearer_t *self, const server_t *server, arena_t *arena, str_list_t *headers)
{
    if (!oauth_applies(server))
        return;
    mem_assign(&self->token, usable_token(self, login_name(arena, server)));
    if (self->token)
        *LIST_PUSH(arena, headers) = ARENA_CONCAT(arena, "Authorization: Bearer ", self->token);
}

/* Refusals. */

/* Keeps what the next login should ask for, since only some requests may be told of it. */
static login_t remember(bearer_t *self, const char *name, const challenge_t *challenge,
                        bool lacks_scope)
{
    arena_t *scratch = self->auth->actor->scratch;
    login_t login = logins_get(self->auth->logins, scratch, name);
    login.is_challenged = true;
    if (challenge->metadata_url)
        login.metadata_url =
            text_repaired(scratch, challenge->metadata_url, strlen(challenge->metadata_url));
    if (lacks_scope) {
        scopes_add(scratch, &login.wanted, &login.grant.scopes);
        scopes_add(scratch, &login.wanted, &challenge->scopes);
    } else if (challenge->scopes.count) {
        login.hinted = challenge->scopes;
    }
    logins_put(self->auth->logins, name, &login, &(err_t){0});
    return login;
}

static const char *why_unauthorized(const bearer_t *self, const server_t *server,
                                    const grant_t *grant, arena_t *arena)
{
    if (self->trouble && (grant->access_token || server->oauth.client_secret))
        return arena_printf(arena, "needs a new token, and %s; try again, or " RUN_LOGIN,
                            self->trouble, server->name);
    if (self->trouble || self->token)
        return arena_printf(arena, "no longer takes its login: " RUN_LOGIN, server->name);
    return arena_printf(arena, "needs a login (HTTP 401): " RUN_LOGIN "%s", server->name,
                        server->headers.count ? ", or check its `headers`" : "");
}

static const char *why_forbidden(const bearer_t *self, const server_t *server,
                                 const challenge_t *challenge, arena_t *arena)
{
    const char *scopes = str_list_join(&challenge->scopes, " ", arena);
    scopes = oauth_redact(self->auth, arena, server, (bytes_t){scopes, strlen(scopes)}).data;
    return arena_printf(arena, "needs a login with more scope%s%s%s: " RUN_LOGIN,
                        *scopes ? " (" : "", text_line(arena, scopes, SCOPE_SIZE_MAX),
                        *scopes ? ")" : "", server->name);
}

bearer_verdict_t bearer_judge(bearer_t *self, const server_t *server, const secrets_t *secrets,
                              const exchange_t *response)
{
    arena_t *scratch = self->auth->actor->scratch;
    int status = exchange_status(response);
    if ((status != 401 && status != 403) || !oauth_applies(server))
        return (bearer_verdict_t){0};
    challenge_t challenge =
        challenge_parse(scratch, exchange_header_list(response, "WWW-Authenticate", scratch));
    bool lacks_scope = text_equal(challenge.error, "insufficient_scope");
    if (status == 403 && !lacks_scope)
        return (bearer_verdict_t){0};

    const char *name = login_name(scratch, server);
    grant_t grant = remember(self, name, &challenge, lacks_scope).grant;
    const char *token = usable_token(self, name);
    bool may_repeat = self->repeat_count++ < REPEAT_COUNT_MAX;
    /* A refresh cannot widen the scope that a person has granted. */
    bool may_renew = !self->has_renewed && can_renew(server, &grant) &&
                     (!lacks_scope || grant.is_machine) && text_equal(token, grant.access_token);
    if (may_repeat && (flow_find(self->auth, FLOW_RENEWAL, name) ||
                       (may_renew && text_equal(token, self->token))))
        await_renewal(self, server, secrets, name);
    else if (may_repeat && token && !text_equal(token, self->token))
        send_soon(self);
    else if (lacks_scope)
        return (bearer_verdict_t){.refusal = why_forbidden(self, server, &challenge, scratch)};
    else
        return (bearer_verdict_t){.refusal = why_unauthorized(self, server, &grant, scratch)};
    return (bearer_verdict_t){.repeats = true};
}

void bearer_release(bearer_t *self)
{
    stop_waiting(self);
    alarm_cancel(&self->alarm);
    free(self->token);
    free(self->trouble);
    *self = (bearer_t){self->auth, .send = self->send, .context = self->context};
}
