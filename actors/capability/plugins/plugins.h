/* The actor that runs each plugin's command for each event of its types. */
#pragma once

#include "actors/runtime/actor.h"

extern const behaviour_t plugins_behaviour;
