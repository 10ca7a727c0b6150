/* The one call of the shell parser, alone in its file so that a simulation can link its own. */
#pragma once

#include "proto/policy/policy.h"

/* The syntax tree of a bash script. NULL if there is none to be had: for bad syntax, a script past
 * the bounds, or no shfmt on the user's PATH. */
json_object *shfmt_parse(arena_t *arena, const policy_t *policy, const char *script);
