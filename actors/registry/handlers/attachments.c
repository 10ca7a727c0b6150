#include "actors/registry/handlers/attachments.h"

#include "actors/registry/db/catalog.h"
#include "actors/registry/db/vault_refs.h"
#include "actors/registry/session/save.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "store/config/mcp_servers.h"
#include "store/home/vault.h"

enum {
    /* For clients to find a new registry or broker, and to attach again. */
    RECONNECTION_MS = 1500,
    /* How long an attach waits for the attached clients to answer a ping. It must exceed
     * RECONNECTION_MS and the 1 s retry, since only the retry detects a client that died after the
     * first ping. After it, a client that is connected but silent keeps the session. */
    PING_TIMEOUT_MS = 2500,
    PING_EVERY_MS = 2000,
    /* A request that has not been repeated for this long has been given up. */
    ABANDONED_MS = 40000,
};

struct attachments {
    registry_t *registry;
    int64_t started;      /* the time since which this instance has heard every attach */
    map_t *clients;       /* by name */
    map_t *pending;       /* by ASKER/SESSION */
    alarm_t reconnecting; /* set while clients may be on their way back */
    alarm_t ping_timer;
    bool dirty; /* some pending request may have its answer now */
};

typedef struct {
    char *name;
    map_t *sessions;
    request_t ping;
} attached_client_t;

/* An `attach` with another list, or an `await_vacancy`, that waits for the pings' answers. */
typedef struct {
    char *key;
    caller_t caller;
    char *session;
    secrets_t *list; /* NULL if it awaits a vacancy */
    bool fresh;      /* the session is newer than `started`, so all its clients are known */
    alarm_t timeout;
} pending_attach_t;

static void mark_dirty(void *context)
{
    ((attachments_t *)context)->dirty = true;
}

/* Attached clients. */

static void client_free(void *object)
{
    attached_client_t *client = object;
    request_cancel(&client->ping);
    map_destroy(&client->sessions, NULL);
    free(client->name);
    free(client);
}

static void forget(attachments_t *self, attached_client_t *client)
{
    map_remove(self->clients, client->name);
    client_free(client);
    mark_dirty(self);
}

static void on_pong(void *context, const envelope_t *in)
{
    (void)in;
    mark_dirty(context);
}

static void ping_all(attachments_t *self)
{
    MAP_EACH (attached_client_t, client, self->clients, self->registry->scratch)
        peer_ask(self->registry->peer, &client->ping, client->name, &(msg_t){.type = MSG_PING},
                 NULL, on_pong, self);
}

static void admit(attachments_t *self, const header_t *asked, const char *session)
{
    attached_client_t *client = map_get(self->clients, asked->from);
    if (!client) {
        ping_all(self); /* or dead clients would pile up */
        client = mem_alloc(sizeof *client);
        *client = (attached_client_t){.name = mem_strdup(asked->from), .sessions = map_new()};
        map_put(self->clients, client->name, client);
    }
    request_cancel(&client->ping);
    map_put(client->sessions, session, client);
    mark_dirty(self);
    peer_done(self->registry->peer, asked);
}

/* Lists. */

/* NULL for an empty list. */
static const char *hash_of(registry_t *self, const secrets_t *list)
{
    return list->servers.count ? vault_name(self->scratch, store_identity(self->store), list)
                               : NULL;
}

static void refuse(registry_t *self, const header_t *asked, const char *cause, const char *way_out)
{
    peer_refuse(self->peer, asked, REFUSAL_INVALID,
                "this session has other MCP servers than those given, and %s; give the same "
                "servers, or %s and try again",
                cause, way_out);
}

/* Answers an attach whose outcome does not depend on the other clients. False if it does. */
static bool answer_at_once(attachments_t *self, const header_t *asked, const session_t *session,
                           const secrets_t *list)
{
    if (text_equal(hash_of(self->registry, list), session->servers))
        admit(self, asked, session->id);
    else if (session->turns.count)
        refuse(self->registry, asked, "a turn is open",
               "wait for the turn to end, or `troupe stop` it,");
    else
        return false;
    return true;
}

static void replace(attachments_t *self, const pending_attach_t *request)
{
    registry_t *registry = self->registry;
    envelope_t in = {.header = caller_header(&request->caller), .msg.type = MSG_ATTACH};
    txn_t txn;
    if (!txn_open(&txn, registry, &in, request->session) ||
        answer_at_once(self, &in.header, &txn.session, request->list))
        return;
    const char *hash = hash_of(registry, request->list);
    if (hash && !vault_refs_save(registry, &in, request->list))
        return;
    str_list_t names = servers_names(registry->scratch, &request->list->servers);
    txn_add(&txn, (event_t){EVENT_SERVERS_GIVEN, .servers_given = {hash, names}});
    txn_save(&txn);
    admit(self, &in.header, request->session);
}

/* Pending requests. */

static void pending_free(void *object)
{
    pending_attach_t *request = object;
    alarm_cancel(&request->timeout);
    free(request->caller.from);
    free(request->session);
    free(request->list);
    free(request->key);
    free(request);
}

static const char *key_of(attachments_t *self, const envelope_t *in, const char *session)
{
    return arena_printf(self->registry->scratch, "%s/%s", in->header.from, session);
}

static void withdraw(attachments_t *self, const char *key)
{
    pending_attach_t *request = map_get(self->pending, key);
    if (request) {
        map_remove(self->pending, key);
        pending_free(request);
    }
}

static pending_attach_t *add_pending(attachments_t *self, const envelope_t *in,
                                     const session_t *session)
{
    const char *key = key_of(self, in, session->id);
    pending_attach_t *request = map_get(self->pending, key);
    if (request && request->caller.id == in->header.id)
        return request;
    withdraw(self, key);
    request = mem_alloc(sizeof *request);
    *request = (pending_attach_t){.key = mem_strdup(key),
                                  .session = mem_strdup(session->id),
                                  .fresh = session->created >= self->started};
    caller_set(&request->caller, &in->header);
    map_put(self->pending, key, request);
    ping_all(self);
    mark_dirty(self);
    return request;
}

typedef enum { UNATTACHED, UNCERTAIN, ATTACHED } attach_state_t;

static attach_state_t attach_state(attachments_t *self, const pending_attach_t *request)
{
    attach_state_t state =
        alarm_is_set(&self->reconnecting) && !request->fresh ? UNCERTAIN : UNATTACHED;
    MAP_EACH (attached_client_t, client, self->clients, self->registry->scratch) {
        if (text_equal(client->name, request->caller.from) ||
            !map_get(client->sessions, request->session))
            continue;
        if (!request_is_open(&client->ping) || !alarm_is_set(&request->timeout))
            return ATTACHED;
        state = UNCERTAIN;
    }
    return state;
}

static void on_ping_timer(void *context)
{
    ping_all(context);
    mark_dirty(context);
}

static void consider(attachments_t *self, pending_attach_t *request)
{
    peer_t *peer = self->registry->peer;
    if (!request->list && !alarm_is_set(&request->timeout)) {
        withdraw(self, request->key);
        return;
    }
    attach_state_t state = attach_state(self, request);
    if (state == UNCERTAIN || (state == ATTACHED && !request->list)) {
        if (!alarm_is_set(&self->ping_timer))
            peer_after(peer, &self->ping_timer, PING_EVERY_MS, on_ping_timer, self);
        return;
    }
    envelope_t in = {.header = caller_header(&request->caller)};
    session_t session;
    if (!request->list)
        peer_done(peer, &in.header);
    else if (state == UNATTACHED)
        replace(self, request);
    /* The other client may meanwhile have set the very list that this one asks for. */
    else if (catalog_need_session(self->registry, &in, request->session, &session) &&
             !answer_at_once(self, &in.header, &session, request->list))
        refuse(self->registry, &in.header, "another client has it open", "close it there");
    withdraw(self, request->key);
}

void attachments_review(attachments_t *self)
{
    arena_t *scratch = self->registry->scratch;
    MAP_EACH (attached_client_t, client, self->clients, scratch)
        if (client->ping.unreachable && !alarm_is_set(&self->reconnecting))
            forget(self, client);
    if (!self->dirty)
        return;
    self->dirty = false;
    MAP_EACH (pending_attach_t, request, self->pending, scratch)
        consider(self, request);
}

/* Messages. */

void on_attach(void *context, const envelope_t *in)
{
    registry_t *registry = context;
    attachments_t *self = registry->attachments;
    session_t session;
    err_t err;
    if (!catalog_need_session(registry, in, in->msg.attach.session, &session))
        return;
    if (servers_check(registry->scratch, &in->secrets.servers, &err) != 0) {
        peer_refuse(registry->peer, &in->header, REFUSAL_INVALID, "%s", err.text);
        return;
    }
    secrets_t list = {.servers = servers_normalised(registry->scratch, &in->secrets.servers)};
    /* The session's own list, whose file is put back if it has been lost. */
    if (session.servers && text_equal(hash_of(registry, &list), session.servers) &&
        !vault_refs_save(registry, in, &list))
        return;
    if (answer_at_once(self, &in->header, &session, &list)) {
        withdraw(self, key_of(self, in, session.id));
        return;
    }
    pending_attach_t *request = add_pending(self, in, &session);
    if (!request->list) {
        request->list = record_clone(&kind_secrets, &list);
        peer_after(registry->peer, &request->timeout, PING_TIMEOUT_MS, mark_dirty, self);
    }
}

void on_detach(void *context, const envelope_t *in)
{
    registry_t *registry = context;
    attachments_t *self = registry->attachments;
    withdraw(self, key_of(self, in, in->msg.detach.session));
    attached_client_t *client = map_get(self->clients, in->header.from);
    if (client) {
        map_remove(client->sessions, in->msg.detach.session);
        if (!map_count(client->sessions))
            forget(self, client);
    }
    mark_dirty(self);
    peer_done(registry->peer, &in->header);
}

void on_await_vacancy(void *context, const envelope_t *in)
{
    registry_t *registry = context;
    session_t session;
    if (!catalog_need_session(registry, in, in->msg.await_vacancy.session, &session))
        return;
    pending_attach_t *request = add_pending(registry->attachments, in, &session);
    peer_after(registry->peer, &request->timeout, ABANDONED_MS, mark_dirty, registry->attachments);
}

static void await_reconnections(attachments_t *self)
{
    peer_after(self->registry->peer, &self->reconnecting, RECONNECTION_MS, mark_dirty, self);
}

void on_welcome(void *context, const envelope_t *in)
{
    (void)in;
    await_reconnections(((registry_t *)context)->attachments);
}

static void attachments_close(void *object)
{
    attachments_t *self = object;
    map_destroy(&self->pending, pending_free);
    map_destroy(&self->clients, client_free);
    alarm_cancel(&self->reconnecting);
    alarm_cancel(&self->ping_timer);
}

void attachments_open(registry_t *registry)
{
    attachments_t *self = arena_alloc(registry->arena, sizeof *self);
    *self = (attachments_t){registry, registry->peer->wall_ms, .clients = map_new(),
                            .pending = map_new()};
    registry->attachments = arena_adopt(registry->arena, self, attachments_close);
    await_reconnections(self);
}
