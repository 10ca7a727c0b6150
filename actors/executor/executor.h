/* An executor runs the model loop of many turns at once, on one thread. It touches no workspace:
 * its next step is a function of the log, and its only effects are model requests and the events
 * that it asks the registry to append. */
#pragma once

#include "actors/runtime/actor.h"

extern const behaviour_t executor_behaviour;
