/* troupe mcp: finds the action, and checks its words. */
#include "proto/base/text.h"
#include "proto/base/typo.h"
#include "tools/cli/mcp/actions.h"

static const struct {
    const char *name;
    bool takes_server;
    int (*run)(cli_t *cli);
} actions[] = {
    {"ls", false, mcp_list},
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
        if (mcp_as_json && actions[i].run != mcp_list)
            return cli_usage(cli, "--json goes only with `ls`");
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
               "  ls             Show each server's state, tools and prompts\n"
               "  login SERVER   Log in with $BROWSER, or by pasting where a browser ends up\n"
               "  logout SERVER  Forget the login",
    .example = "troupe mcp login linear",
    .options =
        (const option_t[]){
            {"json", 0, NULL, option_flag, &mcp_as_json, "With ls, print a JSON array"},
            {0},
        },
    .run = run,
};
