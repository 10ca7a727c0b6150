/* Which servers a turn has, and the connection to each, started when the turn first needs it. */
#include "actors/capability/mcp/mcp.h"
#include "proto/base/text.h"
#include "store/config/mcp_servers.h"
#include "store/config/settings.h"
#include "store/home/vault.h"

#include <assert.h>
#include <ctype.h>

void session_servers_add(session_servers_t *self, connection_t *conn)
{
    conn->owner = self;
    map_put(self->connections, conn->row.name, conn);
}

void session_servers_close(session_servers_t *self, connection_t *conn)
{
    map_remove(self->connections, conn->row.name);
    connection_close(conn);
}

connection_t *slot_connection(session_servers_t *self, server_slot_t *slot)
{
    connection_t *conn = map_get(self->connections, slot->server.name);
    if (conn && (!conn->failure || slot->restarted))
        return conn;
    if (conn)
        session_servers_close(self, conn);
    slot->restarted = true;
    connection_row_t row = {
        .session = self->session, .fingerprint = slot->fingerprint, .list = slot->list};
    conn =
        connection_start(self->mcp->pool, row, &slot->server, &self->turn.secrets, self->turn.cwd);
    session_servers_add(self, conn);
    return conn;
}

const char *connection_why_unready(const connection_t *conn, arena_t *arena)
{
    if (conn->failure || conn->tools)
        return conn->failure;
    return arena_printf(arena, "failed to answer in time%s", stdio_stderr_tail(conn, arena));
}

void session_servers_review_soon(session_servers_t *self)
{
    peer_after(self->mcp->actor->peer, &self->review_timer, 0, self->review, self);
}

/* A shell changes these between one prompt and the next, and no server should restart for that. */
static bool is_volatile(const char *variable)
{
    return text_starts(variable, "_=") || text_starts(variable, "PWD=") ||
           text_starts(variable, "OLDPWD=") || text_starts(variable, "SHLVL=");
}

static bool is_of_name(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

/* Whether an argument names this NAME=value, as in `sh -c 'serve $NAME'` or `docker run -e NAME`.
 */
static bool is_named(const server_t *server, const char *variable)
{
    size_t size = strcspn(variable, "=");
    LIST_EACH (argument, &server->args)
        for (const char *at = *argument; size && *at; at++)
            if ((at == *argument || !is_of_name(at[-1])) && strncmp(at, variable, size) == 0 &&
                !is_of_name(at[size]))
                return true;
    return false;
}

/* What a server is started again for. The variables in its `env` and headers are in its entry by
 * now, and the rest of the environment differs from one terminal to the next. */
static const char *fingerprint_of(session_servers_t *self, const server_slot_t *slot)
{
    turn_state_t *turn = &self->turn;
    server_t server = slot->server;
    secrets_t identity = {.servers = LIST_ONE(&server)};
    /* A running server must not make files under another client's umask. */
    if (server.command && settings_umask(&turn->secrets) != USUAL_UMASK)
        identity.umask = turn->secrets.umask;
    LIST_EACH (variable, &turn->secrets.env)
        if (is_named(&server, *variable) && !is_volatile(*variable))
            *LIST_PUSH(turn->arena, &identity.env) = *variable;
    const char *salt =
        arena_printf(turn->arena, "%s %s %s", store_identity(self->mcp->actor->store),
                     slot->list ? slot->list : "", turn->cwd);
    return vault_name(turn->arena, salt, &identity);
}

static server_slot_t *slot_named(session_servers_t *self, const char *name)
{
    LIST_EACH (slot, &self->turn.slots)
        if (text_equal(slot->server.name, name))
            return slot;
    return NULL;
}

static void add_slots(session_servers_t *self, const server_list_t *entries, const char *list)
{
    arena_t *arena = self->turn.arena;
    server_list_t normalised = servers_normalised(arena, entries);
    LIST_EACH (server, &normalised) {
        server_slot_t *slot = slot_named(self, server->name);
        if (!slot)
            slot = LIST_PUSH(arena, &self->turn.slots);
        *slot = (server_slot_t){.server = *server, .list = arena_strdup(arena, list)};
        slot->fingerprint = fingerprint_of(self, slot);
    }
}

int session_servers_read_slots(session_servers_t *self, const char *list, err_t *err)
{
    turn_state_t *turn = &self->turn;
    const home_t *home = self->mcp->actor->home;
    if (servers_check(turn->arena, &turn->secrets.servers, err) != 0)
        return -1;
    add_slots(self, &turn->secrets.servers, NULL);
    secrets_t given = {0};
    if (list && vault_get(turn->arena, home, list, &given, err) != 0)
        return err_set(err, "the list that the editor gave is lost; open the session there again");
    add_slots(self, &given.servers, list);
    return 0;
}

void session_servers_begin_turn(session_servers_t *self, const work_t *work, int64_t number)
{
    turn_state_t *turn = &self->turn;
    turn->arena = arena_new();
    assert(!turn->number); /* the previous turn has been ended */
    turn->number = number;
    turn->cwd = arena_strdup(turn->arena, work->session.cwd);
    turn->kind = *(agent_kind_t *)record_copy(turn->arena, &kind_agent_kind, &work->session.kind);
    turn->deferred = work->session.deferred;
    err_t err;
    if (vault_get(turn->arena, self->mcp->actor->home, work->secrets, &turn->secrets, &err) != 0 ||
        session_servers_read_slots(self, work->session.servers, &err) != 0)
        turn->trouble = arena_strdup(turn->arena, err.text);
    /* A turn that is taken over in a call keeps the servers that it has. */
    bool is_in_call = work->session.calls.count;
    MAP_EACH (connection_t, conn, self->connections, self->mcp->actor->scratch) {
        const server_slot_t *slot = slot_named(self, conn->row.name);
        if (slot && (is_in_call || text_equal(slot->fingerprint, conn->row.fingerprint)))
            connection_bind(conn, &slot->server, &turn->secrets, turn->cwd);
        else
            session_servers_close(self, conn);
    }
}
