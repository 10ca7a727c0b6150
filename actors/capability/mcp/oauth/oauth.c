/* The state that all logins share, and the masking of their secrets in what a server sends. */
#include "actors/capability/mcp/oauth/flow.h"
#include "proto/base/text.h"

#include <stdlib.h>
#include <strings.h>

auth_t *oauth_new(actor_t *actor, http_t *http, void (*on_logout)(void *context, const char *login),
                  void *context)
{
    auth_t *self = mem_alloc(sizeof *self);
    *self = (auth_t){actor,
                     http,
                     logins_new(actor->home),
                     .lock = -1,
                     .on_logout = on_logout,
                     .context = context};
    TAILQ_INIT(&self->flows);
    TAILQ_INIT(&self->waiting);
    return self;
}

/* Nobody is told: a client repeats its request to the next instance. */
void oauth_destroy(auth_t **self_p)
{
    auth_t *self = *self_p;
    if (!self)
        return;
    for (flow_t *flow; (flow = TAILQ_FIRST(&self->flows));) {
        flow->on_end = NULL;
        flow_end(flow);
    }
    logins_destroy(&self->logins);
    free(self);
    *self_p = NULL;
}

bool oauth_applies(const server_t *server)
{
    if (!server || !server->url)
        return false;
    LIST_EACH (header, &server->headers)
        if (!strncasecmp(*header, "Authorization:", strlen("Authorization:")))
            return false;
    return true;
}

bool oauth_is_logged_in(auth_t *self, const server_t *server)
{
    arena_t *scratch = self->actor->scratch;
    return oauth_applies(server) &&
           logins_get(self->logins, scratch, login_name(scratch, server)).grant.access_token;
}

bool oauth_uses(auth_t *self, const server_t *server, const char *login)
{
    return oauth_applies(server) && text_equal(login_name(self->actor->scratch, server), login);
}

/* JSON may spell any character of a token as an escape, so such a text is written anew first. */
static const char *respelt(arena_t *arena, bytes_t text)
{
    json_object *value;
    if (memchr(text.data, '\\', text.size) &&
        json_parse(arena, text.data, text.size, &value, &(err_t){0}) == 0)
        return json_text(arena, value);
    return text_repaired(arena, text.data, text.size);
}

bytes_t oauth_redact(auth_t *self, arena_t *arena, const server_t *server, bytes_t text)
{
    if (!oauth_applies(server))
        return text;
    str_list_t secrets = logins_secrets(self->logins, arena, login_name(arena, server));
    if (server->oauth.client_secret)
        *LIST_PUSH(arena, &secrets) = server->oauth.client_secret;
    if (!secrets.count)
        return text;
    str_list_sort_longest_first(&secrets);
    const char *plain = respelt(arena, text);
    LIST_EACH (secret, &secrets) {
        if (text_may_be_secret(*secret) && strstr(plain, *secret)) {
            plain = text_replace(arena, plain, *secret, REDACTED);
            text = (bytes_t){plain, strlen(plain)};
        }
    }
    return text;
}

jsonrpc_t oauth_parse(auth_t *self, arena_t *arena, const server_t *server, const buf_t *message)
{
    bytes_t text = oauth_redact(self, arena, server, (bytes_t){buf_text(message), message->size});
    return jsonrpc_parse(text.data, text.size, arena);
}
