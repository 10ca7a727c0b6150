/* Which servers a turn has, and the link to each, which starts when the turn first needs it. */
#include "actors/capability/mcp/parts.h"
#include "proto/base/text.h"
#include "store/config/mcp_servers.h"
#include "store/config/settings.h"
#include "store/home/vault.h"

void crew_add_link(crew_t *self, link_t *link)
{
    link->owner = self;
    map_put(self->links, link->row.name, link);
}

void crew_close_link(crew_t *self, link_t *link)
{
    map_remove(self->links, link->row.name);
    link_close(link);
}

link_t *crew_link(crew_t *self, seat_t *seat)
{
    link_t *link = map_get(self->links, seat->server.name);
    if (link && (!link->failure || seat->renewed))
        return link;
    if (link)
        crew_close_link(self, link);
    seat->renewed = true;
    link_row_t row = {
        .session = self->session, .fingerprint = seat->fingerprint, .list = seat->list};
    link = link_start(self->mcp->links, row, &seat->server, &self->shift.secrets, self->shift.cwd);
    crew_add_link(self, link);
    return link;
}

void crew_review_soon(crew_t *self)
{
    peer_after(self->mcp->actor->peer, &self->reviewing, 0, self->review, self);
}

/* A shell changes these between one prompt and the next, and no server should restart for that. */
static bool is_fickle(const char *variable)
{
    return text_starts(variable, "_=") || text_starts(variable, "PWD=") ||
           text_starts(variable, "OLDPWD=") || text_starts(variable, "SHLVL=");
}

static const char *fingerprint_of(crew_t *self, const seat_t *seat)
{
    struct shift *shift = &self->shift;
    server_t server = seat->server;
    secrets_t essence = {.servers = LIST_ONE(&server)};
    /* A running server must not make files under another client's umask. */
    if (server.command && settings_umask(&shift->secrets) != USUAL_UMASK)
        essence.umask = shift->secrets.umask;
    LIST_EACH (variable, &shift->secrets.env)
        if (!is_fickle(*variable))
            *LIST_PUSH(shift->arena, &essence.env) = *variable;
    const char *salt =
        arena_printf(shift->arena, "%s %s %s", store_identity(self->mcp->actor->store),
                     seat->list ? seat->list : "", shift->cwd);
    return vault_name(shift->arena, salt, &essence);
}

static seat_t *seat_named(crew_t *self, const char *name)
{
    LIST_EACH (seat, &self->shift.seats)
        if (text_equal(seat->server.name, name))
            return seat;
    return NULL;
}

static void add_seats(crew_t *self, const server_list_t *servers, const char *list)
{
    arena_t *arena = self->shift.arena;
    server_list_t normalised = servers_normalised(arena, servers);
    LIST_EACH (server, &normalised) {
        seat_t *seat = seat_named(self, server->name);
        if (!seat)
            seat = LIST_PUSH(arena, &self->shift.seats);
        *seat = (seat_t){.server = *server, .list = arena_strdup(arena, list)};
        seat->fingerprint = fingerprint_of(self, seat);
    }
}

static int read_seats(crew_t *self, const work_t *work, err_t *err)
{
    struct shift *shift = &self->shift;
    const home_t *home = self->mcp->actor->home;
    if (vault_get(shift->arena, home, work->secrets, &shift->secrets, err) != 0 ||
        servers_check(shift->arena, &shift->secrets.servers, err) != 0)
        return -1;
    add_seats(self, &shift->secrets.servers, NULL);
    const char *list = work->session.servers;
    secrets_t given = {0};
    if (list && vault_get(shift->arena, home, list, &given, err) != 0)
        return err_set(err, "the list that the editor gave is lost; open the session there again");
    add_seats(self, &given.servers, list);
    return 0;
}

void crew_begin_shift(crew_t *self, const work_t *work, int64_t turn)
{
    struct shift *shift = &self->shift;
    shift->arena = arena_new();
    shift->turn = turn;
    shift->cwd = arena_strdup(shift->arena, work->session.cwd);
    err_t err;
    if (read_seats(self, work, &err) != 0)
        shift->trouble = arena_strdup(shift->arena, err.text);
    MAP_EACH (link_t, link, self->links, self->mcp->actor->scratch) {
        const seat_t *seat = seat_named(self, link->row.name);
        if (seat && text_equal(seat->fingerprint, link->row.fingerprint))
            link_bind(link, &seat->server, &shift->secrets, shift->cwd);
        else
            crew_close_link(self, link);
    }
}
