/* The capability that hosts other vendors' agents, which speak the Agent Client Protocol. */
#pragma once

#include "actors/runtime/actor.h"

extern const behaviour_t agents_behaviour;
