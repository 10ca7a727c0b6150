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

#define RUN_PROMPT run_given.draft.prompt

/* The options that `troupe try` shares. */
/* clang-format off */
#define RUN_JOB_OPTIONS \
    {"cwd", 0, "DIR", option_path, &run_given.folder, "The folder to work in"}, \
    {"base", 0, "REF", option_text, &RUN_PROMPT.setup.base, \
     "Start the worktree here, and not at HEAD"}, \
    {"setup", 0, "CMD", option_text, &RUN_PROMPT.setup.script, \
     "Run this once in the new worktree"}, \
    {"fallback", 0, "MODEL", option_texts, &RUN_PROMPT.setup.fallback, \
     "A model to move to in an outage"}, \
    {"effort", 0, "LEVEL", option_effort, &RUN_PROMPT.setup.effort, "low, medium, high or max"}, \
    {"mode", 0, "MODE", option_mode, &RUN_PROMPT.setup.mode, "plan, ask, edit or auto"}, \
    SANDBOX_OPTIONS(&RUN_PROMPT.setup.sandbox), \
    {"allow", 0, "RULE", option_rules, &RUN_PROMPT.setup.allow, \
     "Allow unasked, as in 'bash(make *)'"}, \
    {"deny", 0, "RULE", option_rules, &RUN_PROMPT.setup.deny, \
     "Always deny, as in 'read(*.env)'"}, \
    {"max-cost", 0, "USD", option_dollars, &RUN_PROMPT.setup.budget.cost, \
     "All that the session may spend"}, \
    {"max-time", 0, "DUR", option_duration, &RUN_PROMPT.setup.budget.time_ms, \
     "How long it may work in all"}, \
    {"until", 0, "CMD", option_text, &RUN_PROMPT.check.command, \
     "Go on until this command passes"}, \
    {"max-rounds", 0, "N", option_count, &RUN_PROMPT.check.rounds_max, \
     "Give up after N checks, and not 10"}, \
    {"file", 'f', "FILE", option_paths, &run_given.files, "Attach a file or an image"}, \
    {"no-stdin", 0, NULL, option_flag, &run_given.no_stdin, "Do not attach stdin; for loops"}, \
    {"detach", 0, NULL, option_flag, &run_given.detach, \
     "Print the session's id, and return at once"}, \
    {"unattended", 0, NULL, option_flag, &RUN_PROMPT.unattended, \
     "Deny what would be asked, and go on"}, \
    {"timeout", 0, "DUR", option_duration, &run_given.timeout_ms, \
     "Stop the turn after 90, 10m, 2h..."}, \
    {"idempotency-key", 0, "KEY", option_text, &RUN_PROMPT.key, \
     "A repeat with it is the same prompt"}, \
    {"origin", 0, "NAME", option_text, &RUN_PROMPT.origin, \
     "Who wrote the prompt, if no person did"}
/* clang-format on */

/* Why the options do not go together, or NULL. */
const char *run_conflict(void);

NEVER_NULL const char *run_folder(void);

/* Attaches the files of -f to the draft. */
int run_read_files(cli_t *cli);

/* How `run` and `try` begin: starts the clock of --timeout, gives the draft its text and its
 * attachments, and reads the config. Returns 0, or else what the command is to return. */
int run_begin(cli_t *cli, config_t *config);

/* The session that -s or -c chooses. */
const session_t *run_find_session(cli_t *cli);

/* Fails if no worktree could be made, which the turn would find out only after the session had
 * taken its name. Otherwise it replaces --base with its commit, and warns of uncommitted changes. A
 * prompt that `may_repeat` an earlier one may have a branch already. */
int run_check_worktree(cli_t *cli, bool may_repeat);
