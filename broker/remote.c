#include "broker/remote.h"

#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/bus/bundle.h"
#include "proto/os/log.h"
#include "store/home/remote_keys.h"

#include <inttypes.h>

enum { BIND_TRY_COUNT = 50, BIND_RETRY_US = 10000 };

struct remote_listener {
    const home_t *home;
    arena_t *scratch;
    zactor_t *zauth;
    zsock_t *socket;
    char *trouble;
    map_t *offers; /* by session: the terms of the last offer sent, until it is claimed */
};

/* The allowlists: each message that a remote executor may send to a party, or get from it. */
typedef struct {
    const char *party;
    msg_type_t type;
} allowlist_row_t;

static const allowlist_row_t inbound[] = {
    {NAME_BROKER, MSG_HELLO},     {NAME_REGISTRY, MSG_CLAIM},
    {NAME_REGISTRY, MSG_FOLLOW},  {NAME_REGISTRY, MSG_PIECES},
    {NAME_REGISTRY, MSG_STEP},    {NAME_COORDINATOR, MSG_DONE},
    {NAME_COORDINATOR, MSG_PONG}, {NAME_COORDINATOR, MSG_REFUSED},
    {NAME_REGISTRY, MSG_PING},    {0},
};

static const allowlist_row_t outbound[] = {
    {NAME_BROKER, MSG_WELCOME},    {NAME_BROKER, MSG_ARRIVED},
    {NAME_BROKER, MSG_PING},       {NAME_BROKER, MSG_REFUSED},
    {NAME_BROKER, MSG_SUPERSEDED}, {NAME_BROKER, MSG_UNREACHABLE},
    {NAME_REGISTRY, MSG_CLAIMED},  {NAME_REGISTRY, MSG_PAGE},
    {NAME_REGISTRY, MSG_DONE},     {NAME_REGISTRY, MSG_PONG},
    {NAME_REGISTRY, MSG_REFUSED},  {NAME_COORDINATOR, MSG_OFFER},
    {NAME_COORDINATOR, MSG_PING},  {0},
};

/* The type of a message that the allowlist has, or MSG_UNKNOWN. */
static msg_type_t allowed_type(const allowlist_row_t *row, const char *party, const char *name)
{
    msg_type_t type = enum_value(&kind_msg_type, name);
    for (; row->party; row++)
        if (row->type == type && text_equal(row->party, party))
            return type;
    return MSG_UNKNOWN;
}

/* zauth has put the peer's public key on each frame, where the peer cannot change it. */
static bool key_allows_name(remote_listener_t *self, zmsg_t *frames, const char *name)
{
    const char *z85 = zframe_meta(zmsg_first(frames), "User-Id");
    curve_key_t key;
    return z85 && strlen(z85) == CURVE_KEY_SIZE * 5 / 4 && zmq_z85_decode(key.bytes, z85) &&
           keys_admit(self->scratch, self->home, &key, name);
}

/* Whether an executor may send this message. Steps and pieces need no check here, since the
 * registry takes them only from the executor that has the turn's lease. */
static bool is_allowed(remote_listener_t *self, frames_t frames, const header_t *header)
{
    msg_type_t type = allowed_type(inbound, header->to, header->type);
    if (type != MSG_HELLO && type != MSG_FOLLOW)
        return type;
    envelope_t in;
    if (envelope_open(self->scratch, frames, &in, &(err_t){0}) != 0)
        return false;
    return type == MSG_HELLO ? text_equal(in.msg.hello.role, NAME_EXECUTOR) : in.msg.follow.holder;
}

static bool is_allowed_bundle(remote_listener_t *self, frames_t frames, const header_t *header)
{
    bool passes = true;
    bundle_t bundle = bundle_open(self->scratch, frames);
    for (frames_t one; passes && bundle_next(&bundle, &one);) {
        header_t inner;
        err_t err;
        passes = envelope_open_header(self->scratch, one, &inner, &err) == 0 &&
                 text_equal(inner.from, header->from) && text_equal(inner.to, header->to) &&
                 is_allowed(self, one, &inner);
    }
    return passes;
}

msg_t remote_check(remote_listener_t *self, const header_t *header, zmsg_t *frames)
{
    const char *reason = NULL;
    if (!key_allows_name(self, frames, header->from))
        reason = arena_printf(self->scratch,
                              "the host does not allow this key to be \"%s\"; a key that `troupe "
                              "remote ls` there lists as NAME may be NAME or NAME.ANYTHING",
                              header->from);
    else if (text_equal(header->type, BUNDLE_TYPE)
                 ? !is_allowed_bundle(self, frames_of(frames), header)
                 : !is_allowed(self, frames_of(frames), header))
        reason = "a remote peer may send only what an executor does";
    return reason ? (msg_t){MSG_REFUSED, .refused = {REFUSAL_DENIED, reason}} : (msg_t){0};
}

static const char *terms(remote_listener_t *self, const char *executor, int64_t turn, int64_t epoch)
{
    return arena_printf(self->scratch, "%s %" PRId64 " %" PRId64, executor, turn, epoch);
}

static void forget_offer(remote_listener_t *self, const char *session)
{
    free(map_get(self->offers, session));
    map_remove(self->offers, session);
}

/* An unoffered `claim` is marked and not refused, since it may repeat one that was granted. Only
 * the registry knows that, and the executor needs its answer. */
zmsg_t *remote_mark_unoffered(remote_listener_t *self, const header_t *header, zmsg_t *frames)
{
    envelope_t in;
    if (enum_value(&kind_msg_type, header->type) != MSG_CLAIM ||
        envelope_open(self->scratch, frames_of(frames), &in, &(err_t){0}) != 0)
        return NULL;
    claim_msg_t *claim = &in.msg.claim;
    if (text_equal(map_get(self->offers, claim->session),
                   terms(self, header->from, claim->turn, claim->epoch))) {
        forget_offer(self, claim->session);
        return NULL;
    }
    claim->unoffered = true;
    return envelope_pack(in.header, &in.msg, NULL);
}

/* A remote peer learns nothing of who is on the host, except that a new registry has arrived, to
 * which it must repeat its requests. */
zmsg_t *remote_filter(remote_listener_t *self, zmsg_t *frames)
{
    envelope_t in;
    err_t err;
    if (envelope_open_header(self->scratch, frames_of(frames), &in.header, &err) != 0)
        return NULL;
    msg_type_t type = allowed_type(outbound, in.header.from, in.header.type);
    if (type == MSG_WELCOME)
        return envelope_pack(in.header, &(msg_t){MSG_WELCOME, .welcome.bundles = true}, NULL);
    if (type == MSG_ARRIVED && (envelope_open(self->scratch, frames_of(frames), &in, &err) != 0 ||
                                !text_equal(in.msg.arrived.actor.name, NAME_REGISTRY)))
        return NULL;
    if (type == MSG_OFFER && envelope_open(self->scratch, frames_of(frames), &in, &err) == 0) {
        const offer_msg_t *offer = &in.msg.offer;
        forget_offer(self, offer->session);
        map_put(self->offers, offer->session,
                mem_strdup(terms(self, in.header.to, offer->turn, offer->epoch)));
    }
    return type ? mem_check(zmsg_dup(frames)) : NULL;
}

/* A socket that has just been closed lets go of its port a moment later, on another thread. */
static int listen_at(remote_listener_t *self, const char *endpoint, int try_count, err_t *err)
{
    key_pair_t own;
    if (keys_own(self->scratch, self->home, &own, err) != 0)
        return -1;
    /* Reload the keys explicitly, since zauth's own check can miss two changes in one second. */
    if (!self->zauth)
        self->zauth = mem_check(zactor_new(zauth, NULL));
    zstr_sendx(self->zauth, "CURVE", keys_folder(self->scratch, self->home), NULL);
    zsock_wait(self->zauth);

    self->socket = bus_new_router();
    zsock_set_linger(self->socket, 0);
    /* With the domain enforced nobody gets in if zauth is missing; otherwise anybody would. */
    zsock_set_zap_domain(self->socket, "troupe");
    zsock_set_zap_enforce_domain(self->socket, 1);
    zsock_set_curve_server(self->socket, 1);
    zsock_set_curve_secretkey_bin(self->socket, own.secret.bytes);
    bus_tune_tcp(self->socket, endpoint);
    while (zmq_bind(zsock_resolve(self->socket), endpoint) != 0) {
        if (errno != EADDRINUSE || --try_count == 0) {
            err_errno(err, "cannot listen at %s", endpoint);
            zsock_destroy(&self->socket);
            return -1;
        }
        usleep(BIND_RETRY_US);
    }
    return 0;
}

void remote_reopen(remote_listener_t *self)
{
    int try_count = self->socket ? BIND_TRY_COUNT : 1;
    zsock_destroy(&self->socket);
    const char *endpoint = NULL;
    err_t err;
    bool failed = keys_read_endpoint(self->scratch, self->home, &endpoint, &err) != 0 ||
                  (endpoint && listen_at(self, endpoint, try_count, &err) != 0);
    if (failed && !text_equal(self->trouble, err.text))
        log_line("%s", err.text);
    mem_assign(&self->trouble, failed ? err.text : NULL);
}

zsock_t *remote_socket(const remote_listener_t *self)
{
    return self->socket;
}

const char *remote_trouble(const remote_listener_t *self)
{
    return self->trouble;
}

remote_listener_t *remote_new(const home_t *home, arena_t *scratch)
{
    remote_listener_t *self = mem_alloc(sizeof *self);
    *self = (remote_listener_t){.home = home, .scratch = scratch, .offers = map_new()};
    return self;
}

void remote_destroy(remote_listener_t **self_p)
{
    remote_listener_t *self = *self_p;
    zsock_destroy(&self->socket);
    zactor_destroy(&self->zauth);
    map_destroy(&self->offers, free);
    free(self->trouble);
    free(self);
    *self_p = NULL;
}
