/* troupe run: turns the command line into a prompt, and sends it. */
#include "store/config/models.h"
#include "tools/cli/view/turn.h"
#include "tools/client/slash_commands.h"
#include "tools/cmdline/output.h"
#include "tools/cmdline/run_options.h"

/* Completes the draft for the session that the options choose, or for a new one. */
static int complete(cli_t *cli, const config_t *config, draft_t *draft)
{
    bool is_new = !run_given.session && !run_given.latest;
    const session_t *session = is_new ? NULL : run_find_session(cli);
    if (!is_new && !session)
        return -1;
    if (session ? draft_for_session(draft, cli->arena, config, session, &cli->err)
                : draft_for_folder(draft, cli->arena, config, run_folder(), &cli->err))
        return -1;
    return slash_commands_expand(draft, cli->arena, config, session, &cli->err);
}

static int detach(cli_t *cli, const draft_t *draft)
{
    msg_t reply;
    if (cli_send(cli, (msg_t){MSG_PROMPT, .prompt = draft->prompt}, &draft->secrets, &reply) != 0)
        return -1;
    view_detached(view_style_given(), &reply.accepted);
    return EXIT_SUCCESS;
}

static int run(cli_t *cli)
{
    draft_t *draft = &run_given.draft;
    if (run_conflict())
        return cli_usage(cli, "%s", run_conflict());
    config_t config;
    int code = run_begin(cli, &config);
    if (code != 0)
        return code;
    err_t err;
    if (models_resolve_setup(cli->arena, &config, &draft->prompt.setup, &err) != 0)
        return cli_usage(cli, "%s", err.text);
    bool may_repeat = draft->prompt.key;
    if (complete(cli, &config, draft) != 0 || cli_connect(cli) != 0 ||
        (draft->prompt.setup.worktree && run_check_worktree(cli, may_repeat) != 0))
        return -1;
    LIST_EACH (warning, &draft->warnings)
        say_warning(*warning);
    return run_given.detach ? detach(cli, draft) : turn_follow(cli, draft, view_style_given());
}

const command_t command_run = {
    .name = "run",
    .operands = "PROMPT...",
    .operand_max = OPERANDS_ANY,
    .summary = "Send a prompt, and follow its work",
    .details =
        "A pipe or file on stdin is attached, unless it is silent for 3 s. A word - puts it in\n"
        "the text instead. The model, fallbacks, effort, mode, sandbox, rules and limits stay\n"
        "with the session. --fallback, --allow, --deny and --file may be repeated.\n"
        "With --until, a check that fails is the next prompt, until it passes.\n"
        "Ctrl-C stops the job; closing the terminal does not.\n"
        "Exit: 0 done, 1 failed, 2 wrong usage, 3 needs an answer, 4 stopped,\n"
        "5 out of budget, 6 the check still fails, 124 timed out, 130 Ctrl-C.",
    .example = "git diff | troupe run --mode plan \"review this change\"",
    .options = run_options,
    .run = run,
};
