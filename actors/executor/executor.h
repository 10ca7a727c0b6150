/* An executor runs the model loop of many turns at once, on one thread. It touches no workspace,
 * and can only ask: what it does next is a function of the log, and all that it does is append to
 * it. */
#pragma once

#include "actors/runtime/actor.h"

extern const behaviour_t executor_behaviour;
