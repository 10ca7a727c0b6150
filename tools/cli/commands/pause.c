/* troupe pause and troupe unpause. */
#include "store/home/pending_stop.h"
#include "tools/cmdline/cli.h"

static maybe_t given_ms;

static int run_pause(cli_t *cli)
{
    if (given_ms.known && !given_ms.value)
        return cli_usage(cli, "--for must be more than 0");
    pending_stop_save(cli->arena, &cli->home,
                      (pending_stop_t){cli->operands.count ? *cli->operands.items : NULL,
                                       .pause = true, .for_ms = given_ms.value});
    const session_t *session = cli_session(cli);
    return session ? cli_ask(cli, (msg_t){MSG_PAUSE, .pause = {session->id, given_ms.value}}, NULL)
                   : -1;
}

const command_t command_pause = {
    .name = "pause",
    .operands = "[ID]",
    .operand_max = 1,
    .summary = "Let the current step finish, and then hold a session's work",
    .details = "Its prompts wait, and its subagents pause too. Background commands go on.",
    .example = "troupe pause fix --for 2h",
    .options =
        (const option_t[]){
            {"for", 0, "DUR", option_duration, &given_ms, "Go on by itself after 90, 10m, 2h..."},
            {0},
        },
    .run = run_pause,
};

static int run_unpause(cli_t *cli)
{
    const session_t *session = cli_session(cli);
    return session ? cli_ask(cli, (msg_t){MSG_UNPAUSE, .unpause = {.session = session->id}}, NULL)
                   : -1;
}

const command_t command_unpause = {
    .name = "unpause",
    .operands = "[ID]",
    .operand_max = 1,
    .summary = "Let a paused session go on",
    .example = "troupe unpause fix",
    .run = run_unpause,
};
