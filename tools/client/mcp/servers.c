#include "tools/client/mcp/servers.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/repository.h"
#include "proto/session/session.h"
#include "store/config/mcp_servers.h"
#include "store/config/redact.h"
#include "store/config/settings.h"
#include "store/project/settings.h"
#include "store/project/trust.h"

#include <stdlib.h>
#include <string.h>

enum {
    INQUIRY_TIMEOUT_MS = 90000, /* longer than `mcp` waits for any server */
    LINE_COLUMNS_MAX = 80,
    LABEL_COLUMNS = 11,
};

static bool has_row(const server_row_list_t *rows, const char *name)
{
    LIST_EACH (row, rows)
        if (text_equal(row->name, name))
            return true;
    return false;
}

static void add_idle(servers_t *self, arena_t *arena, const char *name, const char *reason)
{
    name = text_line(arena, redact_keys(arena, &self->secrets, name), NAME_SIZE_MAX);
    if (!has_row(&self->idle, name))
        *LIST_PUSH(arena, &self->idle) =
            (server_row_t){name, SERVER_DISABLED,
                           .trouble = reason ? redact_keys(arena, &self->secrets, reason) : NULL};
}

int servers_read(arena_t *arena, const home_t *home, const session_t *session, const char *folder,
                 servers_t *servers, err_t *err)
{
    config_t config;
    if (config_read(arena, home->config, &config, err) != 0)
        return -1;
    settings_t settings = {.rules = config.permissions};
    const char *origin = session ? session_origin(session) : file_real_folder(arena, folder, err);
    if (!origin || settings_sandbox(arena, &config, &settings.sandbox, err) != 0)
        return -1;
    *servers =
        (servers_t){session ? session->cwd : origin, .secrets = settings_of_client(arena, &config)};
    secrets_t *secrets = &servers->secrets;
    secrets->servers = servers_of_config(arena, &config);
    const char *top = session ? session->root : repository_find(arena, NULL, origin);
    survey_t survey = survey_of_folder(arena, home, origin, top, &settings, &secrets->env);
    project_settings_t found = settings_find(&survey, &config);
    settings_merge(arena, &found, &settings, secrets);
    trust_redact(&survey, secrets);
    LIST_EACH (finding, &survey.findings)
        if (finding->kind == FOUND_SERVER && finding->standing != STANDING_LOADED)
            add_idle(servers, arena, finding->name, finding->reason);
    LIST_EACH (name, &config.disabled_servers)
        add_idle(servers, arena, *name, NULL);
    return 0;
}

query_t servers_query(const servers_t *self, const session_t *session)
{
    list_servers_msg_t request = {self->cwd, session ? *session : (session_t){0}};
    return (query_t){
        NAME_MCP, {MSG_LIST_SERVERS, .list_servers = request}, &self->secrets, INQUIRY_TIMEOUT_MS};
}

static int compare_names(const void *one, const void *other)
{
    return strcmp(((const server_row_t *)one)->name, ((const server_row_t *)other)->name);
}

server_row_list_t servers_rows(const servers_t *self, arena_t *arena, const servers_msg_t *reply)
{
    server_row_list_t rows = {0};
    LIST_PUSH_ALL(arena, &rows, &reply->servers);
    LIST_EACH (row, &self->idle)
        if (!has_row(&reply->servers, row->name))
            *LIST_PUSH(arena, &rows) = *row;
    if (rows.count)
        qsort(rows.items, rows.count, sizeof *rows.items, compare_names);
    return rows;
}

/* In words. */

/* Fills lines with the items, under a label. */
static void put_items(buf_t *out, const char *label, const str_list_t *items)
{
    size_t column = 0;
    LIST_EACH (item, items) {
        size_t width = text_width(*item) + strlen(", ");
        bool is_first = item == items->items;
        if (is_first || column + width > LINE_COLUMNS_MAX) {
            buf_printf(out, "%s  %-*s", is_first ? "" : ",\n", LABEL_COLUMNS - 2,
                       is_first ? label : "");
            column = LABEL_COLUMNS;
        } else {
            buf_puts(out, ", ");
        }
        buf_puts(out, *item);
        column += width;
    }
    if (items->count)
        buf_putc(out, '\n');
}

static void put_row(buf_t *out, const server_row_t *row, arena_t *arena)
{
    buf_printf(out, "%s: %s%s\n", text_line(arena, row->name, NAME_SIZE_MAX),
               row->state == SERVER_NEEDS_LOGIN ? "needs a login"
                                                : enum_name(&kind_server_state, row->state),
               row->logged_in ? ", logged in" : "");
    if (row->trouble)
        buf_printf(out, "  %s\n", row->trouble);
    str_list_t prompts = {0};
    LIST_EACH (prompt, &row->prompts)
        *LIST_PUSH(arena, &prompts) =
            ARENA_CONCAT(arena, "/", prompt->command, prompt->arguments.count ? " " : "",
                         str_list_join(&prompt->arguments, " ", arena));
    put_items(out, "tools", &row->tools);
    put_items(out, "prompts", &prompts);
    LIST_EACH (warning, &row->warnings)
        buf_printf(out, "  left out %s\n", *warning);
}

const char *servers_describe(arena_t *arena, const server_row_list_t *rows)
{
    if (!rows->count)
        return "No MCP server is set up; name one under \"mcpServers\" in the config\n";
    buf_t out = {0};
    LIST_EACH (row, rows)
        put_row(&out, row, arena);
    return text_escaped(arena, buf_finish(&out, arena));
}

/* Prompts. */

int servers_expand_prompt(arena_t *arena, const expand_prompt_msg_t *request,
                          const secrets_t *secrets, expanded_msg_t *expanded, err_t *err)
{
    home_t home;
    client_t *client =
        home_find(arena, &home, err) == 0 ? client_open(&home, CLIENT_STARTS, err) : NULL;
    if (!client)
        return -1;
    query_t query = {
        NAME_MCP, {MSG_EXPAND_PROMPT, .expand_prompt = *request}, secrets, INQUIRY_TIMEOUT_MS};
    msg_t reply;
    int result = client_ask(client, arena, &query, &reply, err);
    if (result == 0)
        *expanded = reply.expanded;
    client_close(&client);
    return result;
}
