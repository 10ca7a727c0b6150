/* A client's connection to the host: a peer on the bus, and the loop that drives it. */
#pragma once

#include "proto/bus/bus.h"
#include "store/home/home.h"

typedef struct client client_t;

typedef enum {
    CLIENT_OBSERVES, /* never starts the host */
    CLIENT_STARTS,   /* starts it now, and again whenever it dies but not after `down` */
} client_style_t;

client_t *client_open(const home_t *home, client_style_t style, err_t *err);
void client_close(client_t **self_p);

/* For a long-lived client: starts the host if `down` has stopped it meanwhile. */
int client_wake_host(client_t *self, err_t *err);

/* For a client that stays through `down`: all its requests wait for the next host. */
void client_outlast_down(client_t *self);

/* False from the moment that the supervisor is seen to end, until there is another. */
bool client_has_host(const client_t *self);

/* For requests with callbacks, alarms, followers and descriptors of the caller's own. */
NEVER_NULL peer_t *client_peer(client_t *self);
NEVER_NULL poller_t *client_poller(client_t *self);
NEVER_NULL const home_t *client_home(const client_t *self);

/* Sends what is waiting, sleeps until something happens, and serves it. It fails if the host speaks
 * another version or has too many clients, if its registry cannot start or its home is gone, or if
 * `down` leaves a request unanswered, other than a follower's wait for new events. */
int client_step(client_t *self, err_t *err);

/* Sends what is waiting, for a client that will step no more. */
void client_flush(client_t *self);

enum { CLIENT_TIMEOUT_MS = 30000 };

typedef struct {
    const char *to; /* NULL for the registry */
    msg_t msg;
    const secrets_t *secrets;
    int64_t timeout_ms; /* 0 for CLIENT_TIMEOUT_MS, and -1 for no limit */
} query_t;

/* `in` is the reply, or NULL after silence. `err` is NULL unless there was silence or a refusal. */
typedef void exchange_fn(void *context, const envelope_t *in, const err_t *err);

/* A query that is on its way, with its time limit. A zeroed one is idle. */
typedef struct exchange {
    client_t *client; /* NULL while it is idle */
    const char *to;
    int64_t timeout_ms;
    request_t request;
    alarm_t deadline;
    exchange_fn *on_end;
    void *context;
    TAILQ_ENTRY(exchange) link;
} exchange_t;

/* Asks without blocking. `on_end` is called once, from client_step, with the exchange idle again.
 * `query->to` must outlive the exchange. */
void client_send(client_t *self, exchange_t *exchange, const query_t *query, exchange_fn *on_end,
                 void *context);
void exchange_cancel(exchange_t *self);

/* Steps until the reply has come, and puts it in the arena. A refusal fails with its reason, and
 * is left in `reply`; silence fails with err->number ETIMEDOUT. */
int client_ask(client_t *self, arena_t *arena, const query_t *query, msg_t *reply, err_t *err);

/* Steps until every actor that the supervisor wants has answered. */
int client_await_host(client_t *self, err_t *err);
