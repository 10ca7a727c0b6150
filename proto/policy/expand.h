/* The arguments that bash will make of a command's words, where the line and the files tell. */
#pragma once

#include "proto/policy/line.h"

typedef struct {
    str_list_t arguments; /* the program is the first */
    str_list_t matched;   /* those of them that a glob has found */
} expansion_t;

/* A glob may be given more files than bash will find, and never fewer. An expansion in quotes stays
 * a HOLE. False for any other, and for a glob that starts outside the workspace or finds too many.
 */
bool expand_words(arena_t *arena, const policy_t *policy, const part_t *command, expansion_t *self);
