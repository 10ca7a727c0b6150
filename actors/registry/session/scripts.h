/* When a session's scripts run, and what follows from their ends: the set-up of its worktree, and
 * the check that ends each round of a job. `shell` runs them, and decides nothing. */
#pragma once

#include "actors/registry/session/txn.h"

/* Logs a script that has become due, or the end of one that was stopped before it could start.
 * False if there is nothing more of that to do. */
bool scripts_advance(txn_t *self);

/* Logs that this script is due, under a new id. If it is `confined` it runs in the sandbox, unless
 * that is off. */
void scripts_order(txn_t *self, script_t script, bool confined);

/* Adds a `script.ended` and what follows from it. Gives the validation error, or NULL. */
const char *scripts_conclude(txn_t *self, event_t ended);

/* Stops the running script if the session's time is spent. */
void scripts_expire(txn_t *self);
