/* The capability that runs the user's hooks, whenever the fold says that some are due. */
#pragma once

#include "actors/runtime/actor.h"

extern const behaviour_t hooks_behaviour;
