/* The workspace capability: restore points, diffs, rewinds, worktrees and merges, on git. */
#pragma once

#include "actors/runtime/actor.h"

extern const behaviour_t workspace_behaviour;
