/* The options of `troupe run`, which the interactive session takes too. */
#pragma once

#include "tools/client/draft.h"
#include "tools/cmdline/cli.h"

typedef struct {
    draft_t draft;
    const char *session;
    bool latest;
    const char *folder;
    str_list_t files;
    bool no_stdin; /* also once a - has had it read */
    bool detach;
    bool json;
    bool quiet;
    maybe_t timeout_ms;
} run_given_t;

extern run_given_t run_given;
extern const option_t run_options[];

/* Why the options do not go together, or NULL. */
const char *run_conflict(void);

NEVER_NULL const char *run_folder(void);

/* Attaches the files of -f to the draft. */
int run_read_files(cli_t *cli);

/* The session that -s or -c chooses. */
const session_t *run_find_session(cli_t *cli);

/* Fails if no worktree could be made. The turn would find that out only after taking the name. */
int run_check_worktree(cli_t *cli);
