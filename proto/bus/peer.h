/* One endpoint on the bus, without the socket. It turns frames into calls, queues what is to be
 * sent until its owner flushes, and repeats each request until it is answered. It does no I/O and
 * reads no clock, so the simulation can drive it as well as proto/bus/bus.h can. */
#pragma once

#include "proto/bus/outbox.h"
#include "proto/os/alarm.h"

#include <sys/queue.h>

typedef struct peer peer_t;

/* All that `in` points to lasts until the peer's scratch arena is cleared. */
typedef void receive_fn(void *context, const envelope_t *in);

/* A request in flight, embedded in its owner. A zeroed one is closed. Cancel it before freeing
 * it. */
typedef struct request {
    peer_t *peer; /* NULL once it is closed */
    int64_t id;
    packet_t *packet;
    int64_t wait_ms;       /* before the next repeat */
    int unsaved_count;     /* of refusals as `unsaved` */
    int undecodable_count; /* of replies that could not be read */
    bool unreachable;      /* the broker could not deliver it, and its receiver is not back yet */
    bool outlasts_refusal; /* set it after asking: a refusal is then logged, and is no answer */
    bool was_refused;
    alarm_t alarm;
    receive_fn *on_reply;
    void *context;
    TAILQ_ENTRY(request) link;
} request_t;

struct peer {
    char *name;
    char *instance;   /* sorts after that of every earlier start */
    arena_t *scratch; /* for one batch of messages */
    alarms_t alarms;  /* its now_ms is the steady clock */
    int64_t wall_ms;

    /* If set, a request refused as `unsaved` is repeated for ever, and otherwise a few times. */
    bool retries_forever;
    int64_t capacity; /* for an executor's hello */
    bool welcomed;    /* the broker has answered this connection's hello */
    bool may_bundle;  /* the broker accepts bundles */
    bool superseded;
    bool has_missed; /* set when a request becomes unreachable; only the owner clears it */
    err_t denial;    /* set for good once a host has turned this peer's key away */
    err_t mismatch;  /* set while the broker speaks another version */

    /* Gets every message but a reply and a ping. May be NULL. */
    receive_fn *on_message;
    void *context;

    outbox_t outbox;
    zhashx_t *requests_by_id;
    TAILQ_HEAD(, request) requests;
    int64_t last_id;
};

/* Request ids start after `first_id`. It should be random, so that a reply meant for an earlier
 * instance of this name matches none of them. */
NEVER_NULL peer_t *peer_new(const char *name, const char *instance, int64_t first_id);
void peer_destroy(peer_t **self_p);

/* Sends once, with no reply expected. */
void peer_tell(peer_t *self, const char *to, const msg_t *msg);

/* Sends until it is answered, in place of what `request` was asking. The request is closed before
 * `on_reply`, which may be NULL, is called; a preview or an open page leaves it open. `secrets` may
 * be NULL. */
void peer_ask(peer_t *self, request_t *request, const char *to, const msg_t *msg,
              const secrets_t *secrets, receive_fn *on_reply, void *context);

/* Makes later repeats of an open request say `msg`, and restarts their back-off. Sends nothing. */
void request_amend(request_t *self, const msg_t *msg);

/* These three reply to `asked`, and do nothing if it expects no reply. */
void peer_reply(peer_t *self, const header_t *asked, const msg_t *msg, const secrets_t *secrets);
void peer_done(peer_t *self, const header_t *asked);
PRINTF_LIKE(4)
void peer_refuse(peer_t *self, const header_t *asked, refusal_t code, const char *format, ...);

/* Who made a request that is answered later. Its owner frees `from`. */
typedef struct {
    char *from;
    int64_t id;
} caller_t;

void caller_set(caller_t *self, const header_t *asked);
header_t caller_header(const caller_t *self);

void request_cancel(request_t *self);
bool request_is_open(const request_t *self);

/* Shorthand for alarm_set on this peer's clock. */
void peer_after(peer_t *self, alarm_t *alarm, int64_t delay_ms, alarm_fn *fire, void *context);

/* Handles one incoming message. The bus or the simulation calls it. */
void peer_receive(peer_t *self, frames_t frames);

/* The hello for a new connection, which the caller owns. */
NEVER_NULL zmsg_t *peer_hello(const peer_t *self, const char *role, int64_t pid);

/* Takes the outbox's next message, which the caller then owns. NULL if there is none. */
zmsg_t *peer_take(peer_t *self);
