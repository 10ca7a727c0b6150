/* troupe status: the host's processes, and any trouble. It starts nothing. */
#include "tools/client/host/status.h"
#include "proto/base/clock.h"
#include "proto/base/json.h"
#include "proto/base/text.h"
#include "tools/client/format.h"
#include "tools/client/host.h"
#include "tools/cmdline/cli.h"
#include "tools/cmdline/output.h"
#include "tools/cmdline/table.h"

enum { START_TIMEOUT_MS = 1000, RETRY_US = 10000 };

static bool given_json;

typedef struct {
    cli_t *cli;
    bool has_ended;
    int result;
} asking_t;

static void on_status(void *context, const err_t *err)
{
    asking_t *self = context;
    self->has_ended = true;
    if (err)
        self->result = err_set(&self->cli->err, "%s", err->text);
}

static int ask_status(host_status_t *status, cli_t *cli)
{
    asking_t self = {.cli = cli};
    host_status_start(status, cli->client, cli->arena, on_status, &self);
    while (!self.has_ended && self.result == 0)
        if (cli_step(cli) != 0)
            self.result = -1;
    host_status_stop(status);
    return self.result;
}

static void print_json(const host_status_t *self, const char *endpoint)
{
    json_format(out_buffer(), "{'endpoint':%s", endpoint);
    host_status_put_json(self, out_buffer());
    buf_puts(out_buffer(), "}\n");
}

static void print_table(const host_status_t *self, arena_t *arena)
{
    static const column_t columns[] = {
        {.heading = "NAME"},      {.heading = "STATE"},
        {"PID", .right = true},   {"RESTARTS", .right = true, .spare = 1},
        {"TURNS", .right = true}, {0}};
    table_t table = {.arena = arena, .columns = columns};
    LIST_EACH (actor, &self->actors) {
        health_t health = host_status_health(self, actor);
        bool troubled = health.trouble != NULL;
        TABLE_ROW(&table, actor->name, troubled ? "trouble" : "ok",
                  format_number(arena, host_status_pid(actor)),
                  format_number(arena, health.restarts),
                  text_equal(actor->role, NAME_EXECUTOR) ? format_number(arena, health.turns) : "");
        table_style(&table, 1, troubled ? STYLE_BAD : STYLE_GOOD);
    }
    table_print(&table);

    table = (table_t){.arena = arena, .indent = 2, .whole = true};
    if (self->troubles.count)
        table_heading(&table, "Trouble:");
    LIST_EACH (row, &self->troubles) {
        TABLE_ROW(&table, row->name, row->trouble);
        table_style(&table, 0, STYLE_BAD);
    }
    table_print(&table);
}

static int run(cli_t *cli)
{
    if (!host_is_running(cli->arena, &cli->home))
        return err_set(&cli->err, "the host is not running; `troupe up` starts it");
    cli->client = client_open(&cli->home, CLIENT_OBSERVES, &cli->err);
    host_status_t self;
    if (!cli->client || ask_status(&self, cli) != 0)
        return -1;
    for (int64_t end_ms = clock_steady_ms() + START_TIMEOUT_MS;
         host_status_is_starting(&self) && clock_steady_ms() < end_ms;) {
        usleep(RETRY_US);
        if (ask_status(&self, cli) != 0)
            return -1;
    }
    const member_t *broker = host_status_actor(&self, NAME_BROKER);
    const char *endpoint = home_public_endpoint(cli->arena, &cli->home, broker ? broker->pid : 0);
    if (given_json)
        print_json(&self, endpoint);
    else
        print_table(&self, cli->arena);
    return EXIT_SUCCESS;
}

const command_t command_status = {
    .name = "status",
    .summary = "List the host's processes, and any trouble",
    .details = "It exits 1 if the host is not running, and does not start it.",
    .example = "troupe status --json | jq -r .endpoint",
    .options =
        (const option_t[]){
            {"json", 0, NULL, option_flag, &given_json, "Print a JSON object"},
            {0},
        },
    .run = run,
};
