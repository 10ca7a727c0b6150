/* troupe mcp ls: how each server of this folder stands, and what it offers. */
#include "proto/base/json.h"
#include "tools/cli/mcp/actions.h"
#include "tools/client/mcp/servers.h"
#include "tools/cmdline/output.h"

bool mcp_as_json;

int mcp_list(cli_t *cli)
{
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
    if (mcp_as_json) {
        record_put_json(out_buffer(), &kind_server_row_list, &rows);
        buf_putc(out_buffer(), '\n');
    } else {
        buf_puts(out_buffer(), servers_describe(cli->arena, &rows));
    }
    return EXIT_SUCCESS;
}
