/* Commands that only look, such as ls and git log, and the paths that they look at. */
#pragma once

#include "proto/policy/line.h"

/* Whether the command only looks, by its own words. If so, `paths` gets each absolute path that it
 * names. The folder in which it runs is not among them. It blocks on the file system. */
bool looking_paths(arena_t *arena, const policy_t *policy, const part_t *command,
                   str_list_t *paths);

/* Whether the program, with some arguments, only looks. */
bool looking_knows(const char *program);

/* Whether the program only filters its input: it neither runs it nor stores it. */
bool looking_is_filter(const char *program);
