/* troupe web: it checks its arguments, and becomes the program in tools/web. */
#include "proto/base/text.h"
#include "tools/cmdline/cli.h"
#include "tools/cmdline/web_options.h"

/* The first option given that this action does not take, or NULL. */
static const char *serving_option(const char *action)
{
    bool has_port = web_given.port >= 0 && !text_equal(action, "pair");
    return has_port                ? "port"
           : web_given.listen      ? "listen"
           : web_given.insecure    ? "insecure"
           : web_given.names.count ? "name"
           : web_given.read_only   ? "read-only"
                                   : NULL;
}

static int run(cli_t *cli)
{
    const char *action = cli->operands.count ? cli->operands.items[0] : NULL;
    if (action && !text_equal(action, "pair") && !text_equal(action, "devices"))
        return cli_usage(cli, "\"%s\" is neither pair nor devices", action);
    if (web_given.remove && !text_equal(action, "devices"))
        return cli_usage(cli, "--rm is for `troupe web devices`");
    if (action && serving_option(action))
        return cli_usage(cli, "--%s is for `troupe web` alone, not for `%s`",
                         serving_option(action), action);
    return cli_become(cli, "web");
}

const command_t command_web = {
    .name = "web",
    .operands = "[ACTION]",
    .operand_max = 1,
    .summary = "Watch, answer and review from a browser or a phone",
    .details = "It serves until it is ended, and first prints a link that pairs one browser.\n"
               "The actions are:\n"
               "  pair     Print another link to the page that is being served\n"
               "  devices  List the paired browsers, or with --rm revoke one",
    .example = "troupe web --port 8080",
    .options = web_options,
    .run = run,
};
