#include "actors/capability/mcp/oauth/flow.h"

#include "actors/capability/mcp/oauth/urls.h"
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "store/config/redact.h"
#include "store/config/settings.h"
#include "store/home/lock.h"

#include <stdlib.h>

enum { BODY_SIZE_MAX = 256 * KIB, FAILURE_SIZE_MAX = 700 };

flow_t *flow_new(auth_t *auth, purpose_t purpose, const server_t *server, const secrets_t *secrets)
{
    arena_t *arena = arena_new();
    flow_t *self = arena_alloc(arena, sizeof *self);
    *self = (flow_t){.auth = auth,
                     .arena = arena,
                     .purpose = purpose,
                     .name = login_name(arena, server),
                     .server = record_copy(arena, &kind_server, server),
                     .secrets = record_copy(arena, &kind_secrets, secrets)};
    TAILQ_INSERT_TAIL(&auth->flows, self, next);
    return self;
}

flow_t *flow_find(const auth_t *auth, purpose_t purpose, const char *name)
{
    flow_t *self;
    TAILQ_FOREACH (self, &auth->flows, next)
        if (self->purpose == purpose && text_equal(self->name, name))
            return self;
    return NULL;
}

const char *flow_client_secret(const flow_t *self)
{
    const oauth_t *given = &self->server->oauth;
    return given->client_id ? given->client_secret : self->grant.client_secret;
}

void flow_await_tokens(flow_t *self)
{
    auth_t *auth = self->auth;
    self->awaits_tokens = true;
    if (auth->lock < 0)
        auth->lock = lock_take(logins_lock(self->arena, auth->actor->home), 0, &(err_t){0});
}

bool oauth_is_busy(const auth_t *self)
{
    const flow_t *flow;
    TAILQ_FOREACH (flow, &self->flows, next)
        if (flow->awaits_tokens)
            return true;
    return false;
}

/* Ending. */

static void end(flow_t *self, const char *failure)
{
    TAILQ_REMOVE(&self->auth->flows, self, next);
    if (!oauth_is_busy(self->auth))
        file_close(&self->auth->lock);
    if (self->on_end)
        self->on_end(self, failure);
    alarm_cancel(&self->timeout);
    exchange_destroy(&self->exchange);
    buf_free(&self->body);
    free(self->caller.from);
    arena_destroy(&(arena_t *){self->arena});
}

void flow_end(flow_t *self)
{
    end(self, NULL);
}

/* An issuer may quote a secret as it was sent, which is encoded. */
static const char *masked(const flow_t *self, const char *text)
{
    const grant_t *grant = &self->grant;
    const char *const secrets[] = {grant->access_token, grant->refresh_token, grant->verifier,
                                   flow_client_secret(self), self->code};
    for (size_t i = 0; i < ARRAY_COUNT(secrets); i++) {
        if (!text_may_be_secret(secrets[i]))
            continue;
        text = text_replace(self->arena, text, secrets[i], REDACTED);
        text = text_replace(self->arena, text, url_encode(self->arena, secrets[i]), REDACTED);
    }
    return redact_keys(self->arena, self->secrets, text);
}

void flow_fail(flow_t *self, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = masked(self, arena_vprintf(self->arena, format, args));
    va_end(args);
    text = text_line(self->arena, text_repaired(self->arena, text, strlen(text)), FAILURE_SIZE_MAX);
    end(self, text_escaped(self->arena, text));
}

void flow_fail_refused(flow_t *self, const char *what)
{
    const char *error = json_str(self->json, "error");
    const char *description = json_str(self->json, "error_description");
    flow_fail(self, "%s refused %s: %s%s%s", url_origin(self->arena, self->url), what,
              error ? error : arena_printf(self->arena, "HTTP %d", self->status),
              description ? ": " : "", description ? description : "");
}

/* Requests. */

/* No stream is of use to a flow, and one may never end. */
static bool on_data(void *context, bytes_t data)
{
    flow_t *self = context;
    buf_add(&self->body, data.data, data.size);
    const char *type = exchange_header(self->exchange, "Content-Type");
    return self->body.size <= BODY_SIZE_MAX && !(type && strcasestr(type, "event-stream"));
}

static void on_response(void *context, const char *failure, bool lasting)
{
    (void)lasting;
    flow_t *self = context;
    alarm_cancel(&self->timeout);
    if (failure) {
        flow_fail(self, "cannot reach %s: %s", url_origin(self->arena, self->url), failure);
        return;
    }
    self->status = exchange_status(self->exchange);
    self->json = json_parse_object(self->arena, buf_text(&self->body));
    self->then(self);
}

static void on_timeout(void *context)
{
    flow_t *self = context;
    flow_fail(self, "%s gave no answer in %d s", url_origin(self->arena, self->url),
              LOGIN_TIMEOUT_S);
}

void flow_ask(flow_t *self, http_request_t request, step_fn *then)
{
    static const exchange_ops_t ops = {on_data, on_response};
    request.proxy = settings_proxy(self->arena, &self->secrets->env, request.url);
    request.no_proxy = self->secrets->no_proxy;
    request.ca_file = self->secrets->ca_file;
    self->url = request.url;
    self->then = then;
    buf_free(&self->body);
    exchange_destroy(&self->exchange);
    self->exchange = exchange_start(self->auth->http, &request, &ops, self);
    peer_after(self->auth->actor->peer, &self->timeout, LOGIN_TIMEOUT_S * SECOND_MS, on_timeout,
               self);
}
