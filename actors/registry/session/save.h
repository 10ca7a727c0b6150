/* Saving a session's transaction. A subagent is a session of its own, and what the events entail
 * for a session's parent and subagents is written in the same commit, so that they never disagree.
 */
#pragma once

#include "actors/registry/session/cascade.h"

/* Adds what the events entail, writes them, and marks who is to be told after the commit. */
void txn_save(txn_t *self);

/* Logs just the pieces of the session's reply that have not been. */
void txn_save_pieces(registry_t *registry, const session_t *session);
