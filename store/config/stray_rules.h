/* Guesses whether an unknown key of the config holds deny or ask rules. Such a key is an error and
 * not a warning, since the user believes that those rules are in force. */
#pragma once

#include "proto/base/json.h"

/* Whether a key for such rules, or a rule with a pattern, stands anywhere in this member, other
 * than under a comment or a key for rules that allow. */
bool stray_rules_found(arena_t *arena, const char *name, json_object *value);
