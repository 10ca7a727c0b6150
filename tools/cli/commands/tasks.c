/* troupe tasks: a session's background commands. */
#include "proto/session/session.h"
#include "tools/cli/lib/cli.h"
#include "tools/cli/lib/output.h"
#include "tools/cli/lib/table.h"
#include "tools/client/format.h"

static struct {
    const char *output;
    const char *kill;
    bool json;
} given;

/* All of them, or just `task`, which must exist. */
static int read_tasks(cli_t *cli, const session_t *session, const char *task, task_row_list_t *rows)
{
    list_tasks_msg_t query = {.session = session->id, .task = task};
    do {
        msg_t page;
        if (cli_ask(cli, (msg_t){MSG_LIST_TASKS, .list_tasks = query}, &page) != 0)
            return -1;
        LIST_EACH (row, &page.tasks.tasks)
            *LIST_PUSH(cli->arena, rows) = *row;
        query.after = page.tasks.next;
    } while (query.after);
    return 0;
}

static int print_tasks(arena_t *arena, const task_row_list_t *rows)
{
    if (given.json) {
        out_json(&kind_task_row_list, rows);
        return EXIT_SUCCESS;
    }
    table_t table = {.arena = arena};
    TABLE_ROW(&table, "TASK", "STATUS", "EXIT", "PID", "COMMAND");
    LIST_EACH (row, rows)
        TABLE_ROW(&table, row->task, enum_name(&kind_task_status, row->status),
                  format_number(arena, row->exit), format_number(arena, (maybe_t){true, row->pid}),
                  row->command);
    if (rows->count)
        table_print(&table);
    else
        say(STYLE_DIM, "No background commands");
    return EXIT_SUCCESS;
}

static int print_output(cli_t *cli, const session_t *session)
{
    secrets_t page = {0};
    question_t question = {.to = NAME_SHELL,
                           .told = &page,
                           .msg = {MSG_READ_OUTPUT, .read_output = {session->id, given.output, 0}}};
    arena_t *arena = arena_new();
    msg_t reply;
    int result;
    while ((result = client_ask(cli->client, arena, &question, &reply, &cli->err)) == 0 &&
           page.output && *page.output) {
        out_text(page.output);
        question.msg.read_output.offset = reply.output.next;
        arena_clear(arena);
        if (out_flush(&cli->err) != 0)
            break;
    }
    arena_destroy(&arena);
    return result;
}

static bool has_ended(const session_t *state, const void *task)
{
    return !session_task(state, task);
}

static int kill_task(cli_t *cli, const session_t *session)
{
    if (has_ended(session, given.kill)) {
        say(STYLE_DIM, "It has ended already");
        return EXIT_SUCCESS;
    }
    if (cli_ask(cli, (msg_t){MSG_KILL_TASK, .kill_task = {session->id, given.kill}}, NULL) != 0)
        return -1;
    return cli_await(cli, session, has_ended, given.kill, CLIENT_TIMEOUT_MS) ? EXIT_SUCCESS : -1;
}

static int run(cli_t *cli)
{
    if (given.output && given.kill)
        return cli_usage(cli, "give one of --output and --kill");
    const session_t *session = cli_recovered_session(cli);
    task_row_list_t rows = {0};
    if (!session || read_tasks(cli, session, given.output ? given.output : given.kill, &rows) != 0)
        return -1;
    if (given.output)
        return print_output(cli, session);
    if (!given.kill)
        return print_tasks(cli->arena, &rows);
    return kill_task(cli, session);
}

const command_t command_tasks = {
    .name = "tasks",
    .operands = "[ID]",
    .operand_max = 1,
    .summary = "List a session's background commands",
    .example = "troupe tasks fix --output t3 | tail",
    .options =
        (const option_t[]){
            {"output", 0, "TASK", option_text, &given.output, "Print what it has printed so far"},
            {"kill", 0, "TASK", option_text, &given.kill, "End it, and wait until it has ended"},
            {"json", 0, NULL, option_flag, &given.json, "Print the list as a JSON array"},
            {0},
        },
    .run = run,
};
