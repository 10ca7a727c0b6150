/* Forking a session: the registry copies its conversation a batch at a time, and then `workspace`
 * makes the fork's worktree, if it is to have one. */
#pragma once

#include "tools/client/operation.h"

/* Carries out the operation's `fork`. */
void fork_start(client_op_t *self);
