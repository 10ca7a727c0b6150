/* The keeper's side of the sandbox: it starts the system's bubblewrap, and talks to process 1
 * inside (init.h). docs/internals/sandbox.md has the whole picture. */
#pragma once

#include "actors/keeper/channel.h"
#include "actors/keeper/listeners.h"
#include "actors/keeper/network.h"
#include "store/process/claim.h"

typedef struct {
    pid_t pid;
    int channel; /* readable when bwrap_receive is due; -1 after its end */
    int errors;  /* a file in memory, which says why the sandbox could not be set up */
    int socket;  /* from MESSAGE_READY */
    peers_t peers;
    bool may_have_run; /* process 1 has been told to start the command */
} bwrap_t;

#define BWRAP_NONE                                                                                 \
    {                                                                                              \
        .channel = -1, .errors = -1, .socket = -1, .peers = { -1, -1 }                             \
    }

/* The command will write to `output`. After a failure, bwrap_explain says why. */
int bwrap_start(bwrap_t *self, int output);

/* Gives the next report of process 1, if one has come. That of a start has the pid as its `code`.
 */
bool bwrap_receive(bwrap_t *self, message_t *report);

/* Answers MESSAGE_READY: opens the listeners and has the command started, or else hangs up. */
void bwrap_run(bwrap_t *self, listeners_t *listeners);

/* Makes process 1 exit, which kills all that is inside. False if there is no channel to end. */
bool bwrap_hang_up(bwrap_t *self);

/* Gives the claim its ending, when the sandbox has gone without a report of one. */
void bwrap_explain(const bwrap_t *self, claim_t *claim);
