/* All of the links: starting, adopting and closing them, and sending what has been committed. */
#include "actors/capability/mcp/transport.h"
#include "proto/base/hash.h"

enum { ID_SIZE = 8 };

static void settle(link_t *self, const err_t *failure)
{
    const transport_t *transport = self->transport;
    if (self->unsaved && failure && !STAILQ_EMPTY(&self->outbox))
        link_fail(self, "could not be written to: %s", failure->text);
    if (self->unsaved && !failure && transport->on_saved)
        transport->on_saved(self);
    self->unsaved = false;
    for (letter_t *letter; (letter = STAILQ_FIRST(&self->outbox));) {
        if (!self->failure && !transport->send(self, letter))
            return;
        link_discard(self, letter);
    }
}

void links_settle(links_t *self, const err_t *failure)
{
    MAP_EACH (link_t, link, self->all, self->actor->scratch)
        if (!link->shut)
            settle(link, failure);
}

/* Beginnings and ends. */

static void open_wire(link_t *self, bool is_new)
{
    if (self->transport->open)
        self->transport->open(self, is_new);
}

static link_t *link_new(links_t *links, const link_row_t *row)
{
    arena_t *arena = arena_new();
    link_t *self = arena_alloc(arena, sizeof *self);
    *self = (link_t){.links = links, .arena = arena, .taken = row->offset};
    self->row = *(link_row_t *)record_copy(self->arena, &kind_link_row, row);
    self->transport = row->remote ? &remote_transport : &stdio_transport;
    self->version = self->row.version;
    STAILQ_INIT(&self->outbox);
    map_put(links->all, row->id, self);
    return self;
}

void link_bind(link_t *self, const server_t *server, const secrets_t *secrets, const char *cwd)
{
    if (self->server)
        return;
    self->server = record_copy(self->arena, &kind_server, server);
    self->secrets = record_copy(self->arena, &kind_secrets,
                                &(secrets_t){.env = secrets->env,
                                             .keys = secrets->keys,
                                             .umask = secrets->umask,
                                             .nofile = secrets->nofile,
                                             .no_proxy = secrets->no_proxy,
                                             .ca_file = secrets->ca_file});
    self->cwd = arena_strdup(self->arena, cwd);
}

link_t *link_start(links_t *links, link_row_t row, const server_t *server, const secrets_t *secrets,
                   const char *cwd)
{
    arena_t *scratch = links->actor->scratch;
    row.id = arena_printf(scratch, "%s.%s", row.session, hash_random_id(scratch, ID_SIZE));
    row.name = server->name;
    row.remote = server->url;
    link_t *self = link_new(links, &row);
    link_bind(self, server, secrets, cwd);
    link_greet(self);
    open_wire(self, true);
    return self;
}

static void let_go(link_t *self, bool for_good)
{
    if (!self->shut)
        self->transport->close(self, for_good);
    self->shut = true;
    alarm_cancel(&self->patience);
    while (!STAILQ_EMPTY(&self->outbox))
        link_discard(self, STAILQ_FIRST(&self->outbox));
}

void link_shut(link_t *self)
{
    if (!self->shut)
        store_delete(self->links->actor->store, link_key(self));
    let_go(self, true);
}

static void link_free(void *object)
{
    link_t *self = object;
    let_go(self, false);
    toolbox_destroy(&self->tools);
    toolbox_destroy(&self->draft);
    map_remove(self->links->all, self->row.id);
    arena_destroy(&(arena_t *){self->arena});
}

void link_close(link_t *self)
{
    link_shut(self);
    link_free(self);
}

/* One that was cut in its handshake has had no call, and is simply started again. */
void links_adopt(links_t *self)
{
    actor_t *actor = self->actor;
    STORE_EACH (key, actor->store, PREFIX_LINK, actor->scratch) {
        link_row_t row;
        store_get(actor->store, key, &kind_link_row, &row, actor->scratch);
        if (row.version)
            open_wire(link_new(self, &row), false);
        else
            store_delete(actor->store, key);
    }
    str_list_t ids = keepers_list(self->keepers, actor->scratch);
    LIST_EACH (id, &ids) {
        if (!map_get(self->all, *id)) {
            keeper_stop(self->keepers, *id);
            keeper_remove(self->keepers, *id);
        }
    }
}

void links_listen(links_t *self)
{
    self->listening = true;
    MAP_EACH (link_t, link, self->all, self->actor->scratch)
        if (!link->row.remote)
            stdio_on_change(self, link->row.id);
}

links_t *links_open(actor_t *actor, const link_ops_t *ops, err_t *err)
{
    alarms_t *alarms = &actor->peer->alarms;
    links_t *self = mem_alloc(sizeof *self);
    *self = (links_t){actor, ops, map_new(), .http = http_new(actor->poller, alarms)};
    TAILQ_INIT(&self->posts);
    self->keepers =
        keepers_open(actor->home, actor->poller, alarms, NAME_MCP, stdio_on_change, self, err);
    if (!self->keepers)
        links_close(&self);
    return self;
}

void links_close(links_t **self_p)
{
    links_t *self = *self_p;
    if (!self)
        return;
    map_destroy(&self->all, link_free);
    remote_close_all(self);
    http_destroy(&self->http);
    keepers_close(&self->keepers);
    free(self);
    *self_p = NULL;
}
