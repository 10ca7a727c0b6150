/* The text of a slash command, with placeholders for its arguments and !`…` for what a command
 * prints. It is read once, so an argument is never taken for either. All of it is pure. */
#pragma once

#include "proto/base/list.h"

/* What makes an argument more than plain words to a shell, besides a new line. */
#define TEMPLATE_SHELL_SIGNS "$`;&|<>()"

typedef struct {
    const char *body;
    str_list_t names;     /* of the arguments, in order, if it declares them */
    str_list_t variables; /* NAME=value, for each ${NAME} */
    bool last_takes_rest; /* the highest $N stands for all the words from there on */
} template_t;

typedef struct {
    const char *text;   /* filled in; or for a command, all of its !`…` as it was written */
    const char *line;   /* NULL for text; otherwise the command as it was written */
    const char *script; /* what bash runs. No argument is in it: it names variables of `env`. */
    str_list_t env;
    bool is_risky; /* the command may evaluate an argument, and that is not a plain word */
} template_part_t;

typedef LIST_OF(template_part_t) template_part_list_t;

/* Takes one argument, without its quotes, and the space after it. NULL if none is left. */
const char *template_next_word(arena_t *arena, const char **rest);

/* Arguments that no placeholder has taken are given in a last part, so that none is lost. */
template_part_list_t template_fill(arena_t *arena, const template_t *self, const char *arguments);
