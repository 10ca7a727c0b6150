/* The files capability: read, write, edit, glob and grep, and the preparation of a turn. */
#pragma once

#include "actors/runtime/actor.h"

extern const behaviour_t files_behaviour;
