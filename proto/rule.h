/* A permission rule: TOOL or TOOL(PATTERN). In both parts * matches anything; in the pattern, \*
 * is a star. */
#pragma once

#include "proto/types.h"

/* Fails, saying how to write one, for what is no rule or names no tool. */
int rule_check(arena_t *arena, const char *rule, err_t *err);

/* For a sound rule that is spelled as for another program, and so misses what it seems to name:
 * what it has, and what to write. Otherwise NULL. */
const char *rule_doubt(const char *rule);

/* Whether the rule is about this tool: `edit` covers `write`, and `read` covers `grep`. */
bool rule_covers(const char *rule, const char *tool);

/* Whether it covers the tool, and its pattern, if it has one, matches all of the subject. */
bool rule_matches(const char *rule, const char *tool, const char *subject);

/* Whether it might match a subject of which only the start and the end are known. */
bool rule_may_match(const char *rule, const char *tool, const char *start, const char *end);

/* The rule that matches this subject alone. */
NEVER_NULL char *rule_exact(arena_t *arena, const char *tool, const char *subject);
