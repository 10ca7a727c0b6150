/* The registry says what is true of every session, and is the only writer of the log.
 *
 * All that it knows is in its store, so a batch that fails to commit leaves nothing to undo. In
 * memory it has only what its peers send again: their subscriptions, who is attached, and the last
 * moment of each reply. Each layer calls only those below it:
 *
 *   handlers/   check a request and answer it
 *   session/    add events to a session, with all that they entail
 *   feed/       tell followers and watchers, and purge what all of them have heard
 *   db/         read and write the rows */
#pragma once

#include "actors/runtime/actor.h"

extern const behaviour_t registry_behaviour;
