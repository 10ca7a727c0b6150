/* Which servers a session has, and for how long: they start when a turn first needs them, and stop
 * when they are idle, or belong to nobody. */
#include "actors/capability/mcp/parts.h"

#include "proto/base/clock.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/session/session.h"
#include "store/config/mcp_servers.h"
#include "store/config/settings.h"
#include "store/home/vault.h"

enum { IDLE_S = 600, DESERTED_COUNT_MAX = 8 };

static crew_t *crew_for(mcp_t *mcp, const char *session)
{
    crew_t *self = map_get(mcp->crews, session);
    if (!self) {
        self = mem_alloc(sizeof *self);
        *self = (crew_t){.mcp = mcp, .session = mem_strdup(session), .links = map_new()};
        map_put(mcp->crews, session, self);
    }
    return self;
}

static void add_link(crew_t *self, link_t *link)
{
    link->owner = self;
    map_put(self->links, link->row.name, link);
}

static void close_link(crew_t *self, link_t *link)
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
        close_link(self, link);
    seat->renewed = true;
    link_row_t row = {
        .session = self->session, .fingerprint = seat->fingerprint, .list = seat->list};
    link = link_start(self->mcp->links, row, &seat->server, &self->shift.secrets, self->shift.cwd);
    add_link(self, link);
    return link;
}

/* A link that has failed stays to say why. The answer to a call may still be in its stream. */
static void review(void *context)
{
    crew_t *self = context;
    listing_review(self);
    call_review(self);
    MAP_EACH (link_t, link, self->links, self->mcp->actor->scratch)
        if (link->failure && link != call_link(self))
            link_shut(link);
}

void crew_review_soon(crew_t *self)
{
    peer_after(self->mcp->actor->peer, &self->reviewing, 0, review, self);
}

/* Between turns. */

static void wake(crew_t *self)
{
    alarm_cancel(&self->idling);
    request_cancel(&self->vacancy);
    if (self->is_deserted) {
        TAILQ_REMOVE(&self->mcp->deserted, self, next);
        self->mcp->deserted_count--;
    }
    self->is_deserted = false;
}

static void end_shift(crew_t *self)
{
    alarm_cancel(&self->shift.patience);
    request_cancel(&self->shift.report);
    arena_destroy(&self->shift.arena);
    self->shift = (struct shift){0};
}

void crew_free(void *object)
{
    crew_t *self = object;
    wake(self);
    call_free(self);
    end_shift(self);
    alarm_cancel(&self->reviewing);
    map_destroy(&self->links, NULL);
    map_remove(self->mcp->crews, self->session);
    free(self->session);
    free(self);
}

static void dismiss(void *context)
{
    crew_t *self = context;
    MAP_EACH (link_t, link, self->links, self->mcp->actor->scratch)
        close_link(self, link);
    crew_free(self);
}

/* Stops the servers that came from clients, but for those of this list. */
static void keep_list(crew_t *self, const char *list)
{
    MAP_EACH (link_t, link, self->links, self->mcp->actor->scratch)
        if (link->row.list && !text_equal(link->row.list, list))
            close_link(self, link);
}

/* A script may make sessions by the hundred, and come back to none. */
static void on_vacant(void *context, const envelope_t *in)
{
    crew_t *self = context;
    mcp_t *mcp = self->mcp;
    keep_list(self, NULL);
    if (in->msg.type != MSG_DONE || !map_count(self->links)) {
        dismiss(self);
        return;
    }
    self->is_deserted = true;
    TAILQ_INSERT_TAIL(&mcp->deserted, self, next);
    if (++mcp->deserted_count > DESERTED_COUNT_MAX)
        dismiss(TAILQ_FIRST(&mcp->deserted));
}

static void rest(crew_t *self)
{
    peer_t *peer = self->mcp->actor->peer;
    peer_after(peer, &self->idling, IDLE_S * SECOND_MS, dismiss, self);
    peer_ask(peer, &self->vacancy, NAME_REGISTRY,
             &(msg_t){MSG_AWAIT_VACANCY, .await_vacancy = {self->session}}, NULL, on_vacant, self);
}

/* A turn. */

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

static void begin_shift(crew_t *self, const work_t *work, int64_t turn)
{
    struct shift *shift = &self->shift;
    wake(self);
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
            close_link(self, link);
    }
}

void crew_consider(mcp_t *mcp, const work_t *work)
{
    const session_t *session = &work->session;
    const turn_t *turn = session_current(session);
    int64_t number = turn && turn->servers ? turn->turn : 0;
    if (!number && !map_get(mcp->crews, session->id))
        return;
    crew_t *self = crew_for(mcp, session->id);
    call_reconcile(self, session);
    if (session->deleted && !number) {
        dismiss(self);
        return;
    }
    keep_list(self, session->servers);
    if (number != self->shift.turn) {
        end_shift(self);
        if (number)
            begin_shift(self, work, number);
        else
            rest(self);
    }
    /* The folder comes first, since the servers start in it. */
    if (number && turn->unlisted && !turn->prepare && !session_is_ending(session))
        listing_begin(self, session->listed);
}

void crews_adopt(mcp_t *mcp)
{
    links_adopt(mcp->links);
    MAP_EACH (link_t, link, mcp->links->all, mcp->actor->scratch) {
        crew_t *self = crew_for(mcp, link->row.session);
        /* The deletion of its row was lost to a full disk. */
        link_t *twin = map_get(self->links, link->row.name);
        if (twin)
            link_close(link);
        else
            add_link(self, link);
    }
}

/* When the whole host was gone, nobody knows for how long these have been idle. */
void crews_on_caught_up(mcp_t *mcp)
{
    MAP_EACH (crew_t, self, mcp->crews, mcp->actor->scratch) {
        if (self->shift.turn)
            continue;
        if (mcp->actor->host_start)
            dismiss(self);
        else if (!alarm_is_set(&self->idling))
            rest(self);
    }
}
