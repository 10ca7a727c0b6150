/* The operations on a session's background commands: listing them, reading one's output, and
 * killing one. */
#pragma once

#include "tools/client/operation.h"

/* Carries out the operation's `list_tasks`, `read_output` or `kill_task`. */
void tasks_start(client_op_t *self);
