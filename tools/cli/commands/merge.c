/* troupe merge: bringing a worktree session's work home. */
#include "tools/cmdline/cli.h"

static bool no_verify;

static int run_merge(cli_t *cli)
{
    const session_t *session = cli_session(cli);
    return session ? cli_ask(cli, (msg_t){MSG_MERGE, .merge = {NULL, session->id, no_verify}}, NULL)
                   : -1;
}

const command_t command_merge = {
    .name = "merge",
    .operands = "[ID]",
    .operand_max = 1,
    .summary = "Commit a worktree session's changes, and merge its branch",
    .details = "It merges into the branch that the repository has checked out. A conflict, a hook\n"
               "that fails, or a change of yours that is in the way leaves everything as it was.",
    .example = "troupe merge fix && troupe rm fix",
    .options =
        (const option_t[]){
            {"no-verify", 0, NULL, option_flag, &no_verify, "Run none of git's hooks"},
            {0},
        },
    .run = run_merge,
};
