#include "tools/cli/mcp/login.h"

#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/base/typo.h"
#include "proto/net/address.h"
#include "store/config/mcp_servers.h"
#include "store/home/vault.h"
#include "tools/cli/mcp/browser.h"
#include "tools/client/mcp/servers.h"
#include "tools/cmdline/output.h"

enum { PATIENCE_MINUTES = 10, STEP_TIMEOUT_MS = 120 * 1000 };

/* `given` is a name or a URL. */
static const server_t *server_among(const server_list_t *servers, const char *given)
{
    LIST_EACH (server, servers)
        if (text_equal(server->name, given) || text_equal(server->url, given))
            return server;
    return NULL;
}

/* Looks among the servers that editors have given to sessions, latest first. NULL if none fits. */
static const server_t *server_of_editor(cli_t *cli, const char *given)
{
    msg_t page;
    if (cli_ask(cli, (msg_t){MSG_LIST_SESSIONS, .list_sessions.unused = true}, &page) != 0)
        return NULL;
    LIST_EACH (session, &page.sessions.sessions) {
        secrets_t list = {0};
        if (session->servers &&
            vault_get(cli->arena, &cli->home, session->servers, &list, &cli->err) == 0 &&
            server_among(&list.servers, given))
            return server_among(&list.servers, given);
    }
    return NULL;
}

static void explain_absence(cli_t *cli, const servers_t *known, const char *name)
{
    LIST_EACH (row, &known->idle) {
        if (text_equal(row->name, name)) {
            err_set(&cli->err, "the MCP server \"%s\" is not in use: %s", name,
                    row->trouble ? row->trouble : "see `troupe context`");
            return;
        }
    }
    str_list_t names = servers_names(cli->arena, &known->secrets.servers);
    const char *hint = typo_hint(cli->arena, name, &names);
    err_set(&cli->err, "no MCP server is named \"%s\"%s", name,
            *hint ? hint : "; see `troupe mcp ls`, or give the server's URL");
}

/* Connects, and makes the private part of a request: this process's environment, and the one server
 * that the command line names. */
static int prepare(cli_t *cli, const char *given, secrets_t *secrets)
{
    arena_t *arena = cli->arena;
    config_t config; /* for its warnings */
    servers_t known;
    if (cli_config(cli, &config) != 0 ||
        servers_read(arena, &cli->home, NULL, ".", &known, &cli->err) != 0 || cli_connect(cli) != 0)
        return -1;
    const server_t *found = server_among(&known.secrets.servers, given);
    if (!found)
        found = server_of_editor(cli, given);
    if (!found && !config_is_url(given)) {
        explain_absence(cli, &known, given);
        return -1;
    }
    server_t server = found ? *found : (server_t){address_of(arena, given).host, .url = given};
    if (!server.url)
        return err_set(&cli->err,
                       "the MCP server \"%s\" is a command, and only one with a \"url\" has a "
                       "login; give it its keys in \"env\"",
                       given);
    *secrets = known.secrets;
    secrets->servers = (server_list_t){0};
    *LIST_PUSH(arena, &secrets->servers) = server;
    return servers_check(arena, &secrets->servers, &cli->err);
}

/* How a request to the `mcp` actor has ended. */
typedef struct {
    cli_t *cli;
    bool has_ended;
    bool has_failed;
    refusal_t refusal;
    const char *output; /* of the reply's private part */
} step_t;

static void on_reply(void *context, const envelope_t *in, const err_t *err)
{
    step_t *step = context;
    step->has_ended = true;
    step->has_failed = err != NULL;
    if (err)
        step->cli->err = *err;
    if (in && in->msg.type == MSG_REFUSED)
        step->refusal = in->msg.refused.code;
    else if (in && in->secrets.output)
        step->output = arena_strdup(step->cli->arena, in->secrets.output);
}

static step_t ask(cli_t *cli, msg_t msg, const secrets_t *secrets)
{
    step_t step = {.cli = cli};
    exchange_t exchange = {0};
    client_send(cli->client, &exchange, &(query_t){NAME_MCP, msg, secrets, STEP_TIMEOUT_MS},
                on_reply, &step);
    while (!step.has_ended && cli_step(cli) == 0)
        continue;
    exchange_cancel(&exchange);
    step.has_failed |= !step.has_ended;
    return step;
}

static void on_late(void *context)
{
    *(bool *)context = true;
}

static const char *await_return(cli_t *cli, const browser_t *browser)
{
    bool is_late = false;
    alarm_t deadline = {0};
    alarm_set(&deadline, &client_peer(cli->client)->alarms, (int64_t)PATIENCE_MINUTES * 60 * 1000,
              on_late, &is_late);
    while (!browser_return(browser) && !is_late && cli_step(cli) == 0)
        continue;
    alarm_cancel(&deadline);
    if (is_late)
        err_set(&cli->err, "the browser did not come back in %d minutes; run the command again",
                PATIENCE_MINUTES);
    return browser_return(browser);
}

static int log_in(cli_t *cli, browser_t *browser, secrets_t *secrets)
{
    const char *key = hash_random_id(cli->arena, RANDOM_KEY_SIZE);
    msg_t begin = {MSG_BEGIN_LOGIN, .begin_login = {key, browser_redirect(browser)}};
    step_t begun = ask(cli, begin, secrets);
    if (!begun.output)
        return begun.has_failed ? -1 : 0;
    browser_send(browser, begun.output);
    secrets->output = await_return(cli, browser);
    if (!secrets->output)
        return -1;
    msg_t finish = {MSG_FINISH_LOGIN, .finish_login.key = key};
    return ask(cli, finish, secrets).has_failed ? -1 : 0;
}

int mcp_log_in(cli_t *cli, const str_t *words)
{
    secrets_t secrets;
    if (prepare(cli, words[0], &secrets) != 0)
        return -1;
    const server_t *server = secrets.servers.items;
    browser_t *browser =
        browser_new(cli->arena, client_poller(cli->client), (int)server->oauth.port, &cli->err);
    if (!browser)
        return -1;
    int result = log_in(cli, browser, &secrets);
    if (result == 0)
        say(STYLE_GOOD, "Logged in to %s.", server->name);
    browser_tell(browser, result == 0 ? "troupe is logged in. You can close this page."
                                      : "troupe could not log in. The terminal says why.");
    browser_close(&browser);
    return result;
}

/* Finding no login is not a failure: the request may be a repeat of one whose reply was lost. */
int mcp_log_out(cli_t *cli, const str_t *words)
{
    secrets_t secrets;
    if (prepare(cli, words[0], &secrets) != 0)
        return -1;
    step_t step = ask(cli, (msg_t){.type = MSG_LOG_OUT}, &secrets);
    if (step.has_failed && step.refusal != REFUSAL_UNKNOWN)
        return -1;
    say(STYLE_PLAIN, "%s %s.", step.has_failed ? "There is no login to" : "Logged out of",
        secrets.servers.items->name);
    return EXIT_SUCCESS;
}
