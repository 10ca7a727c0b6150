/* troupe and troupe attach: they check their arguments, and become the program in tools/chat. */
#include "tools/cmdline/run_options.h"

static int hand_over(cli_t *cli)
{
    const char *misplaced = run_given.json       ? "json"
                            : run_given.quiet    ? "quiet"
                            : run_given.detach   ? "detach"
                            : run_given.no_stdin ? "no-stdin"
                                                 : NULL;
    if (misplaced)
        return cli_usage(cli, "--%s is for `troupe run`", misplaced);
    if (run_conflict())
        return cli_usage(cli, "%s", run_conflict());
    return cli_become(cli, "chat");
}

static int run_chat(cli_t *cli)
{
    if (cli->operands.count)
        return cli_usage(cli,
                         "\"%s\" is no option; a command goes first, as in `troupe run PROMPT`",
                         cli->operands.items[0]);
    return hand_over(cli);
}

const command_t command_chat = {
    .name = "chat",
    .operand_max = OPERANDS_ANY,
    .summary = "Work with an agent at the terminal; `troupe` alone does this",
    .details = "There /help lists the commands and keys. Leaving stops nothing.\n"
               "It has the options of `run`, but for --detach, --json, --quiet and --no-stdin.",
    .example = "troupe -c --mode edit",
    .options = run_options,
    .run = run_chat,
};

const command_t command_attach = {
    .name = "attach",
    .operands = "[ID]",
    .operand_max = 1,
    .summary = "Show a session's history, and go on with it at the terminal",
    .details = "Any number of terminals and editors may be on one session.",
    .example = "troupe attach fix",
    .run = hand_over,
};
