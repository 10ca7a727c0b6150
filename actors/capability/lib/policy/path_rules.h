/* Rules for paths, made ready to match: each pattern is anchored at the folders that it is relative
 * to, and its links are resolved. A deny or ask rule is read as widely as its author may have meant
 * it, and an allow rule as narrowly. */
#pragma once

#include "actors/capability/lib/policy/policy.h"

typedef LIST_OF(struct path_glob) path_rules_t;

/* Those of the rules that cover the tool. `restricts` is true for deny and ask rules. */
path_rules_t path_rules_make(arena_t *arena, const policy_t *policy, const str_list_t *rules,
                             const char *tool, bool restricts);

/* The first rule that matches an absolute path, or NULL. A folder's path ends in a slash, so that a
 * rule for all that is in the folder covers a search of it. */
const char *path_rules_find(const path_rules_t *self, const char *path);
