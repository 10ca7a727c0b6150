/* troupe fork: copies a session's conversation. */
#include "tools/client/draft.h"
#include "tools/cmdline/cli.h"
#include "tools/cmdline/output.h"

static fork_msg_t given;

static int run(cli_t *cli)
{
    if (given.script && !given.worktree)
        return cli_usage(cli, "--setup is for a new worktree; give --worktree too");
    const session_t *source = cli_session(cli);
    /* A key still gives its fork when the source has been deleted. */
    if (!source && !(given.key && cli->operands.count && name_is_valid(*cli->operands.items)))
        return -1;
    given.session = source ? source->id : *cli->operands.items;
    config_t config;
    if (given.worktree && cli_config(cli, &config) != 0)
        return -1;
    if (given.worktree && source)
        draft_fork(cli->arena, &cli->home, &config, source, &given);
    msg_t reply;
    if (cli_ask(cli, (msg_t){MSG_FORK, .fork = given}, &reply) != 0)
        return -1;
    buf_printf(out_buffer(), "%s\n", reply.copied.session);
    return EXIT_SUCCESS;
}

const command_t command_fork = {
    .name = "fork",
    .operands = "[ID]",
    .operand_max = 1,
    .summary = "Copy a session's conversation to a new session, and print its id",
    .details = "The copy has every turn that has ended. Without --worktree, no file is copied.",
    .example = "troupe run -s \"$(troupe fork fix --turn 2)\" try it with a queue instead",
    .options =
        (const option_t[]){
            {"turn", 0, "N", option_turn, &given.turn, "Copy up to and including this turn"},
            {"worktree", 0, NULL, option_flag, &given.worktree,
             "Give it a worktree, with the files as that turn left them"},
            {"name", 0, "NAME", option_text, &given.name, "A name for the copy"},
            {"setup", 0, "CMD", option_text, &given.script,
             "Run this once there, and not the source's"},
            {"revision", 0, "N", option_revision, &given.revision,
             "Fail if the session has moved on from this revision"},
            {"idempotency-key", 0, "K", option_text, &given.key,
             "A repeat with this key gives the same session"},
            {0},
        },
    .run = run,
};
