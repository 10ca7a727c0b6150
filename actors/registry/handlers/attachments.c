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
    /* Longer than that, and than the first repeat of a ping, which finds a holder that died with
     * the ping unread. One that is still connected then holds on, however silent. */
    PATIENCE_MS = 2500,
    ROLL_CALL_EVERY_MS = 2000,
    /* A request that has not been repeated for this long has been given up. */
    LAPSE_MS = 40000,
};

struct attachments {
    registry_t *registry;
    int64_t started;  /* the time from which it has heard every attach */
    map_t *holders;   /* by name */
    map_t *petitions; /* by ASKER/SESSION */
    alarm_t doubt;    /* set while clients may be on their way back */
    alarm_t roll_call;
    bool stirred; /* some petition may have its answer now */
};

typedef struct {
    char *name;
    map_t *sessions;
    request_t ping;
} holder_t;

/* An `attach` with another list, or an `await_vacancy`, that waits for word of the holders. */
typedef struct {
    char *key;
    caller_t caller;
    char *session;
    secrets_t *list; /* NULL if it awaits a vacancy */
    bool fresh;      /* the session has no holder from before `started` */
    alarm_t patience;
} petition_t;

static void stir(void *context)
{
    ((attachments_t *)context)->stirred = true;
}

/* Holders. */

static void holder_free(void *object)
{
    holder_t *holder = object;
    request_cancel(&holder->ping);
    map_destroy(&holder->sessions, NULL);
    free(holder->name);
    free(holder);
}

static void forget(attachments_t *self, holder_t *holder)
{
    map_remove(self->holders, holder->name);
    holder_free(holder);
    stir(self);
}

static void on_pong(void *context, const envelope_t *in)
{
    (void)in;
    stir(context);
}

static void call_roll(attachments_t *self)
{
    MAP_EACH (holder_t, holder, self->holders, self->registry->scratch)
        peer_ask(self->registry->peer, &holder->ping, holder->name, &(msg_t){.type = MSG_PING},
                 NULL, on_pong, self);
}

static void admit(attachments_t *self, const header_t *asked, const char *session)
{
    holder_t *holder = map_get(self->holders, asked->from);
    if (!holder) {
        call_roll(self); /* or the dead would pile up */
        holder = mem_alloc(sizeof *holder);
        *holder = (holder_t){.name = mem_strdup(asked->from), .sessions = map_new()};
        map_put(self->holders, holder->name, holder);
    }
    request_cancel(&holder->ping);
    map_put(holder->sessions, session, holder);
    stir(self);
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

/* True if it could be answered without regard to the holders. */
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

static void replace(attachments_t *self, const petition_t *petition)
{
    registry_t *registry = self->registry;
    envelope_t in = {.header = caller_header(&petition->caller), .msg.type = MSG_ATTACH};
    txn_t txn;
    if (!txn_open(&txn, registry, &in, petition->session) ||
        answer_at_once(self, &in.header, &txn.session, petition->list))
        return;
    const char *hash = hash_of(registry, petition->list);
    if (hash && !vault_refs_save(registry, &in, petition->list))
        return;
    str_list_t names = servers_names(registry->scratch, &petition->list->servers);
    txn_add(&txn, (event_t){EVENT_SERVERS_GIVEN, .servers_given = {hash, names}});
    txn_save(&txn);
    admit(self, &in.header, petition->session);
}

/* Petitions. */

static void petition_free(void *object)
{
    petition_t *petition = object;
    alarm_cancel(&petition->patience);
    free(petition->caller.from);
    free(petition->session);
    free(petition->list);
    free(petition->key);
    free(petition);
}

static const char *key_of(attachments_t *self, const envelope_t *in, const char *session)
{
    return arena_printf(self->registry->scratch, "%s/%s", in->header.from, session);
}

static void withdraw(attachments_t *self, const char *key)
{
    petition_t *petition = map_get(self->petitions, key);
    if (petition) {
        map_remove(self->petitions, key);
        petition_free(petition);
    }
}

static petition_t *lodge(attachments_t *self, const envelope_t *in, const session_t *session)
{
    const char *key = key_of(self, in, session->id);
    petition_t *petition = map_get(self->petitions, key);
    if (petition && petition->caller.id == in->header.id)
        return petition;
    withdraw(self, key);
    petition = mem_alloc(sizeof *petition);
    *petition = (petition_t){.key = mem_strdup(key),
                             .session = mem_strdup(session->id),
                             .fresh = session->created >= self->started};
    caller_set(&petition->caller, &in->header);
    map_put(self->petitions, key, petition);
    call_roll(self);
    stir(self);
    return petition;
}

typedef enum { VACANT, UNCERTAIN, HELD } tenancy_t;

static tenancy_t tenancy_for(attachments_t *self, const petition_t *petition)
{
    tenancy_t tenancy = alarm_is_set(&self->doubt) && !petition->fresh ? UNCERTAIN : VACANT;
    MAP_EACH (holder_t, holder, self->holders, self->registry->scratch) {
        if (text_equal(holder->name, petition->caller.from) ||
            !map_get(holder->sessions, petition->session))
            continue;
        if (!request_is_open(&holder->ping) || !alarm_is_set(&petition->patience))
            return HELD;
        tenancy = UNCERTAIN;
    }
    return tenancy;
}

/* While another held the session, it may have put in the very list that is asked for. */
static void turn_down(attachments_t *self, const petition_t *petition)
{
    envelope_t in = {.header = caller_header(&petition->caller)};
    session_t session;
    if (catalog_need_session(self->registry, &in, petition->session, &session) &&
        !answer_at_once(self, &in.header, &session, petition->list))
        refuse(self->registry, &in.header, "another client has it open", "close it there");
}

static void on_roll_call(void *context)
{
    call_roll(context);
    stir(context);
}

static void consider(attachments_t *self, petition_t *petition)
{
    peer_t *peer = self->registry->peer;
    if (!petition->list && !alarm_is_set(&petition->patience)) {
        withdraw(self, petition->key);
        return;
    }
    tenancy_t tenancy = tenancy_for(self, petition);
    if (tenancy == UNCERTAIN || (tenancy == HELD && !petition->list)) {
        if (!alarm_is_set(&self->roll_call))
            peer_after(peer, &self->roll_call, ROLL_CALL_EVERY_MS, on_roll_call, self);
        return;
    }
    header_t asked = caller_header(&petition->caller);
    if (!petition->list)
        peer_done(peer, &asked);
    else if (tenancy == VACANT)
        replace(self, petition);
    else
        turn_down(self, petition);
    withdraw(self, petition->key);
}

void attachments_review(attachments_t *self)
{
    arena_t *scratch = self->registry->scratch;
    MAP_EACH (holder_t, holder, self->holders, scratch)
        if (holder->ping.unreachable && !alarm_is_set(&self->doubt))
            forget(self, holder);
    if (!self->stirred)
        return;
    self->stirred = false;
    MAP_EACH (petition_t, petition, self->petitions, scratch)
        consider(self, petition);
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
    petition_t *petition = lodge(self, in, &session);
    if (!petition->list) {
        petition->list = record_clone(&kind_secrets, &list);
        peer_after(registry->peer, &petition->patience, PATIENCE_MS, stir, self);
    }
}

void on_detach(void *context, const envelope_t *in)
{
    registry_t *registry = context;
    attachments_t *self = registry->attachments;
    withdraw(self, key_of(self, in, in->msg.detach.session));
    holder_t *holder = map_get(self->holders, in->header.from);
    if (holder) {
        map_remove(holder->sessions, in->msg.detach.session);
        if (!map_count(holder->sessions))
            forget(self, holder);
    }
    stir(self);
    peer_done(registry->peer, &in->header);
}

void on_await_vacancy(void *context, const envelope_t *in)
{
    registry_t *registry = context;
    session_t session;
    if (!catalog_need_session(registry, in, in->msg.await_vacancy.session, &session))
        return;
    petition_t *petition = lodge(registry->attachments, in, &session);
    peer_after(registry->peer, &petition->patience, LAPSE_MS, stir, registry->attachments);
}

static void doubt(attachments_t *self)
{
    peer_after(self->registry->peer, &self->doubt, RECONNECTION_MS, stir, self);
}

void on_welcome(void *context, const envelope_t *in)
{
    (void)in;
    doubt(((registry_t *)context)->attachments);
}

attachments_t *attachments_new(registry_t *registry)
{
    attachments_t *self = mem_alloc(sizeof *self);
    *self = (attachments_t){.registry = registry,
                            .started = registry->peer->wall_ms,
                            .holders = map_new(),
                            .petitions = map_new()};
    doubt(self);
    return self;
}

void attachments_destroy(attachments_t **self_p)
{
    attachments_t *self = *self_p;
    map_destroy(&self->petitions, petition_free);
    map_destroy(&self->holders, holder_free);
    alarm_cancel(&self->doubt);
    alarm_cancel(&self->roll_call);
    free(self);
    *self_p = NULL;
}
