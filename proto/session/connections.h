/* The gate for a host that a running call, its task or its strays want to reach. An answer holds
 * for every connection of that call to that host and port, for as long as any of them runs. */
#pragma once

#include "proto/session/ruling.h"

typedef struct {
    enum { ADMISSION_WAIT, ADMISSION_ASK, ADMISSION_ALLOW, ADMISSION_REFUSE } kind;
    event_t request;     /* to ask: the `request.opened` to report, with its turn */
    const char *refusal; /* to refuse: why, for the model */
} admission_t;

/* What becomes of a connection to `host`, which is HOST:PORT, given the rules' verdict on it. After
 * a wait or a request, ask again when the session has changed. */
admission_t connection_admit(arena_t *arena, const session_t *session, const char *call,
                             const char *host, const verdict_t *verdict);
