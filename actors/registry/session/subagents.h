/* What passes between a subagent and its parent. A subagent is a session of its own, whose job
 * lasts until it has no turn and no subagent left. */
#pragma once

#include "actors/registry/session/txn.h"

/* Begins the transaction that makes the subagent which the parent's saved one has `started`. */
void subagent_begin(txn_t *child, const txn_t *saved, const agent_started_event_t *started);

/* Adds to the parent what its subagent's saved transaction entails: requests, spending, and the end
 * of the job. True if the job has ended. */
bool subagent_report(txn_t *parent, const txn_t *saved);
