/* troupe doctor: the paths, and then each check's findings as they are made. */
#include "tools/cli/doctor/doctor.h"

#include "proto/base/json.h"
#include "proto/os/file.h"
#include "tools/cmdline/cli.h"
#include "tools/cmdline/table.h"

static const struct {
    const char *name;
    check_fn *run;
    bool needs_config;
} checks[] = {
    {"programs", check_programs, false}, {"home", check_home, false},
    {"stores", check_stores, false},     {"host", check_host, false},
    {"logout", check_logout, false},     {"config", check_config, false},
    {"sandbox", check_sandbox, true},    {"model", check_model, true},
    {"keys", check_keys, true},          {"agents", check_agents, true},
    {"mcp", check_servers, true},        {"plugins", check_plugins, true},
    {"notify", check_notifier, true},
};

static const struct {
    const char *name;
    style_t style;
} verdicts[] = {
    [VERDICT_OK] = {"ok", STYLE_GOOD},
    [VERDICT_WARN] = {"warn", STYLE_NOTE},
    [VERDICT_FAIL] = {"fail", STYLE_BAD},
};

static bool given_json;
static bool given_notify;

static void print_paths(arena_t *arena, const home_t *home)
{
    const char *const paths[][2] = {
        {"config", home->config},
        {"home", home->folder},
        {"stores", home_store(arena, home, NULL)},
        {"logs", file_parent(arena, home_log(arena, home, NAME_SUPERVISOR))},
        {"programs", home->libexec},
    };
    table_t table = {.arena = arena, .whole = true};
    buf_puts(out_buffer(), given_json ? "{\"paths\":{" : "");
    for (size_t i = 0; i < ARRAY_COUNT(paths); i++) {
        if (given_json) {
            json_put_key(out_buffer(), paths[i][0]);
            json_put_str(out_buffer(), paths[i][1]);
        } else {
            TABLE_ROW(&table, paths[i][0], paths[i][1]);
        }
    }
    table_print(&table);
    buf_puts(out_buffer(), given_json ? "},\"findings\":[" : "\n");
}

static void print_finding(table_t *table, const char *check, const exam_finding_t *finding)
{
    const char *verdict = verdicts[finding->verdict].name;
    if (given_json) {
        json_put_comma(out_buffer());
        json_format(out_buffer(), "{'check':%s,'verdict':%s,'text':%s,'fix':%s}", check, verdict,
                    finding->text, finding->fix);
        return;
    }
    TABLE_ROW(table, verdict, check, finding->text);
    table_style(table, 0, verdicts[finding->verdict].style);
    if (finding->fix) {
        TABLE_ROW(table, "", "", arena_printf(table->arena, "fix: %s", finding->fix));
        table_style(table, 2, STYLE_BOLD);
    }
    table_print(table);
}

static int run(cli_t *cli)
{
    exam_t exam = {.arena = cli->arena, .home = &cli->home, .notifies = given_notify};
    table_t table = {
        .arena = cli->arena, .whole = true, .widths = {strlen("warn"), strlen("programs")}};
    bool has_failed = false;
    print_paths(cli->arena, &cli->home);
    for (size_t i = 0; i < ARRAY_COUNT(checks); i++) {
        if (!given_json && out_flush(&cli->err) != 0)
            return -1;
        exam.findings.count = 0;
        if (exam.has_config || !checks[i].needs_config)
            checks[i].run(&exam);
        LIST_EACH (finding, &exam.findings) {
            print_finding(&table, checks[i].name, finding);
            has_failed |= finding->verdict == VERDICT_FAIL;
        }
    }
    buf_puts(out_buffer(), given_json ? "]}\n" : "");
    if (!exam.has_config)
        say(STYLE_NOTE,
            "The sandbox, model, keys, agents and servers are checked once the config is sound.");
    return has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

const command_t command_doctor = {
    .name = "doctor",
    .summary = "Check the set-up and the stores, and print the paths",
    .details = "It exits 1 if a check fails, but not for a warning. It does not start the host.\n"
               "It starts each of the config's MCP servers and agents for a moment.",
    .example = "troupe doctor",
    .options =
        (const option_t[]){
            {"notify", 0, NULL, option_flag, &given_notify,
             "Send a notification, to try the config's"},
            {"json", 0, NULL, option_flag, &given_json, "Print a JSON object"},
            {0},
        },
    .run = run,
};
