/* troupe mcp: finds the action, and checks its words. */
#include "proto/base/text.h"
#include "proto/base/typo.h"
#include "tools/cli/mcp/actions.h"

static const struct {
    const char *name;
    bool takes_server;
    int (*run)(cli_t *cli);
} actions[] = {
    {"login", true, mcp_log_in},
    {"logout", true, mcp_log_out},
};

static int run(cli_t *cli)
{
    const char *name = cli->operands.items[0];
    str_list_t names = {0};
    for (size_t i = 0; i < ARRAY_COUNT(actions); i++) {
        *LIST_PUSH(cli->arena, &names) = actions[i].name;
        if (!text_equal(actions[i].name, name))
            continue;
        if ((cli->operands.count > 1) != actions[i].takes_server)
            return cli_usage(cli, "`%s` takes %s", name,
                             actions[i].takes_server ? "the name of a server" : "nothing more");
        return actions[i].run(cli);
    }
    return cli_usage(cli, "\"%s\" is none of %s%s", name, str_list_join(&names, ", ", cli->arena),
                     typo_hint(cli->arena, name, &names));
}

const command_t command_mcp = {
    .name = "mcp",
    .operands = "ACTION [SERVER]",
    .operand_min = 1,
    .operand_max = 2,
    .summary = "See MCP servers, and log in to them",
    .details = "\n"
               "  login SERVER   Log in with $BROWSER, or by pasting where a browser ends up\n"
               "  logout SERVER  Forget the login",
    .example = "troupe mcp login linear",
    .run = run,
};
