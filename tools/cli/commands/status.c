/* troupe status: who is connected to the broker, and what the actors know of each other's health.
 * It starts nothing, and a silent actor only leaves blanks. */
#include "proto/base/clock.h"
#include "proto/base/json.h"
#include "proto/base/text.h"
#include "tools/client/format.h"
#include "tools/client/host.h"
#include "tools/cmdline/cli.h"
#include "tools/cmdline/output.h"
#include "tools/cmdline/table.h"

enum {
    START_TIMEOUT_MS = 1000,
    LOOK_AGAIN_US = 10000,
    ROSTER_TIMEOUT_MS = 3000,
    CHECKUP_TIMEOUT_MS = 500
};

enum { OF_SUPERVISOR, OF_COORDINATOR, OF_REGISTRY, OF_PLUGINS, OF_HOOKS, OF_BROKER, CHECKUP_COUNT };
static const char *const reporters[CHECKUP_COUNT] = {
    NAME_SUPERVISOR, NAME_COORDINATOR, NAME_REGISTRY, NAME_PLUGINS, NAME_HOOKS, NAME_BROKER};

typedef struct {
    arena_t *arena;
    request_t request;
    bool answered;
    health_list_t rows;
} checkup_t;

typedef struct {
    member_list_t actors;
    checkup_t checkups[CHECKUP_COUNT];
    health_list_t troubles; /* one for each process or plugin that has any */
} status_t;

static bool given_json;

static const member_t *find_actor(const status_t *self, const char *name)
{
    LIST_EACH (actor, &self->actors)
        if (text_equal(actor->name, name))
            return actor;
    return NULL;
}

static void on_health(void *context, const envelope_t *in)
{
    checkup_t *checkup = context;
    checkup->answered = in->msg.type == MSG_HEALTH;
    if (checkup->answered)
        checkup->rows = *(health_list_t *)arena_adopt(
            checkup->arena, record_clone(&kind_health_list, &in->msg.health.rows), free);
}

static void on_deadline(void *context)
{
    status_t *self = context;
    for (size_t i = 0; i < CHECKUP_COUNT; i++)
        request_cancel(&self->checkups[i].request);
}

/* Asks the broker who is connected, which it says in order of name, and then the reporters. */
static int look(status_t *self, cli_t *cli)
{
    query_t roster = {
        .to = NAME_BROKER, .msg = {.type = MSG_ROSTER}, .timeout_ms = ROSTER_TIMEOUT_MS};
    msg_t reply;
    if (client_ask(cli->client, cli->arena, &roster, &reply, &cli->err) != 0)
        return -1;
    *self = (status_t){.actors = reply.welcome.actors};

    peer_t *peer = client_peer(cli->client);
    for (size_t i = 0; i < CHECKUP_COUNT; i++) {
        self->checkups[i].arena = cli->arena;
        if (find_actor(self, reporters[i]))
            peer_ask(peer, &self->checkups[i].request, reporters[i], &(msg_t){.type = MSG_CHECKUP},
                     NULL, on_health, &self->checkups[i]);
    }
    alarm_t deadline = {0};
    peer_after(peer, &deadline, CHECKUP_TIMEOUT_MS, on_deadline, self);
    int result = 0;
    for (size_t i = 0; i < CHECKUP_COUNT; i++)
        while (result == 0 && request_is_open(&self->checkups[i].request))
            result = cli_step(cli);
    alarm_cancel(&deadline);
    on_deadline(self);
    return result;
}

static void add_trouble(status_t *self, arena_t *arena, const char *name, const char *trouble)
{
    *LIST_PUSH(arena, &self->troubles) = (health_t){.name = name, .trouble = trouble};
}

static void gather_troubles(status_t *self, arena_t *arena)
{
    for (size_t i = 0; i < CHECKUP_COUNT; i++) {
        if (!self->checkups[i].answered && find_actor(self, reporters[i]))
            add_trouble(self, arena, reporters[i], "it does not answer");
        LIST_EACH (row, &self->checkups[i].rows) {
            if (row->trouble)
                add_trouble(self, arena, row->name, row->trouble);
            else if (i == OF_SUPERVISOR && !find_actor(self, row->name))
                add_trouble(self, arena, row->name, "it is not connected");
        }
    }
    if (!find_actor(self, NAME_SUPERVISOR))
        add_trouble(self, arena, NAME_SUPERVISOR, "it is not connected; `troupe up` starts one");
}

static health_t row_of(const checkup_t *checkup, const char *name)
{
    LIST_EACH (row, &checkup->rows)
        if (text_equal(row->name, name))
            return *row;
    return (health_t){0};
}

/* If the reporting actor has answered with no figure for this one, the count is zero. */
static health_t health_of(const status_t *self, const member_t *actor)
{
    const checkup_t *supervisor = &self->checkups[OF_SUPERVISOR];
    const checkup_t *coordinator = &self->checkups[OF_COORDINATOR];
    return (health_t){
        .restarts = {supervisor->answered, row_of(supervisor, actor->name).restarts.value},
        .turns = {coordinator->answered && text_equal(actor->role, NAME_EXECUTOR),
                  row_of(coordinator, actor->name).turns.value},
    };
}

/* The pid of an executor on another machine would mean nothing here. */
static maybe_t pid_of(const member_t *actor)
{
    return (maybe_t){actor->pid > 0, actor->pid};
}

static void print_json(const status_t *self, const char *endpoint)
{
    buf_t *out = out_buffer();
    json_format(out, "{'endpoint':%s,'actors':[", endpoint);
    LIST_EACH (actor, &self->actors) {
        health_t health = health_of(self, actor);
        maybe_t pid = pid_of(actor);
        json_put_comma(out);
        json_format(out, "{'name':%s,'role':%s,'pid':", actor->name, actor->role);
        record_put_json(out, &kind_maybe, &pid);
        json_format(out, ",'instance':%s,'restarts':", actor->instance);
        record_put_json(out, &kind_maybe, &health.restarts);
        json_put_key(out, "turns");
        record_put_json(out, &kind_maybe, &health.turns);
        buf_putc(out, '}');
    }
    json_format(out, "],'troubles':");
    record_put_json(out, &kind_health_list, &self->troubles);
    buf_puts(out, "}\n");
}

static bool is_troubled(const status_t *self, const char *name)
{
    LIST_EACH (row, &self->troubles)
        if (text_equal(row->name, name))
            return true;
    return false;
}

static void print_table(const status_t *self, arena_t *arena)
{
    static const column_t columns[] = {
        {.heading = "NAME"},      {.heading = "STATE"},
        {"PID", .right = true},   {"RESTARTS", .right = true, .spare = 1},
        {"TURNS", .right = true}, {0}};
    table_t table = {.arena = arena, .columns = columns};
    LIST_EACH (actor, &self->actors) {
        health_t health = health_of(self, actor);
        bool troubled = is_troubled(self, actor->name);
        TABLE_ROW(&table, actor->name, troubled ? "trouble" : "ok",
                  format_number(arena, pid_of(actor)), format_number(arena, health.restarts),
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

/* Some actor has yet to connect for the first time. */
static bool is_starting(const status_t *self, cli_t *cli)
{
    if (!find_actor(self, NAME_SUPERVISOR))
        return home_pid(cli->arena, &cli->home, NAME_SUPERVISOR);
    LIST_EACH (row, &self->checkups[OF_SUPERVISOR].rows)
        if (!row->restarts.value && !row->trouble && !find_actor(self, row->name))
            return true;
    return false;
}

static int run(cli_t *cli)
{
    if (!host_is_running(cli->arena, &cli->home))
        return err_set(&cli->err, "the host is not running; `troupe up` starts it");
    cli->client = client_open(&cli->home, CLIENT_OBSERVES, &cli->err);
    status_t self;
    if (!cli->client || look(&self, cli) != 0)
        return -1;
    for (int64_t end_ms = clock_steady_ms() + START_TIMEOUT_MS;
         is_starting(&self, cli) && clock_steady_ms() < end_ms;) {
        usleep(LOOK_AGAIN_US);
        if (look(&self, cli) != 0)
            return -1;
    }
    const member_t *broker = find_actor(&self, NAME_BROKER);
    const char *endpoint = home_public_endpoint(cli->arena, &cli->home, broker ? broker->pid : 0);
    gather_troubles(&self, cli->arena);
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
