/* Logging in and out. The client listens for the browser, and all else happens here. A login that
 * has begun is on disk before its address is given out, so a successor can finish it. */
#include "actors/capability/mcp/oauth/flow.h"
#include "actors/capability/mcp/oauth/urls.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "store/config/mcp_servers.h"

#include <sodium.h>

enum { STATE_SIZE = 32, VERIFIER_SIZE = 64 };

#define CANNOT_LOG_IN "cannot log in to \"%s\": %s"

/* The one server of the request. If that takes no login, the request is refused. */
static const server_t *server_of(auth_t *self, const envelope_t *in)
{
    const server_list_t *servers = &in->secrets.servers;
    err_t err;
    if (servers->count != 1)
        err_set(&err, "`%s` takes one server", in->header.type);
    else if (servers_check(self->actor->scratch, servers, &err) != 0)
        err_wrap(&err, "the server is not valid");
    else if (!servers->items->url)
        err_set(&err, "\"%s\" is a command, and only a server with a `url` has a login",
                servers->items->name);
    else
        return servers->items;
    peer_refuse(self->actor->peer, &in->header, REFUSAL_INVALID, "%s", err.text);
    return NULL;
}

static void reply_with_address(auth_t *self, const header_t *asked, const char *address)
{
    peer_reply(self->actor->peer, asked, &(msg_t){.type = MSG_DONE},
               &(secrets_t){.output = address});
}

static void on_end(flow_t *flow, const char *failure)
{
    auth_t *self = flow->auth;
    header_t asked = caller_header(&flow->caller);
    /* A renewal of the earlier login would write over this one. */
    const char *key = logins_get(self->logins, flow->arena, flow->name).grant.key;
    flow_t *renewal = flow_find(self, FLOW_RENEWAL, flow->name);
    if (renewal && text_equal(key, flow->grant.key))
        flow_end(renewal);
    if (failure) {
        peer_refuse(self->actor->peer, &asked, REFUSAL_INVALID, CANNOT_LOG_IN, flow->server->name,
                    failure);
        return;
    }
    if (flow->code && !flow->server->oauth.client_id)
        logins_keep_client(self->logins, &flow->grant);
    reply_with_address(self, &asked, flow->grant.address);
}

/* True if the request repeats one that is in progress, or whose login is complete. */
static bool take_repeat(auth_t *self, const envelope_t *in, const char *name, const char *key)
{
    flow_t *flow = flow_find(self, FLOW_LOGIN, name);
    err_t err;
    if (flow && text_equal(flow->grant.key, key))
        caller_set(&flow->caller, &in->header);
    else if (!text_equal(logins_get(self->logins, self->actor->scratch, name).grant.key, key))
        return false;
    else if (logins_sync(self->logins, name, &err) != 0)
        peer_refuse(self->actor->peer, &in->header, REFUSAL_UNSAVED, "%s", err.text);
    else
        peer_done(self->actor->peer, &in->header);
    return true;
}

static flow_t *start(auth_t *self, const envelope_t *in, const server_t *server)
{
    flow_t *earlier = flow_find(self, FLOW_LOGIN, login_name(self->actor->scratch, server));
    if (earlier)
        flow_fail(earlier, "another login to it has begun");
    flow_t *flow = flow_new(self, FLOW_LOGIN, server, &in->secrets);
    flow->on_end = on_end;
    caller_set(&flow->caller, &in->header);
    return flow;
}

/* Beginning. */

/* PKCE's S256. */
static const char *challenge_of(arena_t *arena, const char *verifier)
{
    enum { VARIANT = sodium_base64_VARIANT_URLSAFE_NO_PADDING };
    unsigned char digest[crypto_hash_sha256_BYTES];
    crypto_hash_sha256(digest, (const unsigned char *)verifier, strlen(verifier));
    size_t size = sodium_base64_encoded_len(sizeof digest, VARIANT);
    return sodium_bin2base64(arena_alloc(arena, size), size, digest, sizeof digest, VARIANT);
}

static const char *address_for_browser(const flow_t *flow)
{
    arena_t *arena = flow->arena;
    const grant_t *grant = &flow->grant;
    const char *endpoint = json_str(flow->metadata, "authorization_endpoint");
    buf_t query = {0};
    url_put_parameter(&query, "response_type", "code");
    url_put_parameter(&query, "client_id", grant->client_id);
    url_put_parameter(&query, "redirect_uri", grant->redirect);
    url_put_parameter(&query, "state", grant->state);
    url_put_parameter(&query, "code_challenge", challenge_of(arena, grant->verifier));
    url_put_parameter(&query, "code_challenge_method", "S256");
    url_put_parameter(&query, "scope", str_list_join(&grant->scopes, " ", arena));
    url_put_parameter(&query, "resource", grant->resource);
    return ARENA_CONCAT(arena, endpoint, strchr(endpoint, '?') ? "&" : "?",
                        buf_finish(&query, arena));
}

static void await_browser(flow_t *flow)
{
    grant_t *grant = &flow->grant;
    grant->state = hash_random_id(flow->arena, STATE_SIZE);
    grant->verifier = hash_random_id(flow->arena, VERIFIER_SIZE);
    grant->promises_issuer =
        json_flag(flow->metadata, "authorization_response_iss_parameter_supported");
    grant->address = address_for_browser(flow);
    login_t login = logins_get(flow->auth->logins, flow->arena, flow->name);
    login.begun = *grant;
    err_t err;
    if (logins_put(flow->auth->logins, flow->name, &login, &err) != 0)
        flow_fail(flow, "%s", err.text);
    else
        flow_end(flow);
}

static void on_registered(flow_t *flow)
{
    grant_t *grant = &flow->grant;
    const char *method = json_str(flow->json, "token_endpoint_auth_method");
    const char *secret = json_str(flow->json, "client_secret");
    grant->client_id = json_str(flow->json, "client_id");
    grant->client_secret = text_is_blank(secret) ? NULL : secret;
    grant->auth_method = method ? method : grant->auth_method;
    scopes_add_text(flow->arena, &grant->client_scopes, json_str(flow->json, "scope"));
    if (flow->status / 100 != 2 || text_is_blank(grant->client_id))
        flow_fail_refused(flow, "to register troupe, so the server's `oauth` needs a `clientId`");
    else
        await_browser(flow);
}

/* A program on the user's machine is a public client, where the issuer has those. */
static const char *method_to_register(const flow_t *flow)
{
    static const char *const methods[] = {"none", "client_secret_basic", "client_secret_post"};
    for (size_t i = 0; i < ARRAY_COUNT(methods); i++)
        if (flow_supports(flow, "token_endpoint_auth_methods_supported", methods[i]))
            return methods[i];
    return *methods;
}

static void register_client(flow_t *flow, const char *url)
{
    arena_t *arena = flow->arena;
    const grant_t *grant = &flow->grant;
    buf_t body = {0};
    json_format(&body,
                "{'client_name':'troupe','application_type':'native','redirect_uris':[%s],"
                "'grant_types':['authorization_code','refresh_token'],'response_types':['code'],"
                "'token_endpoint_auth_method':%s",
                grant->redirect, method_to_register(flow));
    if (grant->scopes.count)
        json_format(&body, ",'scope':%s", str_list_join(&grant->scopes, " ", arena));
    buf_putc(&body, '}');
    str_t headers[] = {"Content-Type: application/json", "Accept: application/json"};
    http_request_t request = {.url = url,
                              .headers = {headers, .count = ARRAY_COUNT(headers)},
                              .body = {body.data, body.size}};
    flow_ask(flow, request, on_registered);
    buf_free(&body);
}

/* 2025-03-26 demands PKCE of every server, and did not ask them to say so. */
static bool has_pkce(const flow_t *flow)
{
    const char *key = "code_challenge_methods_supported";
    return flow_supports(flow, key, "S256") || (flow->is_legacy && !json_get(flow->metadata, key));
}

static void on_discovered(flow_t *flow)
{
    grant_t *grant = &flow->grant;
    const char *registration_url = json_str(flow->metadata, "registration_endpoint");
    if (grant->is_machine) {
        flow_get_tokens(flow);
        return;
    }
    /* `offline_access` alone would replace the issuer's default scopes. */
    if (grant->scopes.count && flow_supports(flow, "scopes_supported", "offline_access"))
        scopes_add_text(flow->arena, &grant->scopes, "offline_access");
    if (!json_str(flow->metadata, "authorization_endpoint"))
        flow_fail(flow,
                  "%s has no login for a browser; give a `clientId` and a `clientSecret` in the "
                  "server's `oauth`",
                  grant->issuer);
    else if (!has_pkce(flow))
        flow_fail(flow, "%s does not offer PKCE with S256, without which a login is not safe",
                  grant->issuer);
    else if (grant->client_id || logins_take_client(flow->auth->logins, flow->arena, grant))
        await_browser(flow);
    else if (registration_url)
        register_client(flow, registration_url);
    else
        flow_fail(flow,
                  "%s lets no client register itself; register troupe there, and give its "
                  "`clientId` in the server's `oauth`",
                  grant->issuer);
}

static void on_begin_login(auth_t *self, const envelope_t *in, const server_t *server)
{
    const begin_login_msg_t *msg = &in->msg.begin_login;
    const char *name = login_name(self->actor->scratch, server);
    grant_t begun = logins_get(self->logins, self->actor->scratch, name).begun;
    if (!oauth_applies(server)) {
        peer_refuse(self->actor->peer, &in->header, REFUSAL_INVALID, CANNOT_LOG_IN, server->name,
                    "it has an Authorization header of its own; take that out of its `headers`");
    } else if (text_equal(begun.key, msg->key)) {
        reply_with_address(self, &in->header, begun.address);
    } else if (!take_repeat(self, in, name, msg->key)) {
        flow_t *flow = start(self, in, server);
        flow->grant.key = arena_strdup(flow->arena, msg->key);
        flow->grant.redirect = arena_strdup(flow->arena, msg->redirect);
        flow_discover(flow, on_discovered);
    }
}

/* Finishing. */

/* Some issuers send a refusal back with no state. It brings no code that could be used. */
static bool is_from(arena_t *arena, const char *url, const grant_t *begun)
{
    const char *state = url_parameter(arena, url, "state");
    return state ? text_equal(state, begun->state) : url_parameter(arena, url, "error") != NULL;
}

/* The issuer is checked first: an error from another is not to be believed (RFC 9207). */
static void take_redirect(flow_t *flow, const char *url)
{
    arena_t *arena = flow->arena;
    const char *issuer = url_parameter(arena, url, "iss");
    const char *error = url_parameter(arena, url, "error");
    const char *description = url_parameter(arena, url, "error_description");
    flow->code = url_parameter(arena, url, "code");
    if ((issuer || flow->grant.promises_issuer) && !text_equal(issuer, flow->grant.issuer))
        flow_fail(flow, "the browser came back from another issuer than %s", flow->grant.issuer);
    else if (text_equal(error, "invalid_scope"))
        flow_fail(flow,
                  "%s does not grant the scopes \"%s\"; run `troupe mcp logout %s` to forget those "
                  "that calls have asked for, or give `scopes` in the server's `oauth`",
                  flow->grant.issuer, str_list_join(&flow->grant.scopes, " ", arena),
                  flow->server->name);
    else if (error)
        flow_fail(flow, "%s answered %s%s%s", flow->grant.issuer, error, description ? ": " : "",
                  description ? description : "");
    else if (text_is_blank(flow->code))
        flow_fail(flow, "the address has no `code`; paste the whole of it");
    else
        flow_get_tokens(flow);
}

static void on_finish_login(auth_t *self, const envelope_t *in, const server_t *server)
{
    arena_t *scratch = self->actor->scratch;
    const char *key = in->msg.finish_login.key, *url = in->secrets.output;
    const char *name = login_name(scratch, server);
    if (take_repeat(self, in, name, key))
        return;
    grant_t begun = logins_get(self->logins, scratch, name).begun;
    if (!text_equal(begun.key, key)) {
        peer_refuse(self->actor->peer, &in->header, REFUSAL_UNKNOWN, CANNOT_LOG_IN, server->name,
                    "a later login or a logout has taken the place of this one");
    } else if (!url || !is_from(scratch, url, &begun)) {
        peer_refuse(self->actor->peer, &in->header, REFUSAL_STALE, CANNOT_LOG_IN, server->name,
                    "that address is not from this login, as its `state` differs");
    } else {
        flow_t *flow = start(self, in, server);
        flow->grant = logins_get(self->logins, flow->arena, name).begun;
        take_redirect(flow, url);
    }
}

/* Logging out. */

static void on_log_out(auth_t *self, const envelope_t *in, const server_t *server)
{
    peer_t *peer = self->actor->peer;
    flow_t *flow = flow_new(self, FLOW_REVOCATION, server, &in->secrets);
    flow->grant = logins_get(self->logins, flow->arena, flow->name).grant;
    err_t err;
    if (logins_remove(self->logins, flow->name, &err) != 0) {
        peer_refuse(peer, &in->header, REFUSAL_UNSAVED, "%s", err.text);
        flow_end(flow);
        return;
    }
    for (flow_t *other; (other = flow_find(self, FLOW_LOGIN, flow->name)) ||
                        (other = flow_find(self, FLOW_RENEWAL, flow->name));)
        flow_fail(other, "it has been logged out of");
    if (flow->grant.access_token) {
        self->on_logout(self->context, flow->name);
        peer_done(peer, &in->header);
    } else {
        peer_refuse(peer, &in->header, REFUSAL_UNKNOWN, "there is no login to \"%s\"",
                    server->name);
    }
    if (flow->grant.revocation_url)
        flow_revoke(flow);
    else
        flow_end(flow);
}

void oauth_receive(auth_t *self, const envelope_t *in)
{
    const server_t *server = server_of(self, in);
    if (!server)
        return;
    if (in->msg.type == MSG_BEGIN_LOGIN)
        on_begin_login(self, in, server);
    else if (in->msg.type == MSG_FINISH_LOGIN)
        on_finish_login(self, in, server);
    else
        on_log_out(self, in, server);
}
