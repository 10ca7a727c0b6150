/* The pool of all connections: starting, adopting and closing them, and sending their messages once
 * those are committed. */
#include "actors/capability/mcp/oauth/oauth.h"
#include "actors/capability/mcp/transport.h"
#include "proto/base/hash.h"

enum { ID_SIZE = 8 };

static void settle(connection_t *self, const err_t *failure)
{
    const transport_t *transport = self->transport;
    if (self->uncommitted && failure && !STAILQ_EMPTY(&self->outbox))
        connection_fail(self, "could not be written to: %s", failure->text);
    if (self->uncommitted && !failure && transport->on_saved)
        transport->on_saved(self);
    self->uncommitted = false;
    for (outgoing_t *message; (message = STAILQ_FIRST(&self->outbox));) {
        if (!self->failure && !transport->send(self, message))
            return;
        connection_discard(self, message);
    }
}

void pool_settle(pool_t *self, const err_t *failure)
{
    MAP_EACH (connection_t, conn, self->all, self->actor->scratch)
        if (!conn->shut)
            settle(conn, failure);
}

/* Opening and closing. */

static void open_transport(connection_t *self, bool is_new)
{
    if (self->transport->open)
        self->transport->open(self, is_new);
}

static connection_t *connection_new(pool_t *pool, const connection_row_t *row)
{
    arena_t *arena = arena_new();
    connection_t *self = arena_alloc(arena, sizeof *self);
    *self = (connection_t){.pool = pool, .arena = arena, .taken = row->offset};
    self->row = *(connection_row_t *)record_copy(self->arena, &kind_connection_row, row);
    self->transport = row->remote ? &remote_transport : &stdio_transport;
    self->version = self->row.version;
    STAILQ_INIT(&self->outbox);
    map_put(pool->all, row->id, self);
    return self;
}

void connection_bind(connection_t *self, const server_t *server, const secrets_t *secrets,
                     const char *cwd)
{
    if (self->server)
        return;
    self->server = record_copy(self->arena, &kind_server, server);
    self->secrets = record_copy(self->arena, &kind_secrets,
                                &(secrets_t){.env = secrets->env,
                                             .keys = secrets->keys,
                                             .umask = secrets->umask,
                                             .nofile = secrets->nofile,
                                             .memory_max = secrets->memory_max,
                                             .no_proxy = secrets->no_proxy,
                                             .ca_file = secrets->ca_file});
    self->cwd = arena_strdup(self->arena, cwd);
}

connection_t *connection_start(pool_t *pool, connection_row_t row, const server_t *server,
                               const secrets_t *secrets, const char *cwd)
{
    arena_t *scratch = pool->actor->scratch;
    row.id = arena_printf(scratch, "%s.%s", row.session, hash_random_id(scratch, ID_SIZE));
    row.name = server->name;
    row.remote = server->url;
    connection_t *self = connection_new(pool, &row);
    connection_bind(self, server, secrets, cwd);
    connection_handshake(self);
    open_transport(self, true);
    return self;
}

static void release(connection_t *self, bool for_good)
{
    if (!self->shut)
        self->transport->close(self, for_good);
    self->shut = true;
    alarm_cancel(&self->timeout);
    while (!STAILQ_EMPTY(&self->outbox))
        connection_discard(self, STAILQ_FIRST(&self->outbox));
}

void connection_shut_down(connection_t *self)
{
    if (!self->shut)
        store_delete(self->pool->actor->store, connection_key(self));
    release(self, true);
}

static void connection_free(void *object)
{
    connection_t *self = object;
    release(self, false);
    tool_list_destroy(&self->tools);
    tool_list_destroy(&self->partial_tools);
    prompt_list_destroy(&self->prompts);
    prompt_list_destroy(&self->partial_prompts);
    map_remove(self->pool->all, self->row.id);
    arena_destroy(&(arena_t *){self->arena});
}

void connection_close(connection_t *self)
{
    connection_shut_down(self);
    connection_free(self);
}

/* A connection that a crash cut in its handshake has had no call, and is dropped to start anew. */
void pool_adopt(pool_t *self)
{
    actor_t *actor = self->actor;
    STORE_EACH (key, actor->store, PREFIX_CONNECTION, actor->scratch) {
        connection_row_t row;
        store_get(actor->store, key, &kind_connection_row, &row, actor->scratch);
        if (row.version)
            open_transport(connection_new(self, &row), false);
        else
            store_delete(actor->store, key);
    }
    str_list_t ids = keepers_list(self->keepers, actor->scratch);
    LIST_EACH (id, &ids)
        if (!map_get(self->all, *id))
            keeper_discard(self->keepers, *id);
}

void pool_listen(pool_t *self)
{
    self->listening = true;
    MAP_EACH (connection_t, conn, self->all, self->actor->scratch)
        if (!conn->row.remote)
            stdio_on_change(self, conn->row.id);
}

pool_t *pool_open(actor_t *actor, const connection_ops_t *ops, err_t *err)
{
    alarms_t *alarms = &actor->peer->alarms;
    pool_t *self = mem_alloc(sizeof *self);
    *self = (pool_t){actor, ops, map_new(), .http = http_new(actor->poller, alarms)};
    TAILQ_INIT(&self->posts);
    self->auth = oauth_new(actor, self->http, remote_on_logout, self);
    self->keepers =
        keepers_open(actor->home, actor->poller, alarms, NAME_MCP, stdio_on_change, self, err);
    if (!self->keepers)
        pool_close(&self);
    return self;
}

void pool_close(pool_t **self_p)
{
    pool_t *self = *self_p;
    if (!self)
        return;
    map_destroy(&self->all, connection_free);
    remote_close_all(self);
    oauth_destroy(&self->auth);
    http_destroy(&self->http);
    keepers_close(&self->keepers);
    free(self);
    *self_p = NULL;
}
