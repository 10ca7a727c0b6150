/* A connection reads its request, waits for permission, dials, and then relays. After each event
 * `advance` moves all the bytes that can be moved, and watches for whatever holds up the rest. */
#include "actors/proxy/connection.h"

#include "actors/proxy/dial.h"
#include "actors/proxy/exchange.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

enum {
    READ_SIZE = 32 * KIB,
    /* No more is read from one side while the other has this much to take. */
    BACKLOG_SIZE_MAX = 2 * HEAD_SIZE_MAX,
    /* A client that has only finished sending looks like one that has left. It may wait this long
     * for permission, which is enough for a rule to give it. */
    HALF_CLOSED_WAIT_MS = 1000,
    /* To close with bytes unread would reset the connection, and could destroy our answer. */
    LINGER_MS = 2000,
};

typedef enum { STAGE_REQUEST, STAGE_PERMIT, STAGE_DIAL, STAGE_RELAY, STAGE_ANSWERED } stage_t;

typedef struct {
    bool has_ended; /* it will send no more */
    bool is_shut;   /* it has been told that we will not */
    bool is_broken;
} side_t;

struct connection {
    proxy_t *proxy;
    exchange_t exchange; /* its arena is the connection's */
    stage_t stage;
    bool is_forwarded;
    int fd;
    dial_t *dial;
    side_t client;
    side_t server;
    waiter_t waiter;
    alarm_t patience; /* for a half-closed client's wait */
    alarm_t deadline;
};

static void advance(connection_t *self);
static void on_ready(void *context, int fd, uint32_t events);
static void on_permit(void *context, const char *refusal);

/* A failure on one side reaches the other as a reset, so that no cut stream passes for whole. */
static void destroy(void *context)
{
    connection_t *self = context;
    proxy_t *proxy = self->proxy;
    const struct linger reset = {.l_onoff = 1};
    if (self->server.is_broken && !self->client.is_shut)
        setsockopt(self->fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    if (self->stage == STAGE_RELAY && self->client.is_broken && !self->server.is_shut)
        setsockopt(dial_fd(self->dial), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    permits_cancel(proxy->permits, &self->waiter);
    alarm_cancel(&self->patience);
    alarm_cancel(&self->deadline);
    dial_close(&self->dial);
    poller_forget(proxy->poller, self->fd);
    close(self->fd);
    LIST_EACH (open, &proxy->open)
        if (*open == self) {
            LIST_DROP(&proxy->open, open);
            break;
        }
    exchange_free(&self->exchange);
    arena_destroy(&(arena_t *){self->exchange.arena});
}

/* Answers in place of the server; or, if a stream has begun, cuts it. */
static void fail(connection_t *self, const char *status, const char *text)
{
    bool has_begun = self->is_forwarded ||
                     (self->stage == STAGE_RELAY && self->exchange.down.reading != READING_HEAD);
    if (!has_begun)
        exchange_answer(&self->exchange, status, text);
    self->exchange.up.reading = READING_NOTHING;
    buf_free(&self->exchange.up.out);
    permits_cancel(self->proxy->permits, &self->waiter);
    alarm_cancel(&self->patience);
    dial_close(&self->dial);
    self->stage = STAGE_ANSWERED;
    self->server = (side_t){.has_ended = true, .is_shut = true, .is_broken = has_begun};
    alarm_set(&self->deadline, &self->proxy->alarms, LINGER_MS, destroy, self);
}

static void fail_to_reach(connection_t *self, const char *why)
{
    arena_t *arena = self->exchange.arena;
    const char *host =
        self->is_forwarded ? "" : destination_text(arena, &self->exchange.destination);
    fail(self, "502 Bad Gateway",
         arena_printf(arena, "The sandbox's proxy could not reach %s: %s.", host, why));
}

static void ask(connection_t *self)
{
    self->stage = STAGE_PERMIT;
    permits_ask(self->proxy->permits, &self->exchange.destination, &self->waiter, on_permit, self);
}

static void on_dialled(void *context, dial_outcome_t outcome, const char *text)
{
    connection_t *self = context;
    if (outcome == DIAL_PRIVATE) {
        self->exchange.destination.address = text;
        ask(self);
    } else if (outcome == DIAL_FAILED) {
        fail_to_reach(self, text);
    } else {
        self->stage = STAGE_RELAY;
        if (!self->is_forwarded)
            exchange_begin(&self->exchange, dial_proxy_fields(self->dial));
    }
    advance(self);
}

static void dial(connection_t *self)
{
    const exchange_t *exchange = &self->exchange;
    route_t route = {exchange->destination, .needs_tunnel = exchange->is_connect};
    if (!self->is_forwarded)
        route.proxy = upstream_for(&route.destination, exchange->is_connect);
    err_t err;
    self->stage = STAGE_DIAL;
    if (!self->dial)
        self->dial = dial_new(self->proxy->poller, &route, on_dialled, self);
    if (dial_resume(self->dial, &err) != 0)
        fail_to_reach(self, err.text);
}

/* This may be called from within `advance`, so it leaves the next one to the poller. */
static void on_permit(void *context, const char *refusal)
{
    connection_t *self = context;
    alarm_cancel(&self->patience);
    if (refusal)
        fail(self, "403 Refused by the sandbox", refusal);
    else
        dial(self);
    poller_watch(self->proxy->poller, self->fd, EPOLLOUT, on_ready, self);
}

static void on_gave_up(void *context)
{
    fail(context, "403 Refused by the sandbox",
         "The sandbox refused the connection, which was closed while it waited for permission.");
    advance(context);
}

static bool has_room(const flow_t *flow)
{
    return flow->unread.size + flow->out.size < BACKLOG_SIZE_MAX;
}

/* Notes what a read gave, and says whether that was bytes. */
static bool received(side_t *side, ssize_t size)
{
    side->is_broken |= size < 0 && errno != EAGAIN;
    side->has_ended = size == 0 || (size < 0 && errno != EAGAIN);
    return size > 0;
}

static void sent(side_t *side, buf_t *out, ssize_t size)
{
    side->is_broken |= size < 0 && errno != EAGAIN;
    buf_consume(out, side->is_broken ? out->size : size > 0 ? (size_t)size : 0);
}

static void read_client(connection_t *self)
{
    exchange_t *exchange = &self->exchange;
    char data[READ_SIZE];
    if (self->client.has_ended || !has_room(&exchange->up))
        return;
    ssize_t size = recv(self->fd, data, sizeof data, 0);
    if (!received(&self->client, size))
        return;
    err_t err;
    if (exchange_from_client(exchange, (bytes_t){data, (size_t)size}, &err) != 0)
        fail(self, "400 Bad Request",
             arena_printf(exchange->arena, "The sandbox's proxy cannot pass this request on: %s.",
                          err.text));
    else if (self->stage == STAGE_REQUEST && exchange->up.reading != READING_HEAD)
        ask(self);
}

static void read_server(connection_t *self)
{
    exchange_t *exchange = &self->exchange;
    char data[READ_SIZE];
    err_t err;
    while (!self->server.has_ended && has_room(&exchange->down)) {
        ssize_t size = dial_receive(self->dial, data, sizeof data);
        if (!received(&self->server, size))
            break;
        if (exchange_from_server(exchange, (bytes_t){data, (size_t)size}, &err) != 0)
            fail_to_reach(self,
                          ARENA_CONCAT(exchange->arena, "its response is faulty: ", err.text));
    }
    if (self->server.has_ended && exchange->down.reading == READING_HEAD)
        fail_to_reach(self, "it closed the connection without a response");
}

static void write_server(connection_t *self)
{
    buf_t *out = &self->exchange.up.out;
    if (out->size)
        sent(&self->server, out, dial_send(self->dial, out->data, out->size));
    if (self->client.has_ended && !self->client.is_broken && !out->size && !self->server.is_shut &&
        !self->exchange.up.unread.size) {
        shutdown(dial_fd(self->dial), SHUT_WR);
        self->server.is_shut = true;
    }
}

static void write_client(connection_t *self)
{
    buf_t *out = &self->exchange.down.out;
    if (out->size)
        sent(&self->client, out, send(self->fd, out->data, out->size, 0));
    if (self->server.has_ended && !self->server.is_broken && !out->size && !self->client.is_shut) {
        shutdown(self->fd, SHUT_WR);
        self->client.is_shut = true;
    }
}

static bool is_over(const connection_t *self)
{
    if (self->client.is_broken || (self->stage == STAGE_REQUEST && self->client.has_ended))
        return true;
    if (!self->server.has_ended || self->exchange.down.out.size)
        return false;
    return self->server.is_broken || (self->client.has_ended && !self->exchange.up.out.size);
}

/* A socket that has hung up is always ready, so one with nothing to wait for is not watched. */
static void watch(connection_t *self, int fd, uint32_t events)
{
    if (events)
        poller_watch(self->proxy->poller, fd, events, on_ready, self);
    else
        poller_forget(self->proxy->poller, fd);
}

static uint32_t events_for(const side_t *side, const flow_t *from, const flow_t *to)
{
    return (!side->has_ended && has_room(from) ? EPOLLIN : 0U) | (to->out.size ? EPOLLOUT : 0U);
}

static void note_hang_up(connection_t *self)
{
    if (self->stage == STAGE_PERMIT && !alarm_is_set(&self->patience))
        alarm_set(&self->patience, &self->proxy->alarms, HALF_CLOSED_WAIT_MS, on_gave_up, self);
}

static void advance(connection_t *self)
{
    const exchange_t *exchange = &self->exchange;
    read_client(self);
    write_client(self);
    if (self->stage == STAGE_RELAY) {
        write_server(self);
        read_server(self);
    }
    if (!exchange->down.out.size)
        write_client(self);
    if (is_over(self)) {
        destroy(self);
        return;
    }
    if (self->client.has_ended)
        note_hang_up(self);
    bool may_hang_up = self->stage == STAGE_PERMIT && !alarm_is_set(&self->patience);
    watch(self, self->fd,
          events_for(&self->client, &exchange->up, &exchange->down) |
              (may_hang_up ? EPOLLRDHUP : 0U));
    if (self->stage == STAGE_RELAY)
        watch(self, dial_fd(self->dial), events_for(&self->server, &exchange->down, &exchange->up));
}

static void on_ready(void *context, int fd, uint32_t events)
{
    (void)fd;
    if (events & EPOLLRDHUP)
        note_hang_up(context);
    advance(context);
}

static connection_t *connection_new(proxy_t *proxy, int fd)
{
    arena_t *arena = arena_new();
    connection_t *self = *LIST_PUSH(proxy->arena, &proxy->open) = arena_alloc(arena, sizeof *self);
    *self = (connection_t){.proxy = proxy, .exchange.arena = arena, .fd = fd};
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return self;
}

void connection_serve(proxy_t *proxy, int fd)
{
    advance(connection_new(proxy, fd));
}

void connection_forward(proxy_t *proxy, int fd, int port)
{
    connection_t *self = connection_new(proxy, fd);
    self->is_forwarded = true;
    self->exchange.destination = (destination_t){.port = port};
    self->exchange.up.reading = self->exchange.down.reading = READING_RAW;
    dial(self);
    advance(self);
}

void connection_wind_up(connection_t *self)
{
    if (!self->is_forwarded)
        alarm_set(&self->deadline, &self->proxy->alarms, self->stage == STAGE_RELAY ? LINGER_MS : 0,
                  destroy, self);
}
