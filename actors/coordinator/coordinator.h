/* The coordinator decides which executor runs which turn, and when. It owns the clocks: leases,
 * retries, pauses and the deadline of a stop. All that it knows comes again from its watch and from
 * the broker, and all that it asks of the registry names an epoch, so it can be wrong but not
 * harmful.
 */
#pragma once

#include "actors/runtime/actor.h"

extern const behaviour_t coordinator_behaviour;
