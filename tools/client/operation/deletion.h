/* Deleting a session: check that no unmerged work would be lost, stop what is running, delete, and
 * say where the worktree's ignored files have gone. */
#pragma once

#include "tools/client/operation.h"

/* Carries out the operation's `delete_session`. */
void deletion_start(client_op_t *self);
