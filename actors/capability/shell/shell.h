/* The shell capability: `bash`, and the tasks that it starts. */
#pragma once

#include "actors/runtime/actor.h"

extern const behaviour_t shell_behaviour;
