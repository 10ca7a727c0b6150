/* Commands that run other commands: sudo, xargs, bash -c, eval, find -exec and their like. */
#pragma once

#include "proto/policy/syntax/word.h"

/* What a wrapper runs: a command, or else a script. */
typedef struct {
    size_t at; /* how many of the wrapper's words come before it */
    words_t command;
    const char *script; /* may have holes, or be nothing but one */
    bool elsewhere;     /* perhaps in another folder */
} wrapped_t;

typedef LIST_OF(wrapped_t) wrapped_list_t;

bool wrapper_knows(const char *program);

/* Empty for a command that is no wrapper. */
wrapped_list_t wrapper_open(arena_t *arena, words_t words);

/* The words after the program, less the options that one such as git takes before its subcommand.
 */
words_t wrapper_subcommand(arena_t *arena, words_t words);
