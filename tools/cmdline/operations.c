#include "tools/cmdline/operations.h"

#include "tools/client/format.h"
#include "tools/cmdline/diff_view.h"

#define GIVEN operations_given

operations_given_t operations_given;

const char *operations_conflict(void)
{
    const rewind_msg_t *rewind = &GIVEN.rewind;
    if (GIVEN.all && GIVEN.turn)
        return "give one of --turn and --all";
    if (rewind->files && rewind->chat)
        return "give one of --files and --chat, or neither for both";
    if (rewind->undo && (rewind->turn || rewind->files || rewind->chat))
        return "--undo takes back the whole of the last rewind, and goes with no --turn, --files "
               "or --chat";
    return GIVEN.output && GIVEN.kill ? "give one of --output and --kill" : NULL;
}

table_t operations_task_table(arena_t *arena, const task_row_list_t *rows)
{
    table_t table = {.arena = arena};
    TABLE_ROW(&table, "TASK", "STATUS", "EXIT", "PID", "COMMAND");
    LIST_EACH (row, rows)
        TABLE_ROW(&table, row->task, enum_name(&kind_task_status, row->status),
                  format_number(arena, row->exit), format_number(arena, (maybe_t){true, row->pid}),
                  row->command);
    return table;
}

void operations_start(client_op_t *operation, const command_t *command, const char *session)
{
    GIVEN.rewind.session = session;
    msg_t request = {MSG_LIST_TASKS, .list_tasks.session = session};
    if (command == &command_rewind)
        request = (msg_t){MSG_REWIND, .rewind = GIVEN.rewind};
    else if (GIVEN.output)
        request = (msg_t){MSG_READ_OUTPUT, .read_output = {session, .task = GIVEN.output}};
    else if (GIVEN.kill)
        request = (msg_t){MSG_KILL_TASK, .kill_task = {session, GIVEN.kill}};
    if (command == &command_diff)
        operation_diff(operation, session, GIVEN.turn, GIVEN.stat, GIVEN.all);
    else
        operation_send(operation, &request, NULL);
}

const task_row_list_t *operations_tasks(const msg_t *reply)
{
    return reply->type == MSG_TASKS && !GIVEN.kill ? &reply->tasks.tasks : NULL;
}

static void on_diff_report(void *context, report_t kind, const char *text)
{
    if (kind == REPORT_OUTPUT)
        diff_view_show(text);
    else
        cli_on_report(context, kind, text);
}

static int run(cli_t *cli)
{
    if (operations_conflict())
        return cli_usage(cli, "%s", operations_conflict());
    const session_t *session = cli_session(cli);
    if (!session)
        return -1;
    if (cli->command == &command_diff && out_is_terminal()) {
        operation_ops_t *ops = arena_alloc(cli->arena, sizeof *ops);
        *ops = *cli->operation.ops;
        ops->on_report = on_diff_report;
        cli->operation.ops = ops;
    }
    operations_start(&cli->operation, cli->command, session->id);
    if (cli_complete(cli, NULL) != 0)
        return -1;
    const task_row_list_t *rows = operations_tasks(&cli->reply);
    if (rows && GIVEN.json) {
        out_json(&kind_task_row_list, rows);
    } else if (rows && rows->count) {
        table_t table = operations_task_table(cli->arena, rows);
        table_print(&table);
    } else if (rows) {
        say(STYLE_DIM, "No background commands");
    }
    return EXIT_SUCCESS;
}

const command_t command_diff = {
    .name = "diff",
    .operands = "[ID]",
    .operand_max = 1,
    .summary = "Show what a session, or one turn, changed in the files",
    .details = "For a worktree it shows what a merge would bring. It needs a git repository, and\n"
               "leaves out the files that git ignores. At a terminal it goes through $PAGER.",
    .example = "troupe diff fix --turn 2 --stat",
    .options =
        (const option_t[]){
            {"turn", 0, "N", option_turn, &GIVEN.turn, "Only what this turn changed"},
            {"all", 0, NULL, option_flag, &GIVEN.all,
             "All that has changed since its first turn began, by anyone"},
            {"stat", 0, NULL, option_flag, &GIVEN.stat, "A line for each file"},
            {0},
        },
    .run = run,
};

const command_t command_rewind = {
    .name = "rewind",
    .operands = "[ID]",
    .operand_max = 1,
    .summary = "Go back to just before a turn, in the files and the conversation",
    .details = "It takes back what the turns changed, and keeps all other work. Where a later\n"
               "edit overlaps a turn's, it changes nothing and names the file.",
    .example = "troupe rewind fix --turn 3 --dry-run",
    .options =
        (const option_t[]){
            {"turn", 0, "N", option_turn, &GIVEN.rewind.turn, "This turn, and not the last"},
            {"files", 0, NULL, option_flag, &GIVEN.rewind.files, "Only the files"},
            {"chat", 0, NULL, option_flag, &GIVEN.rewind.chat, "Only the conversation"},
            {"revision", 0, "N", option_revision, &GIVEN.rewind.revision,
             "Only if the session has not moved on from this"},
            {"dry-run", 0, NULL, option_flag, &GIVEN.rewind.dry_run, "Say what it would change"},
            {"force", 'f', NULL, option_flag, &GIVEN.rewind.force,
             "Drop the later edits that overlap"},
            {"undo", 0, NULL, option_flag, &GIVEN.rewind.undo, "Take the last rewind back"},
            {0},
        },
    .run = run,
};

const command_t command_tasks = {
    .name = "tasks",
    .operands = "[ID]",
    .operand_max = 1,
    .summary = "List a session's background commands",
    .example = "troupe tasks fix --output t3 | tail",
    .options =
        (const option_t[]){
            {"output", 0, "TASK", option_text, &GIVEN.output, "Print what it has printed so far"},
            {"kill", 0, "TASK", option_text, &GIVEN.kill, "End it, and wait until it has ended"},
            {"json", 0, NULL, option_flag, &GIVEN.json, "Print the list as a JSON array"},
            {0},
        },
    .run = run,
};
