/* The registry's part in a merge that has to wait: it orders the scripts of a trial, makes a prompt
 * of a conflict, and lets the merge go on after that turn. Each is in the same commit as its cause.
 */
#pragma once

#include "actors/registry/session/txn.h"

/* Takes the merge's next step, if that is the registry's. False if there is none. */
bool merges_advance(txn_t *self);
