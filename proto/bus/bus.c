#include "proto/bus/bus.h"

#include "proto/base/clock.h"
#include "proto/base/hash.h"
#include "proto/base/number.h"
#include "proto/base/text.h"
#include "proto/bus/bundle.h"

#include <inttypes.h>
#include <signal.h>
#include <sodium.h>

enum {
    /* A batch shares one commit, and its bounds cap the wait of its first message. */
    BATCH_COUNT_MAX = 512,
    BATCH_SIZE_MAX = 8 * MIB,
    BATCH_TIME_MAX_MS = 50,
    RECONNECT_FIRST_MS = 2,
    RECONNECT_MAX_MS = 100,
    LINGER_MS = 200,
    QUEUE_COUNT_MAX = 100000,

    /* Half a lease, so that TCP's own back-off cannot make a short partition a long one. */
    TCP_SILENCE_S = 5,
    TCP_CONNECT_MS = 2000,
    TCP_RECONNECT_MAX_MS = 500,
    /* A broker with another key hangs up in every handshake, and one that dies does so once. */
    HANG_UP_COUNT_MAX = 4,
    ZAP_DENIED = 400,
    IDENTITY_SECRET_SIZE = 26,
};

struct bus {
    peer_t *peer;
    poller_t *poller;
    zsock_t *socket;
    zsock_t *monitor;
    char *role;
    bool connected;
    bool proven;       /* a handshake has worked */
    int hang_up_count; /* disconnects in handshakes, while not `proven` */
    bool has_input;
    zmsg_t *message; /* the message being read */
    bundle_t bundle; /* its unread part, if it is a bundle */
    arena_t *bundle_arena;
};

static poller_fn on_socket_ready, on_monitor_ready;

void bus_init(void)
{
    zsys_handler_set(NULL);
    zsys_set_logstream(stderr);
    zsys_set_linger(LINGER_MS);
    zsys_set_sndhwm(QUEUE_COUNT_MAX);
    zsys_set_rcvhwm(QUEUE_COUNT_MAX);
}

char *bus_new_instance(arena_t *arena)
{
    return arena_printf(arena, "%011" PRIx64 "%s", (uint64_t)clock_wall_ms(),
                        hash_random_id(arena, 5));
}

static void read_clocks(peer_t *peer)
{
    peer->alarms.now_ms = clock_steady_ms();
    peer->wall_ms = clock_wall_ms();
}

zsock_t *bus_new_router(void)
{
    zsock_t *router = mem_check(zsock_new(ZMQ_ROUTER));
    zsock_set_router_mandatory(router, 1);
    zsock_set_router_handover(router, 1);
    zsock_set_maxmsgsize(router, FRAME_SIZE_MAX);
    zsock_set_rcvtimeo(router, 0);
    return router;
}

int bus_check_tcp(const char *endpoint, err_t *err)
{
    const char *port = strrchr(endpoint, ':');
    if (!text_starts(endpoint, "tcp://") || port <= endpoint + strlen("tcp://") ||
        !number_parse(port + 1, 1, UINT16_MAX, &(int64_t){0}))
        return err_set(err, "the address must be tcp://ADDRESS:PORT, not \"%s\"", endpoint);
    return 0;
}

/* Uses TCP keepalives, since ZeroMQ's own heartbeats can abort a process that reads slowly. */
void bus_tune_tcp(zsock_t *socket, const char *endpoint)
{
    zsock_set_ipv6(socket, text_starts(endpoint, "tcp://["));
    zsock_set_tcp_keepalive(socket, 1);
    zsock_set_tcp_keepalive_idle(socket, TCP_SILENCE_S);
    zsock_set_tcp_keepalive_intvl(socket, 1);
    zsock_set_tcp_maxrt(socket, TCP_SILENCE_S * SECOND_MS);
    zsock_set_connect_timeout(socket, TCP_CONNECT_MS);
    zsock_set_handshake_ivl(socket, TCP_SILENCE_S * SECOND_MS);
    zsock_set_reconnect_ivl(socket, RECONNECT_MAX_MS);
    zsock_set_reconnect_ivl_max(socket, TCP_RECONNECT_MAX_MS);
}

static void set_curve(zsock_t *socket, const char *endpoint, const curve_t *curve)
{
    bus_tune_tcp(socket, endpoint);
    zsock_set_curve_publickey_bin(socket, curve->own.public.bytes);
    zsock_set_curve_secretkey_bin(socket, curve->own.secret.bytes);
    zsock_set_curve_serverkey_bin(socket, curve->host.bytes);
}

/* ZeroMQ routes to whoever connects with an identity, whatever their key. So a remote peer's
 * identity has a random part that only the broker sees. */
static const char *identity_of(arena_t *arena, const peer_t *peer, bool remote)
{
    return arena_printf(arena, "%s/%s%s%s", peer->name, peer->instance, remote ? "/" : "",
                        remote ? hash_random_id(arena, IDENTITY_SECRET_SIZE) : "");
}

/* The first socket starts ZeroMQ's threads, which block signals only once they run. Until then one
 * of them could take a signal that the caller has blocked meanwhile, and so end the process. */
static zsock_t *new_dealer(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    zsock_t *socket = mem_check(zsock_new(ZMQ_DEALER));
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return socket;
}

bus_t *bus_open(const char *endpoint, const char *name, const char *role, err_t *err)
{
    return bus_open_remote(endpoint, name, role, NULL, err);
}

bus_t *bus_open_remote(const char *endpoint, const char *name, const char *role,
                       const curve_t *curve, err_t *err)
{
    bus_init();
    arena_t *arena = arena_new();
    if (!role)
        name = arena_printf(arena, "%s-%s", name, hash_random_id(arena, 8));
    bus_t *self = mem_alloc(sizeof *self);
    self->peer = peer_new(name, bus_new_instance(arena), (int64_t)randombytes_random() << 16);
    self->peer->retries_forever = role;
    self->poller = poller_new();
    self->bundle_arena = arena_new();
    self->role = mem_strdup(role);
    read_clocks(self->peer);

    self->socket = new_dealer();
    zsock_set_identity(self->socket, identity_of(arena, self->peer, curve));
    /* Queue nothing while the broker is away: the messages could be stale by its return. */
    zsock_set_immediate(self->socket, 1);
    zsock_set_sndtimeo(self->socket, 0);
    zsock_set_rcvtimeo(self->socket, 0);
    zsock_set_reconnect_ivl(self->socket, RECONNECT_FIRST_MS);
    zsock_set_reconnect_ivl_max(self->socket, RECONNECT_MAX_MS);
    if (curve)
        set_curve(self->socket, endpoint, curve);

    const char *monitor = arena_printf(arena, "inproc://monitor-%s", self->peer->instance);
    int failures = ZMQ_EVENT_HANDSHAKE_FAILED_AUTH | ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL |
                   ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL;
    zmq_socket_monitor(zsock_resolve(self->socket), monitor,
                       ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_DISCONNECTED |
                           (curve ? failures : 0));
    self->monitor = mem_check(zsock_new(ZMQ_PAIR));
    zsock_set_rcvtimeo(self->monitor, 0);
    poller_watch(self->poller, zsock_fd(self->socket), EPOLLIN, on_socket_ready, self);
    poller_watch(self->poller, zsock_fd(self->monitor), EPOLLIN, on_monitor_ready, self);
    zsock_connect(self->monitor, "%s", monitor);
    on_monitor_ready(self, -1, 0); /* its descriptor signals only after a drain */
    if (zsock_connect(self->socket, "%s", endpoint) != 0) {
        err_errno(err, "cannot connect to %s", endpoint);
        bus_close(&self);
    }
    arena_destroy(&arena);
    return self;
}

void bus_close(bus_t **self_p)
{
    bus_t *self = *self_p;
    if (!self)
        return;
    zmq_socket_monitor(zsock_resolve(self->socket), NULL, 0);
    zsock_destroy(&self->monitor);
    zsock_destroy(&self->socket);
    poller_destroy(&self->poller);
    zmsg_destroy(&self->message);
    arena_destroy(&self->bundle_arena);
    peer_destroy(&self->peer);
    free(self->role);
    free(self);
    *self_p = NULL;
}

peer_t *bus_peer(bus_t *self)
{
    return self->peer;
}

poller_t *bus_poller(bus_t *self)
{
    return self->poller;
}

bool bus_is_connected(const bus_t *self)
{
    return self->connected;
}

void bus_wait(bus_t *self)
{
    /* ZeroMQ's descriptor is edge-triggered: it does not signal input that a send or an earlier
     * batch has already noticed. */
    self->has_input = self->bundle.left || (zsock_events(self->socket) & ZMQ_POLLIN);
    read_clocks(self->peer);
    poller_wait(self->poller, self->has_input ? 0 : alarms_wait_ms(&self->peer->alarms));
}

static void on_socket_ready(void *context, int fd, uint32_t events)
{
    (void)fd, (void)events;
    ((bus_t *)context)->has_input = true;
}

/* ZeroMQ does not reconnect after an authentication or protocol failure, so both are final. */
static void on_handshake_failed(bus_t *self, uint16_t event, uint32_t status)
{
    err_t *denial = &self->peer->denial;
    if (event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH && status == ZAP_DENIED)
        err_set(denial, "the host does not allow this key; see `troupe remote ls` there");
    else if (event != ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL ||
             (!self->proven && ++self->hang_up_count == HANG_UP_COUNT_MAX))
        err_set(denial, "what answers there is no troupe host with this host key; check the "
                        "address and the key against `troupe remote ls` on the host");
}

static void on_monitor_ready(void *context, int fd, uint32_t events)
{
    (void)fd, (void)events;
    bus_t *self = context;
    for (zmsg_t *frames; (frames = zmsg_recv(self->monitor)); zmsg_destroy(&frames)) {
        uint16_t event = 0;
        uint32_t value = 0;
        memcpy(&event, zframe_data(zmsg_first(frames)), sizeof event);
        memcpy(&value, zframe_data(zmsg_first(frames)) + sizeof event, sizeof value);
        self->connected = event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED;
        self->proven |= self->connected;
        self->peer->welcomed = false;
        if (!self->connected && event != ZMQ_EVENT_DISCONNECTED)
            on_handshake_failed(self, event, value);
        if (!self->connected)
            continue;
        /* The hello is sent at once, since it depends on no commit. The handshake event can come a
         * moment before the socket accepts messages, hence the send timeout. */
        zmsg_t *hello = peer_hello(self->peer, self->role, getpid());
        zsock_set_sndtimeo(self->socket, RECONNECT_MAX_MS);
        zmsg_send(&hello, self->socket);
        zsock_set_sndtimeo(self->socket, 0);
        zmsg_destroy(&hello);
    }
}

static void drop_message(bus_t *self)
{
    self->bundle = (bundle_t){0};
    arena_clear(self->bundle_arena);
    zmsg_destroy(&self->message);
}

/* The frames last until the next call. */
static bool next_message(bus_t *self, frames_t *frames)
{
    while (!bundle_next(&self->bundle, frames)) {
        drop_message(self);
        self->message = zmsg_recv(self->socket);
        if (!self->message)
            return false;
        *frames = frames_of(self->message);
        if (!bundle_is(self->bundle_arena, *frames))
            break;
        self->bundle = bundle_open(self->bundle_arena, *frames);
    }
    return true;
}

/* Reads one batch. Its time is bounded too, since a small request such as a fork may be much work,
 * and the supervisor takes an endless batch for a hang. */
static void read_messages(bus_t *self)
{
    size_t size = 0;
    int64_t end_ms = clock_steady_ms() + BATCH_TIME_MAX_MS;
    frames_t frames;
    for (int count = 1; next_message(self, &frames); count++) {
        size += frames_size(frames);
        peer_receive(self->peer, frames);
        if (count == BATCH_COUNT_MAX || size >= BATCH_SIZE_MAX || clock_steady_ms() >= end_ms)
            break;
    }
    if (!self->bundle.left)
        drop_message(self);
}

void bus_dispatch(bus_t *self)
{
    arena_clear(self->peer->scratch);
    read_clocks(self->peer);
    poller_run(self->poller);
    if (self->has_input)
        read_messages(self);
    alarms_fire(&self->peer->alarms);
}

void bus_flush(bus_t *self)
{
    if (self->peer->welcomed && self->peer->may_bundle)
        bundle_outbox(&self->peer->outbox, self->peer->name, self->peer->scratch);
    /* Drop everything while disconnected, so that the hello comes first on the next connection. */
    for (zmsg_t *frames; (frames = peer_take(self->peer)); zmsg_destroy(&frames))
        if (self->connected)
            zmsg_send(&frames, self->socket);
}
