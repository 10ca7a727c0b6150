/* Budgets are checked here, since only the registry sees the sessions above a subagent. */
#pragma once

#include "actors/registry/session/txn.h"

/* Adds an executor's `budget.checked`, and ends the turn if this session or one above it has spent
 * its budget. Gives the validation error, or NULL. */
const char *budget_check(txn_t *txn, event_t checked);
