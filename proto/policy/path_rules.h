/* The rules for paths, made ready to match. Making them blocks on the file system. */
#pragma once

#include "proto/policy/policy.h"

/* Starts the pattern of an allow rule in which one star stays within a name, as in gitignore. */
#define PATH_RULE_BY_NAME "glob:"

typedef struct {
    const char *rule;
    const char *base;   /* the path up to its first name with a wildcard */
    const char *rest;   /* for fnmatch, against what is below that; "" for the base itself */
    const char *except; /* a folder in which it matches nothing, or NULL */
    bool by_name;       /* one star matches no slash */
} path_glob_t;
typedef LIST_OF(path_glob_t) path_rules_t;

/* Those of the rules that cover the tool. `restricts` is true for deny and ask rules. */
path_rules_t path_rules_make(arena_t *arena, const policy_t *policy, const str_list_t *rules,
                             const char *tool, bool restricts);

/* The first rule that matches an absolute path, or NULL. A folder's path ends in a slash, so that a
 * rule for all that is in the folder covers a search of it. */
const char *path_rules_find(const path_rules_t *self, const char *path);
