/* troupe acp: serves an editor. */
#include "tools/acp/acp.h"
#include "tools/cmdline/cli.h"
#include "tools/cmdline/sign_in.h"

static acp_options_t given;
static bool wants_login;

static int run(cli_t *cli)
{
    if (wants_login)
        return sign_in(cli);
    if (cli_connect(cli) != 0)
        return -1;
    return acp_serve(cli->client, &cli->home, &given, &cli->err);
}

const command_t command_acp = {
    .name = "acp",
    .summary = "Serve an editor over the Agent Client Protocol, on stdin and stdout",
    .details = "The editor starts it; docs/editors.md has the settings. Turns go on when it ends.",
    .example = "troupe acp --detach-on-close",
    .options =
        (const option_t[]){
            {"agent", 0, "NAME", option_text, &given.agent, "New sessions host this outside agent"},
            SANDBOX_OPTIONS(&given.sandbox),
            {"detach-on-close", 0, NULL, option_flag, &given.detach_on_close,
             "Closing a session in the editor stops nothing"},
            {"login", 0, NULL, option_flag, &wants_login,
             "Only ask for a model's key, and save it"},
            {0},
        },
    .run = run,
};
