/* A permission rule: TOOL or TOOL(PATTERN). In both parts * matches anything; in the pattern, \*
 * is a star. A rule is stored as it was written, and the spellings of other programs are understood
 * where it is matched. */
#pragma once

#include "proto/wire/types.h"

/* In a rule it stands where a tool does, for a command that leaves the sandbox. */
#define RULE_UNSANDBOXED "unsandboxed"

/* Fails, saying how to mend it, for what is no rule or can match nothing. */
int rule_check(arena_t *arena, const char *rule, err_t *err);
int rule_check_all(arena_t *arena, const str_list_t *rules, err_t *err);

/* Those of the `wanted` rules that are not among those `had`, each once. */
str_list_t rules_lacking(arena_t *arena, const str_list_t *wanted, const str_list_t *had);

/* Whether the rule is about this tool: `edit` covers `write`, and `read` covers `grep`. */
bool rule_covers(const char *rule, const char *tool);

/* The pattern, without the spaces around it. NULL if the rule has none. */
const char *rule_pattern(arena_t *arena, const char *rule);

/* Whether it covers the tool, and its pattern, if it has one, matches all of the subject, which is
 * no path. A pattern that ends in :* also matches what is before that, alone or with more words,
 * and one that ends in a space and a star also matches what is before those. */
bool rule_matches(const char *rule, const char *tool, const char *subject);

/* Whether it might match a subject of which only the start and the end are known. */
bool rule_may_match(const char *rule, const char *tool, const char *start, const char *end);

/* The pattern of a rule for paths as patterns for fnmatch, any of which may match. With `widely`,
 * ? and [set] are wildcards too. There are none if there would be too many. */
str_list_t rule_globs(arena_t *arena, const char *pattern, bool widely);

/* The rule that `always` stores for this subject. */
NEVER_NULL char *rule_exact(arena_t *arena, const char *tool, const char *subject);

/* The rule for a command that starts with these words, or has no others. */
NEVER_NULL char *rule_prefix(arena_t *arena, const char *tool, const char *words);

/* Whether it has a pattern with no wildcard, as each that rule_exact makes has. */
bool rule_is_exact(const char *rule);

/* The cd that stands for a command's workdir, in rules and for people. */
NEVER_NULL const char *rule_cd(arena_t *arena, const char *folder);

/* Whether the program is a shell, an interpreter or a console, or starts one. */
bool rule_runs_any_code(const char *program);

/* Whether it names an interpreter and no script, as bash(python3) does, and so seems to allow any
 * script that is given as input. */
bool rule_is_for_any_script(arena_t *arena, const char *rule);

/* The notice that such a rule, which `always` had stored, is no longer in force. */
NEVER_NULL const char *rule_dropped_notice(arena_t *arena, const char *rule);
