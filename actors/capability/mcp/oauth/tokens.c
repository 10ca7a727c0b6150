/* Requests to the issuer in the client's name: for tokens, and to revoke them. */
#include "actors/capability/mcp/oauth/flow.h"
#include "actors/capability/mcp/oauth/urls.h"
#include "proto/base/clock.h"
#include "proto/base/hash.h"
#include "proto/base/number.h"
#include "proto/base/text.h"

#include <strings.h>
#include <sys/param.h>

enum { TOKEN_SIZE_MAX = 32 * KIB, EARLY_MS = 30000, LIFETIME_MAX_S = INT32_MAX };

/* Sends the form once at most, since a code or a refresh token may be good for one use. */
static void post_as_client(flow_t *self, const char *url, buf_t *form, step_fn *then)
{
    arena_t *arena = self->arena;
    const grant_t *grant = &self->grant;
    const char *secret = text_equal(grant->auth_method, "none") ? NULL : flow_client_secret(self);
    http_request_t request = {.url = url, .once = true};
    *LIST_PUSH(arena, &request.headers) = "Content-Type: application/x-www-form-urlencoded";
    *LIST_PUSH(arena, &request.headers) = "Accept: application/json";
    if (secret && !text_equal(grant->auth_method, "client_secret_post")) {
        const char *pair = ARENA_CONCAT(arena, url_encode(arena, grant->client_id), ":",
                                        url_encode(arena, secret));
        *LIST_PUSH(arena, &request.headers) =
            ARENA_CONCAT(arena, "Authorization: Basic ", hash_base64(arena, pair, strlen(pair)));
    } else {
        url_put_parameter(form, "client_id", grant->client_id);
        url_put_parameter(form, "client_secret", secret);
    }
    request.body = buf_finish_bytes(form, arena);
    flow_ask(self, request, then);
}

static bool fits_a_header(const char *token)
{
    for (const char *at = token; *at; at++)
        if (*at < ' ' || *at > '~')
            return false;
    return !text_is_blank(token) && strlen(token) <= TOKEN_SIZE_MAX;
}

/* Some issuers give `expires_in` as a string. 0 if the lifetime is not known. */
static int64_t renewal_time(const flow_t *self)
{
    const char *text = json_object_get_string(json_get(self->json, "expires_in"));
    int64_t lifetime_s = 0;
    if (!text || !number_parse(text, 1, LIFETIME_MAX_S, &lifetime_s))
        return 0;
    int64_t lifetime_ms = lifetime_s * SECOND_MS;
    return self->auth->actor->peer->wall_ms + lifetime_ms - MIN(EARLY_MS, lifetime_ms / 10);
}

static void keep_tokens(flow_t *self)
{
    logins_t *logins = self->auth->logins;
    login_t login = logins_get(logins, self->arena, self->name);
    const char *refresh_token = json_str(self->json, "refresh_token");
    grant_t *grant = &self->grant;
    grant->access_token = json_str(self->json, "access_token");
    if (!text_is_blank(refresh_token) && !grant->is_machine)
        grant->refresh_token = refresh_token;
    grant->renew_ms = renewal_time(self);
    grant->address = grant->state = grant->verifier = NULL;
    scopes_add_text(self->arena, &grant->scopes, json_str(self->json, "scope"));
    login.grant = *grant;
    if (self->purpose == FLOW_LOGIN)
        login.begun = (grant_t){0};
    err_t err;
    if (logins_put(logins, self->name, &login, &err) != 0)
        flow_fail(self, "%s", err.text);
    else
        flow_end(self);
}

/* Whether the issuer has ended the login for good. Any other failure may be temporary, and must not
 * cost the user the login. */
static bool is_revoked(const flow_t *self)
{
    const char *error = json_str(self->json, "error");
    return self->purpose == FLOW_RENEWAL && self->grant.refresh_token && self->status < 500 &&
           (text_equal(error, "invalid_grant") ||
            (text_equal(error, "invalid_client") && !self->server->oauth.client_id));
}

/* The issuer and its endpoint stay, since a configured client is bound to them. */
static void drop_tokens(flow_t *self)
{
    login_t login = logins_get(self->auth->logins, self->arena, self->name);
    login.grant = (grant_t){.issuer = login.grant.issuer, .token_url = login.grant.token_url};
    logins_put(self->auth->logins, self->name, &login, &(err_t){0});
}

static void on_tokens(flow_t *self)
{
    const char *token = json_str(self->json, "access_token");
    const char *type = json_str(self->json, "token_type");
    if (self->status / 100 != 2 || !token) {
        if (is_revoked(self))
            drop_tokens(self);
        flow_fail_refused(self, self->grant.refresh_token ? "the refresh" : "to give a token");
    } else if (!fits_a_header(token) || (type && strcasecmp(type, "Bearer") != 0)) {
        flow_fail(self, "%s gave no Bearer token", url_origin(self->arena, self->url));
    } else {
        keep_tokens(self);
    }
}

void flow_get_tokens(flow_t *self)
{
    const grant_t *grant = &self->grant;
    /* A refresh token is not spent while its successor could not be saved. */
    err_t err;
    if (grant->refresh_token && logins_rewrite(self->auth->logins, self->name, &err) != 0) {
        flow_fail(self, "%s", err.text);
        return;
    }
    buf_t form = {0};
    if (self->code) {
        url_put_parameter(&form, "grant_type", "authorization_code");
        url_put_parameter(&form, "code", self->code);
        url_put_parameter(&form, "code_verifier", grant->verifier);
        url_put_parameter(&form, "redirect_uri", grant->redirect);
    } else if (grant->refresh_token) {
        url_put_parameter(&form, "grant_type", "refresh_token");
        url_put_parameter(&form, "refresh_token", grant->refresh_token);
    } else {
        url_put_parameter(&form, "grant_type", "client_credentials");
        url_put_parameter(&form, "scope", str_list_join(&grant->scopes, " ", self->arena));
    }
    url_put_parameter(&form, "resource", grant->resource);
    flow_await_tokens(self);
    post_as_client(self, grant->token_url, &form, on_tokens);
}

/* By RFC 7009, a refresh token takes its access tokens with it. */
void flow_revoke(flow_t *self)
{
    const grant_t *grant = &self->grant;
    buf_t form = {0};
    url_put_parameter(&form, "token",
                      grant->refresh_token ? grant->refresh_token : grant->access_token);
    post_as_client(self, grant->revocation_url, &form, flow_end);
}
