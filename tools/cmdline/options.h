/* A command's options: one table says how each is read, where it goes and what the help says. */
#pragma once

#include "proto/base/err.h"
#include "proto/base/list.h"

/* Checks a value and puts it in `slot`. An error says what the value must be. */
typedef int option_fn(arena_t *arena, const char *value, void *slot, err_t *err);

typedef struct {
    const char *name; /* NULL after the last */
    char letter;
    const char *value; /* its name in the help; NULL if it takes none */
    option_fn *read;
    void *slot;
    const char *help;
} option_t;

/* The readers, and the types of their slots. */
option_fn option_flag;      /* bool */
option_fn option_text;      /* const char *: repaired, and not blank */
option_fn option_path;      /* const char *: as it was given */
option_fn option_paths;     /* str_list_t */
option_fn option_rules;     /* str_list_t */
option_fn option_texts;     /* str_list_t */
option_fn option_effort;    /* effort_t */
option_fn option_mode;      /* session_mode_t */
option_fn option_on;        /* toggle_t */
option_fn option_off;       /* toggle_t */
option_fn option_seq;       /* int64_t, from 0 */
option_fn option_revision;  /* maybe_t */
option_fn option_turn;      /* int64_t, from 1 */
option_fn option_count;     /* int64_t, from 1 */
option_fn option_executors; /* int64_t */
option_fn option_capacity;  /* int64_t */
option_fn option_dollars;   /* dollars_t */
option_fn option_duration;  /* maybe_t, in milliseconds */

#define SANDBOX_OPTIONS(slot)                                                                      \
    {"no-sandbox", 0, NULL, option_off, slot, "Run this session's commands with no sandbox"},      \
    {                                                                                              \
        "sandbox", 0, NULL, option_on, slot, "Use the sandbox, whatever the config says"           \
    }

/* Fills the slots, and gives the other words, which may come before, among and after the options.
 * argv[0] is skipped. Every command has --help, at which the reading ends. */
int options_parse(arena_t *arena, const option_t *options, int argc, char **argv,
                  str_list_t *operands, bool *help, err_t *err);

typedef LIST_OF(option_t) option_list_t;

/* The options, and then --help, whose slot may be NULL. */
option_list_t options_with_help(arena_t *arena, const option_t *options, bool *help);
