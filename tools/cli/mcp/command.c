/* troupe mcp: how each server of this folder stands and what it offers, and logins. */
#include "tools/cli/mcp/login.h"
#include "tools/client/mcp/servers.h"
#include "tools/cmdline/output.h"

static bool given_json;

static int run_ls(cli_t *cli, const str_t *words)
{
    (void)words;
    config_t config; /* for its warnings */
    servers_t servers;
    if (cli_config(cli, &config) != 0 ||
        servers_read(cli->arena, &cli->home, NULL, ".", &servers, &cli->err) != 0)
        return -1;
    msg_t reply = {0};
    query_t query = servers_query(&servers, NULL);
    if (servers.secrets.servers.count &&
        (cli_connect(cli) != 0 ||
         client_ask(cli->client, cli->arena, &query, &reply, &cli->err) != 0))
        return -1;
    server_row_list_t rows = servers_rows(&servers, cli->arena, &reply.servers);
    if (given_json)
        out_json(&kind_server_row_list, &rows);
    else
        buf_puts(out_buffer(), servers_describe(cli->arena, &rows));
    return EXIT_SUCCESS;
}

static const cli_action_t actions[] = {
    {"ls", 0, "nothing more", run_ls},
    {"login", 1, "the name of a server", mcp_log_in},
    {"logout", 1, "the name of a server", mcp_log_out},
    {0},
};

static int run(cli_t *cli)
{
    const cli_action_t *action = cli_action(cli, actions);
    if (!action)
        return EXIT_USAGE;
    if (given_json && action->run != run_ls)
        return cli_usage(cli, "--json goes only with `ls`");
    return action->run(cli, cli->operands.items + 1);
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
            {"json", 0, NULL, option_flag, &given_json, "With ls, print a JSON array"},
            {0},
        },
    .run = run,
};
