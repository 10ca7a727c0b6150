/* The state of the files capability, which each of its tools gets. */
#pragma once

#include "actors/capability/files/changes.h"
#include "actors/capability/files/prepare.h"

typedef struct {
    actor_t *actor;
    capability_t *capability;
    changes_t *changes;
    preparer_t *preparer;
} files_t;
