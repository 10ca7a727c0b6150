/* What a session has changed in the files, and whether that waits for its user. */
#pragma once

#include "proto/wire/types.h"

/* The session has a worktree of its own with work that is not merged, and is not at work. A
 * worktree whose changes have not been measured may have such work, and so counts. */
bool review_is_awaited(const session_t *self);
