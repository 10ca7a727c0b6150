/* The broker routes by name, says who has arrived or cannot be reached, and copies traffic to the
 * tap. It reads no local peer's body but what is sent to itself, writes nothing to disk, never
 * waits for a peer, and may drop anything. Local peers come by one ROUTER socket, and remote
 * executors by another, whose traffic remote.c checks and filters. */
#include "broker/descriptors.h"
#include "broker/remote.h"
#include "broker/tap.h"
#include "proto/base/clock.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/bus/bundle.h"
#include "store/process/process.h"

#include <assert.h>
#include <poll.h>

enum { BATCH_COUNT_MAX = 256, SWEEP_COUNT_MIN = 64, LISTEN_RETRY_MS = 1000, QUIET_MS = 5000 };

typedef struct {
    zframe_t *identity; /* NAME/INSTANCE, from our own peers */
    bool remote;        /* it came through the remote listener */
} connection_t;

/* A name, and the connection of its latest instance. */
typedef struct {
    char *name;
    connection_t connection;
    member_t *member; /* an actor's hello; NULL for a client */
    bool takes_bundles;
} route_t;

typedef struct {
    zsock_t *router;
    remote_listener_t *listener;
    int64_t listen_retry_ms;
    zsock_t *tap;
    bool tapped;
    map_t *routes;
    size_t sweep_count;     /* at this many routes, dead ones are swept */
    size_t route_count_max; /* at this many, a new client is refused */
    const char *instance;
    arena_t *scratch;
} broker_t;

typedef enum { SENT, QUEUE_FULL, FILTERED, GONE } delivery_t;

static bool send_frame(zsock_t *socket, zframe_t *frame, bool more)
{
    return zframe_send(&frame, socket, ZFRAME_REUSE | ZFRAME_DONTWAIT | (more ? ZFRAME_MORE : 0)) ==
           0;
}

static delivery_t send_frames(zsock_t *router, zframe_t *identity, zmsg_t *frames)
{
    if (!send_frame(router, identity, true))
        return errno == EAGAIN ? QUEUE_FULL : GONE;
    size_t left = zmsg_size(frames);
    for (zframe_t *frame = zmsg_first(frames); frame; frame = zmsg_next(frames))
        send_frame(router, frame, --left > 0);
    return SENT;
}

static delivery_t deliver(broker_t *self, connection_t to, zmsg_t *frames)
{
    if (!to.remote)
        return send_frames(self->router, to.identity, frames);
    if (!remote_socket(self->listener))
        return GONE;
    zmsg_t *allowed = remote_filter(self->listener, frames);
    delivery_t delivery =
        allowed ? send_frames(remote_socket(self->listener), to.identity, allowed) : FILTERED;
    zmsg_destroy(&allowed);
    return delivery;
}

static void copy_to_tap(broker_t *self, zmsg_t *frames)
{
    if (self->tapped)
        tap_publish(self->tap, frames);
}

static delivery_t send_own(broker_t *self, connection_t connection, const char *to, int64_t re,
                           const msg_t *msg)
{
    zmsg_t *frames = envelope_pack((header_t){.to = to, .from = NAME_BROKER, .re = re}, msg, NULL);
    delivery_t delivery = deliver(self, connection, frames);
    if (delivery == SENT && msg->type != MSG_PING)
        copy_to_tap(self, frames);
    zmsg_destroy(&frames);
    return delivery;
}

static void route_free(void *object)
{
    route_t *route = object;
    zframe_destroy(&route->connection.identity);
    free(route->member);
    free(route->name);
    free(route);
}

static void broadcast(broker_t *self, const route_t *about, const msg_t *msg)
{
    MAP_EACH (route_t, route, self->routes, self->scratch)
        if (route != about)
            send_own(self, route->connection, route->name, 0, msg);
}

static void forget(broker_t *self, route_t *route)
{
    map_remove(self->routes, route->name);
    if (route->member)
        broadcast(self, route, &(msg_t){MSG_LEFT, .left = {route->name}});
    route_free(route);
}

/* ZeroMQ reports a disconnected peer only by failing a send, so this pings it. */
static bool is_gone(broker_t *self, const route_t *route)
{
    return send_own(self, route->connection, route->name, 0, &(msg_t){.type = MSG_PING}) == GONE;
}

/* Forgets the actors that have gone, and with `clients_too` the clients. */
static void sweep(broker_t *self, bool clients_too)
{
    MAP_EACH (route_t, route, self->routes, self->scratch)
        if ((route->member || clients_too) && is_gone(self, route))
            forget(self, route);
    if (clients_too)
        self->sweep_count = 2 * map_count(self->routes) + SWEEP_COUNT_MIN;
}

/* The instance in a connection's identity. It is "" if the identity has none, and such a peer
 * supersedes nobody. */
static const char *instance_of(broker_t *self, connection_t connection, const char *name)
{
    bytes_t bytes = frame_bytes(connection.identity);
    const char *text = text_repaired(self->scratch, bytes.data, bytes.size);
    if (!text_starts(text, name) || text[strlen(name)] != '/')
        return "";
    text += strlen(name) + 1;
    return arena_copy(self->scratch, text, strcspn(text, "/"));
}

/* Whether a newcomer takes over a name. A later instance does, except that a remote peer never
 * displaces a local one. Anybody may take a name whose peer has gone, since the clock may have
 * stepped back. */
static bool displaces(broker_t *self, connection_t newcomer, const route_t *route)
{
    bool is_later = strcmp(instance_of(self, newcomer, route->name),
                           instance_of(self, route->connection, route->name)) > 0;
    return (is_later && (!newcomer.remote || route->connection.remote)) || is_gone(self, route);
}

/* The route of a sender, or NULL if a later instance has its name. */
static route_t *admit(broker_t *self, connection_t connection, const char *name)
{
    route_t *route = map_get(self->routes, name);
    if (route && route->connection.remote == connection.remote &&
        zframe_eq(route->connection.identity, connection.identity))
        return route;
    const msg_t superseded = {.type = MSG_SUPERSEDED};
    if (route) {
        if (!displaces(self, connection, route)) {
            send_own(self, connection, name, 0, &superseded);
            return NULL;
        }
        send_own(self, route->connection, name, 0, &superseded);
        map_remove(self->routes, name);
        route_free(route);
    }
    if (map_count(self->routes) >= self->sweep_count)
        sweep(self, true);
    assert(!map_get(self->routes, name)); /* a name has one route */
    route = mem_alloc(sizeof *route);
    connection.identity = mem_check(zframe_dup(connection.identity));
    *route = (route_t){.name = mem_strdup(name), .connection = connection};
    map_put(self->routes, name, route);
    return route;
}

static int compare_members(const void *one, const void *other)
{
    return strverscmp(((const member_t *)one)->name, ((const member_t *)other)->name);
}

static msg_t welcome(broker_t *self)
{
    member_list_t actors = {0};
    *LIST_PUSH(self->scratch, &actors) =
        (member_t){NAME_BROKER, NAME_BROKER, getpid(), self->instance, 0};
    MAP_EACH (route_t, route, self->routes, self->scratch)
        if (route->member)
            *LIST_PUSH(self->scratch, &actors) = *route->member;
    qsort(actors.items, actors.count, sizeof *actors.items, compare_members);
    return (msg_t){MSG_WELCOME, .welcome = {actors, .bundles = true}};
}

static void on_hello(broker_t *self, route_t *route, const hello_msg_t *hello)
{
    route->takes_bundles = hello->bundles && !route->connection.remote;
    if (!hello->role)
        return;
    member_t member = {route->name, hello->role, route->connection.remote ? 0 : hello->pid,
                       instance_of(self, route->connection, route->name), hello->capacity};
    free(route->member);
    route->member = record_clone(&kind_member, &member);
    broadcast(self, route, &(msg_t){MSG_ARRIVED, .arrived = {member}});
}

static msg_t refusal(refusal_t code, const char *reason)
{
    return (msg_t){MSG_REFUSED, .refused = {code, reason}};
}

static const char *reopen_listener(broker_t *self)
{
    remote_reopen(self->listener);
    self->listen_retry_ms = clock_steady_ms() + LISTEN_RETRY_MS;
    return remote_trouble(self->listener);
}

/* Handles a message for the broker itself, and returns the reply. It may free the route. */
static msg_t answer(broker_t *self, route_t *route, zmsg_t *frames)
{
    envelope_t in;
    err_t err;
    if (envelope_open(self->scratch, frames_of(frames), &in, &err) != 0)
        return refusal(REFUSAL_INVALID, arena_strdup(self->scratch, err.text));
    switch (in.msg.type) {
    case MSG_HELLO:
        on_hello(self, route, &in.msg.hello);
        return welcome(self);
    case MSG_ROSTER:
        sweep(self, false);
        return welcome(self);
    case MSG_PING:
        return (msg_t){MSG_PONG, .pong = {self->instance}};
    case MSG_CHECKUP: {
        health_list_t rows = {0};
        *LIST_PUSH(self->scratch, &rows) =
            (health_t){.name = NAME_BROKER, .trouble = remote_trouble(self->listener)};
        return (msg_t){MSG_HEALTH, .health = {rows}};
    }
    case MSG_REOPEN:
        return reopen_listener(self) ? refusal(REFUSAL_INVALID, remote_trouble(self->listener))
                                     : (msg_t){.type = MSG_DONE};
    default:
        return refusal(REFUSAL_INVALID, "the broker takes no message of that type");
    }
}

/* Passes a message on. Returns `unreachable` for a dropped request, or a zeroed message. */
static msg_t forward(broker_t *self, connection_t from, const header_t *header, zmsg_t *frames)
{
    route_t *to = map_get(self->routes, header->to);
    zmsg_t *marked = from.remote ? remote_mark_unoffered(self->listener, header, frames) : NULL;
    delivery_t delivery = to ? deliver(self, to->connection, marked ? marked : frames) : GONE;
    zmsg_destroy(&marked);
    if (to && delivery == GONE)
        forget(self, to);
    if (delivery == SENT || !header->id)
        return (msg_t){0};
    return (msg_t){MSG_UNREACHABLE, .unreachable = {header->to}};
}

/* Forwards a bundle whole if possible, and otherwise each of its messages separately. */
static void forward_bundle(broker_t *self, connection_t connection, const header_t *header,
                           zmsg_t *frames)
{
    const route_t *to = map_get(self->routes, header->to);
    if (to && to->takes_bundles && !self->tapped && !connection.remote &&
        deliver(self, to->connection, frames) == SENT)
        return;
    bundle_t bundle = bundle_open(self->scratch, frames_of(frames));
    for (frames_t part; bundle_next(&bundle, &part);) {
        header_t inner;
        err_t err;
        if (envelope_open_header(self->scratch, part, &inner, &err) != 0)
            continue;
        zmsg_t *one = frames_copy(part);
        copy_to_tap(self, one);
        msg_t reply = forward(self, connection, &inner, one);
        zmsg_destroy(&one);
        if (reply.type)
            send_own(self, connection, header->from, inner.id, &reply);
    }
}

/* Whether there are descriptors for this sender. An actor, known by its hello, always gets in. */
static bool has_room_for(broker_t *self, const header_t *header, zmsg_t *frames)
{
    if (map_count(self->routes) < self->route_count_max || map_get(self->routes, header->from))
        return true;
    envelope_t in;
    if (envelope_open(self->scratch, frames_of(frames), &in, &(err_t){0}) == 0 &&
        in.msg.type == MSG_HELLO && in.msg.hello.role)
        return true;
    sweep(self, true);
    return map_count(self->routes) < self->route_count_max;
}

/* The reply, if any, to a message with a sound header. */
static msg_t serve(broker_t *self, connection_t connection, const header_t *header, zmsg_t *frames)
{
    msg_t invalid = connection.remote ? remote_check(self->listener, header, frames) : (msg_t){0};
    if (invalid.type)
        return invalid;
    if (!has_room_for(self, header, frames))
        return refusal(REFUSAL_DENIED,
                       "the host has too many clients for its limit on open files; end some, or "
                       "run `troupe down` and start it with a higher `ulimit -Hn`");
    route_t *from =
        text_equal(header->from, NAME_BROKER) ? NULL : admit(self, connection, header->from);
    if (!from)
        return refusal(REFUSAL_STALE, "another peer has this name; choose another");
    if (text_equal(header->type, BUNDLE_TYPE)) {
        forward_bundle(self, connection, header, frames);
        return (msg_t){0};
    }
    copy_to_tap(self, frames);
    return text_equal(header->to, NAME_BROKER) ? answer(self, from, frames)
                                               : forward(self, connection, header, frames);
}

static void receive(broker_t *self, connection_t connection, zmsg_t *frames)
{
    header_t header;
    err_t err;
    msg_t reply;
    if (envelope_open_header(self->scratch, frames_of(frames), &header, &err) != 0) {
        bool other_version = header.v && header.v != WIRE_VERSION;
        reply = refusal(other_version ? REFUSAL_VERSION : REFUSAL_INVALID, err.text);
    } else {
        reply = serve(self, connection, &header, frames);
    }
    if (reply.type)
        send_own(self, connection, name_is_valid(header.from) ? header.from : "unknown", header.id,
                 &reply);
}

/* Returns how many messages it has read. */
static int read_router(broker_t *self, zsock_t *router)
{
    int count = 0;
    for (zmsg_t *frames; count < BATCH_COUNT_MAX && (frames = zmsg_recv(router)); count++) {
        zframe_t *identity = zmsg_pop(frames);
        receive(self, (connection_t){identity, router != self->router}, frames);
        zframe_destroy(&identity);
        zmsg_destroy(&frames);
        arena_clear(self->scratch);
    }
    return count;
}

/* XPUB reports the first subscription and the end of the last, so nothing is copied without a
 * tap. */
static void read_tap(broker_t *self)
{
    for (zframe_t *frame; (frame = zframe_recv(self->tap)); zframe_destroy(&frame))
        if (zframe_size(frame) == 1)
            self->tapped = *zframe_data(frame);
}

/* Reads a batch from each socket. Returns true if input may remain that poll would not report:
 * ZeroMQ's descriptors are edge-triggered, and a send can consume the edge. */
static bool read_sockets(broker_t *self, bool tap_is_ready)
{
    if (tap_is_ready || self->tapped)
        read_tap(self);
    /* The listener is read first, since a local peer may have it replaced. */
    zsock_t *listener = remote_socket(self->listener);
    int count = listener ? read_router(self, listener) : 0;
    count += read_router(self, self->router);
    return self->tapped || remote_socket(self->listener) ? count > 0 : count >= BATCH_COUNT_MAX;
}

/* Routes until `fd` is readable, or nothing has happened for QUIET_MS. It uses poll, since zmq_poll
 * queries each socket twice more for every message. */
static void route_until(broker_t *self, int fd)
{
    enum { READY_FD, READY_TAP, READY_ROUTER, READY_REMOTE };
    struct pollfd ready[] = {
        [READY_FD] = {fd, POLLIN, 0},
        [READY_TAP] = {zsock_fd(self->tap), POLLIN, POLLIN},
        [READY_ROUTER] = {zsock_fd(self->router), POLLIN, 0},
        [READY_REMOTE] = {-1, POLLIN, 0},
    };
    do {
        /* At boot, the listener's address may come up after the host. */
        if (remote_trouble(self->listener) && clock_steady_ms() >= self->listen_retry_ms)
            reopen_listener(self);
        arena_clear(self->scratch);
        bool has_more = read_sockets(self, ready[READY_TAP].revents);
        int wait_ms = remote_trouble(self->listener) ? LISTEN_RETRY_MS : QUIET_MS;
        ready[READY_REMOTE].fd =
            remote_socket(self->listener) ? zsock_fd(remote_socket(self->listener)) : -1;
        if (poll(ready, ARRAY_COUNT(ready), has_more ? 0 : wait_ms) == 0 && !has_more)
            return;
    } while (!ready[READY_FD].revents);
}

int main(int argc, char **argv)
{
    err_t err;
    process_t process;
    /* The lock comes first, since binding replaces whatever is at a socket's path. */
    if (process_start(&process, argc, argv, &err) != 0)
        return process_end(&process, &err);
    bus_init();
    broker_t self = {.router = bus_new_router(),
                     .tap = tap_publisher_new(),
                     .routes = map_new(),
                     .sweep_count = SWEEP_COUNT_MIN,
                     .instance = bus_new_instance(process.arena),
                     .scratch = arena_new()};
    self.listener = remote_new(&process.home, self.scratch);
    reopen_listener(&self);

    int result = 0;
    const char *endpoint = home_endpoint(process.arena, &process.home, SOCKET_BUS);
    if (zsock_bind(self.tap, "%s", home_endpoint(process.arena, &process.home, SOCKET_TAP)) != 0 ||
        zsock_bind(self.router, "%s", endpoint) != 0)
        result = err_errno(&err, "cannot listen at %s", endpoint);
    self.route_count_max = descriptors_for_peers();
    while (result == 0 && !process.terminated &&
           (result = process_check_home(&process, &err)) == 0) {
        route_until(&self, process.signals);
        process_read_signals(&process, process.signals, 0);
    }

    remote_destroy(&self.listener);
    zsock_destroy(&self.router);
    zsock_destroy(&self.tap);
    map_destroy(&self.routes, route_free);
    arena_destroy(&self.scratch);
    return process_end(&process, result == 0 ? NULL : &err);
}
