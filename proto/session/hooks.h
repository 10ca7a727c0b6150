/* Which hooks an occasion is for, by Claude Code's rules for a matcher. With none, "" or "*" a hook
 * matches all. Names with | or a comma between them match exactly. Anything else is a regular
 * expression in JavaScript's syntax, which may match any part of the subject. */
#pragma once

#include "proto/wire/types.h"

/* UserPromptSubmit and Stop have no subject, and ignore a matcher. A hook that has lapsed matches
 * as any other. So that no guard is passed by, an expression that is invalid or would take too long
 * counts as matching. */
bool hook_matches(const hook_t *self, hook_point_t point, const char *subject);

/* Says what is wrong with a matcher, which may be NULL. */
int hook_check_matcher(const char *matcher, err_t *err);
