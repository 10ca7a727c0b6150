/* troupe rm: deletes sessions, one after the other. */
#include "proto/base/text.h"
#include "store/home/pending_stop.h"
#include "tools/cmdline/cli.h"
#include "tools/cmdline/output.h"

static bool force;

static int remove_session(cli_t *cli, const char *given, msg_t *reply)
{
    const char *id = text_repaired(cli->arena, given, strlen(given));
    return cli_ask(cli, (msg_t){MSG_DELETE_SESSION, .delete_session = {id, force}}, reply);
}

/* If one deletion is refused the others go ahead. If the host is silent the command ends. */
static int run_rm(cli_t *cli)
{
    str_list_t names = {0};
    LIST_EACH (given, &cli->operands) {
        if (!**given)
            return err_set(&cli->err, CLI_EMPTY_ID);
        str_list_add(&names, *given, cli->arena);
    }
    LIST_EACH (name, &names)
        if (force)
            pending_stop_save(cli->arena, &cli->home, (pending_stop_t){*name, .tasks = true});
    int code = EXIT_SUCCESS;
    LIST_EACH (name, &names) {
        msg_t reply = {0};
        if (remove_session(cli, *name, &reply) == 0)
            continue;
        if (names.count == 1 || !reply.type)
            return -1;
        say(STYLE_PLAIN, "troupe: %s: %s", *name, cli->err.text);
        code = EXIT_FAILURE;
    }
    return code;
}

const command_t command_rm = {
    .name = "rm",
    .operands = "ID...",
    .operand_min = 1,
    .operand_max = OPERANDS_ANY,
    .summary = "Delete sessions, with their subagents, output, restore points and worktrees",
    .details = "It cannot be undone; `troupe export` keeps a copy of the conversation. A\n"
               "worktree's ignored files go to trash/ in the home, for seven days.",
    .example = "troupe rm fix",
    .options =
        (const option_t[]){
            {"force", 'f', NULL, option_flag, &force,
             "Stop its turns and tasks, and drop unmerged work and ignored files"},
            {0},
        },
    .run = run_rm,
};
