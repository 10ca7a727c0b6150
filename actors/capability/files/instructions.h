/* What a repository tells agents: in each folder its AGENTS.md, or else its CLAUDE.md. */
#pragma once

#include "proto/base/arena.h"

/* Those from `root` down to `folder`, as text, each under a line with its path. NULL if none. */
const char *instructions_gather(arena_t *arena, const char *root, const char *folder);
