/* troupe remote: whether and where the host listens for executors of other machines, and for whose
 * keys. Each change is a file in the home, which a running broker is then asked to read again. */
#include "proto/base/json.h"
#include "proto/base/text.h"
#include "store/home/remote_keys.h"
#include "tools/client/host.h"
#include "tools/cmdline/cli.h"
#include "tools/cmdline/output.h"
#include "tools/cmdline/table.h"

static bool given_json;

static int reopen(cli_t *cli)
{
    query_t query = {.to = NAME_BROKER, .msg.type = MSG_REOPEN};
    if (cli_connect(cli) != 0)
        return -1;
    return client_ask(cli->client, cli->arena, &query, &(msg_t){0}, &cli->err);
}

static int reopen_if_running(cli_t *cli)
{
    if (host_is_running(cli->arena, &cli->home) && reopen(cli) != 0)
        return err_wrap(&cli->err, "the change is saved, but");
    return EXIT_SUCCESS;
}

static int run_listen(cli_t *cli, const str_t *words)
{
    if (bus_check_tcp(words[0], &cli->err) != 0)
        return cli_usage(cli, "%s", cli->err.text);
    const char *before = NULL; /* an address that cannot be read is simply replaced */
    keys_read_endpoint(cli->arena, &cli->home, &before, &(err_t){0});
    key_pair_t own;
    if (keys_own(cli->arena, &cli->home, &own, &cli->err) != 0 || cli_connect(cli) != 0 ||
        keys_set_endpoint(cli->arena, &cli->home, words[0], &cli->err) != 0)
        return -1;
    if (reopen(cli) != 0) {
        err_t failure = cli->err;
        if (keys_set_endpoint(cli->arena, &cli->home, before, &cli->err) == 0)
            reopen(cli);
        return err_set(&cli->err, "%s; give a free port, at an IP address of this machine",
                       failure.text);
    }
    say(STYLE_DIM, "Listening at %s until `troupe remote off`. The --host-key is:", words[0]);
    buf_printf(out_buffer(), "%s\n", key_text(cli->arena, &own.public));
    return EXIT_SUCCESS;
}

static int run_off(cli_t *cli, const str_t *words)
{
    (void)words;
    if (keys_set_endpoint(cli->arena, &cli->home, NULL, &cli->err) != 0)
        return -1;
    return reopen_if_running(cli);
}

static int run_key(cli_t *cli, const str_t *words)
{
    key_file_t file;
    if (key_check_name(words[0], &cli->err) != 0)
        return cli_usage(cli, "%s", cli->err.text);
    if (key_file_make(cli->arena, words[1], words[0], &file, &cli->err) != 0)
        return -1;
    say(STYLE_DIM, "The secret is in %s. On the host, run `troupe remote allow %s` with:", words[1],
        file.name);
    buf_printf(out_buffer(), "%s\n", key_text(cli->arena, &file.pair.public));
    return EXIT_SUCCESS;
}

static int run_allow(cli_t *cli, const str_t *words)
{
    curve_key_t key;
    if (key_check_name(words[0], &cli->err) != 0 || key_parse(words[1], &key, &cli->err) != 0)
        return cli_usage(cli, "%s", cli->err.text);
    allowed_list_t all = keys_allowed(cli->arena, &cli->home);
    LIST_EACH (other, &all) {
        bool same_name = text_equal(other->name, words[0]);
        if (same_name != text_equal(other->key, key_text(cli->arena, &key)))
            return err_set(&cli->err, "%s key is allowed as %s; first `troupe remote revoke %s`",
                           same_name ? "another" : "that", other->name, other->name);
    }
    if (keys_allow(cli->arena, &cli->home, words[0], &key, &cli->err) != 0)
        return -1;
    return reopen_if_running(cli);
}

static int run_revoke(cli_t *cli, const str_t *words)
{
    allowed_list_t all = keys_allowed(cli->arena, &cli->home);
    bool found = false;
    LIST_EACH (allowed, &all) {
        if (!text_equal(allowed->name, words[0]))
            continue;
        if (keys_revoke(cli->arena, &cli->home, allowed, &cli->err) != 0)
            return -1;
        found = true;
    }
    if (!found)
        return err_set(&cli->err, "no key is allowed as \"%s\"; see `troupe remote ls`", words[0]);
    return reopen_if_running(cli);
}

static int run_ls(cli_t *cli, const str_t *words)
{
    (void)words;
    const char *endpoint = NULL;
    if (keys_read_endpoint(cli->arena, &cli->home, &endpoint, &cli->err) != 0)
        return -1;
    allowed_list_t all = keys_allowed(cli->arena, &cli->home);
    key_pair_t own;
    if (endpoint && keys_own(cli->arena, &cli->home, &own, &cli->err) != 0)
        return -1;
    const char *host_key = endpoint ? key_text(cli->arena, &own.public) : NULL;
    if (given_json) {
        buf_t *out = out_buffer();
        json_format(out, "{'endpoint':%s,'host_key':%s,'allowed':[", endpoint, host_key);
        LIST_EACH (allowed, &all) {
            json_put_comma(out);
            json_format(out, "{'name':%s,'key':%s}", allowed->name, allowed->key);
        }
        buf_puts(out, "]}\n");
        return EXIT_SUCCESS;
    }
    table_t table = {.arena = cli->arena, .whole = true};
    TABLE_ROW(&table, "listens", endpoint ? endpoint : "nowhere");
    if (host_key)
        TABLE_ROW(&table, "host key", host_key);
    LIST_EACH (allowed, &all)
        TABLE_ROW(&table, "allows", arena_printf(cli->arena, "%s %s", allowed->name, allowed->key));
    table_print(&table);
    return EXIT_SUCCESS;
}

static const cli_action_t actions[] = {
    {"listen", 1, "tcp://ADDRESS:PORT", run_listen},
    {"off", 0, "nothing more", run_off},
    {"key", 2, "NAME FILE", run_key},
    {"allow", 2, "NAME KEY", run_allow},
    {"revoke", 1, "NAME", run_revoke},
    {"ls", 0, "nothing more", run_ls},
    {0},
};

static int run(cli_t *cli)
{
    const cli_action_t *action = cli_action(cli, actions);
    return action ? action->run(cli, cli->operands.items + 1) : EXIT_USAGE;
}

const command_t command_remote = {
    .name = "remote",
    .operands = "ACTION",
    .operand_min = 1,
    .operand_max = OPERANDS_ANY,
    .summary = "Let executors on other machines join this host",
    .details = "\n"
               "  listen tcp://ADDRESS:PORT  Listen there, and print the host's public key\n"
               "  off                        Stop listening\n"
               "  key NAME FILE              Make an executor's key, and print its public half\n"
               "  allow NAME KEY             Let that key be the executors NAME and NAME.*\n"
               "  revoke NAME                Take that back, and cut them off\n"
               "  ls                         Show the address and the keys",
    .example = "troupe remote listen tcp://10.0.0.1:7450",
    .options =
        (const option_t[]){
            {"json", 0, NULL, option_flag, &given_json, "With ls, print a JSON object"},
            {0},
        },
    .run = run,
};
