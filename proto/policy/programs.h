/* The programs that troupe runs outside the sandbox for a session's calls. These functions block on
 * the file system. */
#pragma once

#include "proto/policy/policy.h"

/* The real folders in which a command in the sandbox may have put anything, less its /tmp and
 * caches, which are not the user's. None if the sandbox is off. */
str_list_t programs_untrusted(arena_t *arena, const policy_t *policy);

/* A program on the user's PATH that is in none of those. */
NEVER_NULL const char *programs_find(arena_t *arena, const policy_t *policy, const char *name);

/* The user's environment for it, whose PATH has none of those; NULL if there is no environment. */
const char **programs_env(arena_t *arena, const policy_t *policy);
