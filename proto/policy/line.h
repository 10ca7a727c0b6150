/* A bash command line, taken apart into the things that rules are about. */
#pragma once

#include "proto/policy/policy.h"
#include "proto/policy/syntax/word.h"

typedef enum {
    PART_COMMAND,
    PART_OUTPUT, /* a redirection to a file */
    PART_INPUT,
    PART_OPAQUE, /* a script that could not be read, and so might hold any of these */
} part_kind_t;

/* What a command gets on stdin, which is otherwise empty. */
typedef enum {
    FEED_NONE,
    FEED_PIPE,
    FEED_STREAM, /* a file, or what may be one */
    FEED_TEXT,   /* a here-document or a here-string */
} feed_t;

typedef struct {
    part_kind_t kind;
    const char *source; /* as written; a command's has its assignments */
    words_t words;      /* of a command, after its assignments */
    bool assigns;
    bool unparsed;    /* it is opaque since the parser gave no tree */
    const char *path; /* of a redirection: absolute, or NULL if it is known only at run time */
    bool drifts;      /* that path is relative, in a loop or a function */

    /* How the rest of the line bears on what a command does. */
    feed_t feed;
    bool is_piped;   /* nothing has taken the place of the pipe or the text on its stdin */
    bool varies;     /* it has a variable, and the line may set one */
    bool is_literal; /* the line neither sets nor reads a variable, and has no loop or function */
    const char *folder; /* where it runs, or NULL if that is known only at run time */

    /* For what a wrapper runs: the source of the outermost wrapper, and the same with a HOLE in
     * place of this part. */
    const char *wrapper;
    const char *wrapper_alone;
} part_t;

typedef LIST_OF(part_t) part_list_t;

/* The parts of a line that starts in the policy's workdir. */
part_list_t line_parts(arena_t *arena, const policy_t *policy, const char *line);

/* False if it plainly has no redirection to a file, which can be told without parsing it. */
bool line_may_write(const char *line);
