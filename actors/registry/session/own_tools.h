/* The tools that need only the log, and so run in the registry: `plan`, `ask` and `agent`. */
#pragma once

#include "actors/registry/session/txn.h"

/* Runs, denies or asks about the session's next call. False unless it is due and is one of
 * these. */
bool own_tools_run_next(txn_t *self);
