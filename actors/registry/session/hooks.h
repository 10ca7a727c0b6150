/* The registry's part in hooks: it matches them against what has happened, and acts on their
 * verdicts. Each occasion is opened in the same commit as its cause, so no crash can skip one. */
#pragma once

#include "actors/registry/session/txn.h"

/* Opens the occasions that the events so far bring about, or completes a held turn that has none
 * left. False if there is nothing of that to do. */
bool hooks_advance(txn_t *self);

/* The model has finished. Holds the turn, if hooks may have something to say to that. */
bool hooks_hold_turn(txn_t *self);

/* Adds a `hook.ended`, and what follows from it. Gives the validation error, or NULL. */
const char *hooks_conclude(txn_t *self, event_t event);
