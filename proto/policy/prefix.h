/* The first words of a command, for which `always` offers a rule such as bash(npm test *). */
#pragma once

#include "proto/policy/line.h"

/* NULL if other arguments could make the command do something else altogether, so that it gets only
 * an exact rule. It blocks on the file system. */
const char *prefix_of(arena_t *arena, const part_t *command);
