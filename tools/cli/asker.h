/* Puts a session's open requests to the person at the terminal, one at a time. It never blocks, so
 * a request that another client answers first is withdrawn. */
#pragma once

#include "tools/client/client.h"

/* Start from a zeroed one, with the first three set. */
typedef struct {
    client_t *client;
    /* There is no terminal, or its input has ended. The requests stay open. */
    void (*on_no_answer)(void *context, const session_t *state);
    void *context;

    session_t *state;   /* NULL unless a request is being put */
    const call_t *call; /* the one of that state */
    event_t *opened;    /* the request in full, once it has been fetched */
    request_t request;  /* that fetch, or the answer */
    bool reading;
} asker_t;

/* With each state at the log's head. */
void asker_update(asker_t *self, const session_t *state);

/* With each event before it is shown, so that a question is withdrawn ahead of what follows it. */
void asker_hear(asker_t *self, const event_t *event);

void asker_stop(asker_t *self);
