/* troupe rename. */
#include "proto/base/text.h"
#include "tools/cmdline/cli.h"

static int run(cli_t *cli)
{
    const session_t *session = cli_session(cli);
    if (!session)
        return -1;
    const char *given = cli->operands.items[1];
    const char *name = text_repaired(cli->arena, given, strlen(given));
    return cli_ask(cli, (msg_t){MSG_RENAME, .rename = {session->id, name}}, NULL);
}

const command_t command_rename = {
    .name = "rename",
    .operands = "ID NAME",
    .operand_min = 2,
    .operand_max = 2,
    .summary = "Give a session a new name",
    .details = "Its old name is free at once. A worktree keeps its branch.",
    .example = "troupe rename 3f2a parser",
    .run = run,
};
