/* The files capability: read, write, edit, glob and grep, and the preparation of a turn. */
#pragma once

#include "actors/capability/files/changes.h"
#include "actors/capability/files/prepare.h"

typedef struct {
    actor_t *actor;
    capability_t *capability;
    changes_t *changes;
    preparer_t *preparer;
} files_t;

extern const behaviour_t files_behaviour;
