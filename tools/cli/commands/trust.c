/* troupe trust: lets this repository's files, or the user's own of other agents, run and grant. */
#include "store/project/trust.h"
#include "tools/client/inventory.h"
#include "tools/cmdline/output.h"
#include "tools/cmdline/trusting.h"

static struct {
    bool yes;
    bool remove;
    bool user;
} given;

static int run(cli_t *cli)
{
    config_t config;
    survey_t survey;
    if (cli_config(cli, &config) != 0 ||
        inventory_take(cli->arena, &cli->home, &config, ".", &survey, &cli->err) != 0)
        return -1;
    scope_t scope = given.user ? SCOPE_USER : SCOPE_PROJECT;
    if (given.remove) {
        if (trust_revoke(&survey, scope, &cli->err) != 0)
            return -1;
        say(STYLE_PLAIN, "Nothing is trusted in %s, from the next prompt",
            given.user ? "your own files of other agents" : survey.policy.top);
        return EXIT_SUCCESS;
    }
    int code = trusting_ask(cli, &survey, scope, given.yes);
    const char *other = trust_scope_notice(&survey, given.user ? SCOPE_PROJECT : SCOPE_USER);
    if (other)
        say(STYLE_DIM, "Besides, %s", other);
    return code;
}

const command_t command_trust = {
    .name = "trust",
    .summary = "Let this repository's hooks, servers and allow rules take effect",
    .details = "It shows all that would run or be allowed, and asks. Trust is of that content,\n"
               "for the repository and its worktrees, and a change to it lapses the trust.",
    .example = "troupe trust",
    .options =
        (const option_t[]){
            {"yes", 'y', NULL, option_flag, &given.yes, "Do not ask"},
            {"rm", 0, NULL, option_flag, &given.remove, "Take the trust back"},
            {"user", 0, NULL, option_flag, &given.user,
             "Do so for your own files, as in ~/.claude"},
            {0},
        },
    .run = run,
};
