/* The `paths` of a rule: patterns as in a .gitignore, with {a,b} for alternatives. */
#pragma once

#include "proto/base/list.h"

/* Whether one of the patterns, which commas separate, matches the relative path or a folder that
 * holds it. A later pattern that starts with ! takes a match back. */
bool path_globs_match(arena_t *arena, const char *patterns, const char *path);
