/* The shell capability: `bash`, and the tasks that it starts. Its ledger is the keepers' claims. */
#pragma once

#include "actors/runtime/actor.h"

extern const behaviour_t shell_behaviour;
