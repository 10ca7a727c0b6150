/* The coordinator decides which executor runs which turn, and when. It owns the timers: leases,
 * retries, pauses and the deadline of a stop. It learns the turns from its watch and the executors
 * from the broker. Each of its requests to the registry names an epoch, so one that rests on a
 * stale view is refused. */
#pragma once

#include "actors/runtime/actor.h"

extern const behaviour_t coordinator_behaviour;
