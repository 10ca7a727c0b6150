/* Which hosts the command may reach. Each is asked of `shell` once, however many connections want
 * it. An allowed one is remembered, and so needs no actor. A refused one is asked of `shell` again,
 * since a turn or a rule may have come meanwhile. */
#pragma once

#include "proto/net/destination.h"
#include "proto/os/alarm.h"
#include "proto/os/poller.h"

typedef struct permits permits_t;

/* `refusal` is NULL if the host is allowed, and otherwise a text for the client. */
typedef void permit_fn(void *context, const char *refusal);

/* One connection's wait, which is embedded in it. A zeroed one does not wait. */
typedef struct waiter {
    struct permit *permit;
    struct waiter *next;
    permit_fn *on_answer;
    void *context;
} waiter_t;

permits_t *permits_open(poller_t *poller, alarms_t *alarms, const char *folder, err_t *err);
void permits_close(permits_t **self_p);

/* Calls `on_answer` once, perhaps before it returns, unless the wait is cancelled first. */
void permits_ask(permits_t *self, const destination_t *destination, waiter_t *waiter,
                 permit_fn *on_answer, void *context);
void permits_cancel(permits_t *self, waiter_t *waiter);
