/* Puts a session's open requests to the person at the terminal, one at a time. It does not block
 * meanwhile, so a request that another client answers first is withdrawn. */
#pragma once

#include "tools/cli/view/rule_editor.h"
#include "tools/client/operation.h"

/* Start from a zeroed one, with the first four set. */
typedef struct {
    client_t *client;
    const char *config; /* the path */
    /* There is no terminal, or its input has ended. The requests stay open. */
    void (*on_no_answer)(void *context, const session_t *state);
    void *context;

    session_t *state;   /* NULL unless a request is being put */
    const call_t *call; /* the one of that state */
    event_t *opened;    /* the request in full, once it has been fetched */
    request_t request;  /* that fetch */
    client_op_t answer; /* the latest; it outlasts its request, since it may become a prompt */
    bool reading;
    int64_t shown_ms;
    int64_t enter_ms; /* of the latest Enter on an empty line */
    rule_editor_t editor;
} prompter_t;

/* Call it with each state at the log's head. */
void prompter_update(prompter_t *self, const session_t *state);

/* Call it before each event is shown, so that a withdrawal is printed ahead of what follows. */
void prompter_on_event(prompter_t *self, const event_t *event);

void prompter_stop(prompter_t *self);

/* After prompter_stop. Waits until the host has the last answer, which may outlast its turn. */
void prompter_close(prompter_t *self);
