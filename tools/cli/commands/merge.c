/* troupe merge: bringing a worktree session's work home. */
#include "proto/base/hash.h"
#include "tools/cli/lib/cli.h"
#include "tools/cli/lib/output.h"

enum { SHORT_ID_SIZE = 10 };

static bool no_verify;

static int run_merge(cli_t *cli)
{
    const session_t *session = cli_session(cli);
    if (!session)
        return -1;
    msg_t merge = {MSG_MERGE,
                   .merge = {hash_random_id(cli->arena, RANDOM_KEY_SIZE), session->id, no_verify}};
    msg_t reply;
    if (cli_ask_git(cli, NAME_REGISTRY, merge, &reply) != 0)
        return -1;
    const merged_msg_t *merged = &reply.merged;
    const char *branch = session->worktree.branch;
    out_text(merged->commit
                 ? arena_printf(cli->arena, "Merged %s into %s, which is now at %.*s\n", branch,
                                merged->into, SHORT_ID_SIZE, merged->commit)
                 : arena_printf(cli->arena, "%s has all of %s already\n", merged->into, branch));
    return EXIT_SUCCESS;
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
