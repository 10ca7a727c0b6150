/* Makes a connection on a thread of its own, since a name or a server may take long to answer. The
 * name is resolved once, so the connection goes to the very addresses that were checked. */
#pragma once

#include "actors/proxy/upstream.h"
#include "proto/os/poller.h"

typedef struct dial dial_t;

typedef struct {
    destination_t destination; /* with no host, this machine's loopback, IPv4 or IPv6 */
    const char *proxy;         /* the user's, or NULL */
    bool needs_tunnel;         /* through that */
} route_t;

typedef enum {
    DIAL_CONNECTED,
    DIAL_PRIVATE, /* the name has a private address; dial_resume says that it is allowed */
    DIAL_FAILED,
} dial_outcome_t;

/* A dial_t is first an attempt, and then the connection. `text` is the address, or the failure. */
typedef void dial_fn(void *context, dial_outcome_t outcome, const char *text);

/* The route is copied. */
NEVER_NULL dial_t *dial_new(poller_t *poller, const route_t *route, dial_fn *on_end, void *context);

/* Starts or goes on. It leads to one call of `on_end`, from the poller, unless it is closed first.
 */
int dial_resume(dial_t *self, err_t *err);
void dial_close(dial_t **self_p);

/* How many threads have yet to end, those of closed dials included. */
size_t dial_thread_count(void);

/* The rest is for one that is connected. Its socket does not block. */
int dial_fd(const dial_t *self);

/* As upstream_t.fields; NULL with no proxy. */
const char *dial_proxy_fields(const dial_t *self);

/* As recv and send. TLS may hold bytes that the socket does not show, so read until EAGAIN. */
ssize_t dial_receive(dial_t *self, void *data, size_t size);
ssize_t dial_send(dial_t *self, const void *data, size_t size);
