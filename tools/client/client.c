#include "tools/client/client.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "tools/client/host.h"

#include <assert.h>
#include <sys/pidfd.h>

enum { REVIVE_EVERY_MS = 250, REVIVE_FAILURE_COUNT_MAX = 8, CHECK_EVERY_MS = 500 };

struct client {
    arena_t *arena;
    const home_t *home;
    bus_t *bus;
    peer_t *peer;

    int supervisor; /* a pidfd, or -1 */
    bool is_down;   /* `down` has ended the last supervisor */
    bool outlasts_down;
    int revive_failures;
    alarm_t reviving;

    TAILQ_HEAD(, exchange) exchanges;
    alarm_t checking;
    request_t checkup;
    const char *awaited; /* whom client_await_host is pinging */
    err_t failure;       /* the error that the next client_step reports */
};

static int explain_silence(client_t *self, const char *name, int64_t timeout_ms, err_t *err)
{
    if (self->is_down)
        return err_set(err, HOST_BROUGHT_DOWN);
    if (!bus_is_connected(self->bus))
        name = NAME_BROKER;
    err_set(
        err,
        "the host's %s gave no answer in %g s; see `troupe status` and %s, or try `troupe down`",
        name, (double)timeout_ms / SECOND_MS, home_log(self->peer->scratch, self->home, name));
    err->number = ETIMEDOUT;
    return -1;
}

void exchange_cancel(exchange_t *self)
{
    if (!self->client)
        return;
    TAILQ_REMOVE(&self->client->exchanges, self, link);
    request_cancel(&self->request);
    alarm_cancel(&self->deadline);
    self->client = NULL;
}

static void on_silence(void *context)
{
    exchange_t *self = context;
    err_t err;
    explain_silence(self->client, self->to, self->timeout_ms, &err);
    exchange_cancel(self);
    self->on_end(self->context, NULL, &err);
}

static void on_reply(void *context, const envelope_t *in)
{
    exchange_t *self = context;
    err_t err;
    bool is_refused = in->msg.type == MSG_REFUSED;
    if (is_refused)
        err_set(&err, "%s", in->msg.refused.reason);
    exchange_cancel(self);
    self->on_end(self->context, in, is_refused ? &err : NULL);
}

/* After `down`, only the registry may still answer, while it shuts down. Other exchanges end now.
 */
static void expire_if_down(client_t *self, exchange_t *exchange)
{
    if (self->is_down && !text_equal(exchange->to, NAME_REGISTRY))
        peer_after(self->peer, &exchange->deadline, 0, on_silence, exchange);
}

void client_send(client_t *self, exchange_t *exchange, const query_t *query, exchange_fn *on_end,
                 void *context)
{
    assert(!exchange->client);
    *exchange = (exchange_t){self, query->to ? query->to : NAME_REGISTRY,
                             query->timeout_ms ? query->timeout_ms : CLIENT_TIMEOUT_MS,
                             .on_end = on_end, .context = context};
    TAILQ_INSERT_TAIL(&self->exchanges, exchange, link);
    /* The peer's clock is stale if the caller has not stepped for a while. */
    self->peer->alarms.now_ms = clock_steady_ms();
    peer_ask(self->peer, &exchange->request, exchange->to, &query->msg, query->secrets, on_reply,
             exchange);
    if (exchange->timeout_ms > 0)
        peer_after(self->peer, &exchange->deadline, exchange->timeout_ms, on_silence, exchange);
    expire_if_down(self, exchange);
}

static void revive(void *context);

static void on_supervisor_ended(void *context, int fd, uint32_t events)
{
    (void)events;
    client_t *self = context;
    poller_forget(bus_poller(self->bus), fd);
    file_close(&self->supervisor);
    revive(self);
}

static void watch_supervisor(client_t *self, pid_t pid)
{
    self->is_down = pid == 0;
    exchange_t *exchange;
    TAILQ_FOREACH (exchange, &self->exchanges, link)
        expire_if_down(self, exchange);
    self->supervisor = pid > 0 ? pidfd_open(pid, 0) : -1;
    if (self->supervisor >= 0)
        poller_watch(bus_poller(self->bus), self->supervisor, EPOLLIN, on_supervisor_ended, self);
    else
        peer_after(self->peer, &self->reviving, REVIVE_EVERY_MS, revive, self);
}

static void revive(void *context)
{
    client_t *self = context;
    err_t err;
    pid_t pid = host_start(self->peer->scratch, self->home, false, &err);
    self->revive_failures = pid < 0 ? self->revive_failures + 1 : 0;
    if (self->revive_failures > REVIVE_FAILURE_COUNT_MAX)
        self->failure = err;
    watch_supervisor(self, pid);
}

static bool is_unreachable(const client_t *self, const char *name)
{
    const request_t *request;
    TAILQ_FOREACH (request, &self->peer->requests, link)
        if (request->unreachable && (!name || text_equal(request->packet->to, name)))
            return true;
    return false;
}

static void on_health(void *context, const envelope_t *in)
{
    client_t *self = context;
    if (in->msg.type != MSG_HEALTH)
        return;
    bool is_wanted = false;
    LIST_EACH (row, &in->msg.health.rows) {
        is_wanted |= text_equal(row->name, self->awaited);
        if (row->trouble && is_unreachable(self, row->name))
            err_set(&self->failure, "the host's %s cannot start: %s", row->name, row->trouble);
    }
    if (self->awaited && !is_wanted) {
        err_set(&self->failure, "%s has been retired", self->awaited);
        self->failure.number = ESRCH;
    }
}

/* An unreachable actor is usually back in a moment. Asks the supervisor whether it cannot start. */
static void check(void *context)
{
    client_t *self = context;
    self->peer->has_missed = is_unreachable(self, NULL);
    if (self->peer->has_missed)
        peer_ask(self->peer, &self->checkup, NAME_SUPERVISOR, &(msg_t){.type = MSG_CHECKUP}, NULL,
                 on_health, self);
}

client_t *client_open(const home_t *home, client_style_t style, err_t *err)
{
    client_t *self = mem_alloc(sizeof *self);
    *self = (client_t){.arena = arena_new(), .home = home, .supervisor = -1};
    TAILQ_INIT(&self->exchanges);
    pid_t pid = style == CLIENT_STARTS ? host_start(self->arena, home, true, err) : 0;
    if (pid >= 0)
        self->bus = bus_open(home_endpoint(self->arena, home, SOCKET_BUS), NAME_CLIENT, NULL, err);
    if (!self->bus) {
        client_close(&self);
        return NULL;
    }
    self->peer = bus_peer(self->bus);
    if (style == CLIENT_STARTS)
        watch_supervisor(self, pid);
    return self;
}

void client_close(client_t **self_p)
{
    client_t *self = *self_p;
    if (!self)
        return;
    bus_close(&self->bus);
    file_close(&self->supervisor);
    arena_destroy(&self->arena);
    free(self);
    *self_p = NULL;
}

bool client_has_host(const client_t *self)
{
    return self->supervisor >= 0;
}

int client_wake_host(client_t *self, err_t *err)
{
    if (client_has_host(self))
        return 0;
    pid_t pid = host_start(self->peer->scratch, self->home, true, err);
    self->peer->alarms.now_ms = clock_steady_ms();
    if (pid < 0)
        return -1;
    alarm_cancel(&self->reviving);
    watch_supervisor(self, pid);
    return 0;
}

peer_t *client_peer(client_t *self)
{
    return self->peer;
}

poller_t *client_poller(client_t *self)
{
    return bus_poller(self->bus);
}

const home_t *client_home(const client_t *self)
{
    return self->home;
}

void client_outlast_down(client_t *self)
{
    self->outlasts_down = true;
}

/* Whether a request asks for news, which the next host will have. A follower's first request does
 * not wait, but it is `live`. */
static bool is_for_news(const msg_t *msg)
{
    return msg->type == MSG_FOLLOW && (msg->follow.wait || msg->follow.live);
}

static bool awaits_answer(const client_t *self)
{
    const request_t *request;
    TAILQ_FOREACH (request, &self->peer->requests, link) {
        envelope_t asked;
        if (request != &self->checkup &&
            envelope_open(self->peer->scratch, request->packet->frames, &asked, &(err_t){0}) == 0 &&
            !is_for_news(&asked.msg))
            return true;
    }
    return false;
}

/* Whether `down` has left a request unanswered. Until the broker ends, a reply may still come. */
static bool is_cut_off_by_down(const client_t *self)
{
    return self->is_down && !self->outlasts_down && !bus_is_connected(self->bus) &&
           awaits_answer(self);
}

int client_step(client_t *self, err_t *err)
{
    if (self->peer->has_missed && !alarm_is_set(&self->checking))
        peer_after(self->peer, &self->checking, CHECK_EVERY_MS, check, self);
    bus_flush(self->bus);
    bus_wait(self->bus);
    bus_dispatch(self->bus);
    if (*self->peer->mismatch.text)
        return err_set(err, "%s", self->peer->mismatch.text);
    if (*self->peer->denial.text)
        self->failure = self->peer->denial;
    else if (is_cut_off_by_down(self))
        err_set(&self->failure, "the host was brought down before it answered, and may or may not "
                                "have taken this request; after `troupe up`, see `troupe ls`");
    if (!*self->failure.text)
        return 0;
    *err = self->failure;
    self->failure = self->peer->denial = (err_t){0};
    return -1;
}

void client_flush(client_t *self)
{
    bus_flush(self->bus);
}

typedef struct {
    arena_t *arena;
    msg_t *reply;
    err_t *err;
    int result;
} asking_t;

static void on_asked(void *context, const envelope_t *in, const err_t *err)
{
    asking_t *asking = context;
    if (err)
        *asking->err = *err;
    asking->result = err ? -1 : 0;
    if (in)
        *asking->reply = *(msg_t *)record_copy(asking->arena, &kind_msg, &in->msg);
}

int client_ask(client_t *self, arena_t *arena, const query_t *query, msg_t *reply, err_t *err)
{
    asking_t asking = {arena, reply, err, 0};
    exchange_t exchange = {0};
    client_send(self, &exchange, query, on_asked, &asking);
    *reply = (msg_t){0};
    err_t failure;
    while (exchange.client && client_step(self, &failure) == 0)
        continue;
    if (exchange.client)
        on_asked(&asking, NULL, &failure);
    exchange_cancel(&exchange);
    return asking.result;
}

int client_await_host(client_t *self, err_t *err)
{
    arena_t *arena = arena_new();
    msg_t health;
    int result = client_ask(self, arena, &(query_t){.to = NAME_SUPERVISOR, .msg.type = MSG_CHECKUP},
                            &health, err);
    for (size_t i = 0; result == 0 && i < health.health.rows.count; i++) {
        self->awaited = health.health.rows.items[i].name;
        query_t ping = {.to = self->awaited, .msg.type = MSG_PING};
        if (client_ask(self, arena, &ping, &(msg_t){0}, err) != 0 && err->number != ESRCH)
            result = -1;
    }
    self->awaited = NULL;
    arena_destroy(&arena);
    return result;
}
