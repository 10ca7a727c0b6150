/* troupe ls and troupe show: sessions, and one session with its turns. */
#include "proto/base/clock.h"
#include "proto/base/file.h"
#include "proto/base/json.h"
#include "proto/base/text.h"
#include "proto/session.h"
#include "tools/cli/request.h"
#include "tools/cli/table.h"
#include "tools/cli/words.h"

#include <inttypes.h>

static struct {
    bool json;
    bool here;
    bool waiting;
} given;

static turn_status_t last_status(const session_t *session)
{
    const turn_t *open = session_turn(session, session->turn_count);
    if (!open)
        return session->last.status;
    return open == session_current(session) && session->run.started ? TURN_RUNNING : TURN_QUEUED;
}

static void put_member(buf_t *out, const char *key, const kind_t *kind, const void *value)
{
    json_put_key(out, key);
    record_put_json(out, kind, value);
}

/* The members that `ls` and `show` have in common, after the object's opening. */
static void put_summary(buf_t *out, arena_t *arena, const session_t *session)
{
    json_format(out,
                "{'id':%s,'name':%s,'title':%s,'cwd':%s,'status':%s,'updated':%i,'revision':%i",
                session->id, session->name, session->title ? session->title : "", session->cwd,
                session_status(session), session->updated, session->revision);
    json_format(out, ",'tasks':%i", (int64_t)session_task_count(session));
    put_member(out, "cost", &kind_dollars, &session->cost);
    json_format(out, ",'agent':%s,'parent':%s", session->agent, session->parent);
    json_format(out, ",'branch':%s,'last_turn':", session->worktree.branch);
    json_format(out, session->turn_count ? "{'turn':%i,'status':%s}" : "null", session->turn_count,
                enum_name(&kind_turn_status, last_status(session)));
    json_format(out, ",'requests':[");
    call_list_t requests = session_requests(session, arena);
    LIST_EACH (call, &requests) {
        json_put_comma(out);
        json_format(out, "{'request':%s,'kind':%s,'summary':%s}", call->request,
                    enum_name(&kind_request_kind, call->kind), call->summary);
    }
    buf_putc(out, ']');
}

/* An idle session whose last turn went wrong says so. */
static const char *status_of(arena_t *arena, const session_t *session)
{
    const char *status = session_status(session);
    if (text_equal(status, "idle") && session->last.status > TURN_COMPLETED)
        status = enum_name(&kind_turn_status, session->last.status);
    size_t tasks = session_task_count(session);
    return tasks ? arena_printf(arena, "%s, %zu task%s", status, tasks, tasks > 1 ? "s" : "")
                 : status;
}

static void list_session(table_t *table, const session_t *session)
{
    arena_t *arena = table->arena;
    if (given.json) {
        json_put_comma(out_buffer());
        put_summary(out_buffer(), arena, session);
        buf_putc(out_buffer(), '}');
        return;
    }
    const char *folder = session_origin(session);
    if (!table->rows.count)
        TABLE_ROW(table, "ID", "NAME", "STATUS", "UPDATED", "COST", "FOLDER", "TITLE");
    const char *title = session->title ? session->title : "";
    TABLE_ROW(table, session->id, session->name, status_of(arena, session),
              words_age(arena, session->updated), words_cost(arena, session->cost),
              folder[1] ? basename(folder) : folder,
              session->agent ? arena_printf(arena, "[%s] %s", session->agent, title)
                             : session->title);
}

static int run_ls(cli_t *cli)
{
    list_sessions_msg_t query = {.waiting = given.waiting};
    if (given.here && !(query.cwd = file_real_folder(cli->arena, ".", &cli->err)))
        return -1;
    session_list_t sessions = {0};
    do {
        msg_t page;
        if (cli_ask(cli, (msg_t){MSG_LIST_SESSIONS, .list_sessions = query}, &page) != 0)
            return -1;
        LIST_EACH (session, &page.sessions.sessions)
            *LIST_PUSH(cli->arena, &sessions) = *session;
        LIST_EACH (damage, &page.sessions.damaged)
            say_warning(*damage);
        query.before = page.sessions.next;
    } while (query.before);

    table_t table = {.arena = cli->arena};
    buf_puts(out_buffer(), given.json ? "[" : "");
    LIST_EACH (session, &sessions)
        list_session(&table, session);
    buf_puts(out_buffer(), given.json ? "]\n" : "");
    table_print(&table);
    if (!given.json && !sessions.count)
        say(STYLE_DIM, given.here || given.waiting
                           ? "No such sessions"
                           : "No sessions yet; `troupe run PROMPT` starts one");
    return EXIT_SUCCESS;
}

const command_t command_ls = {
    .name = "ls",
    .summary = "List the sessions, latest first",
    .example = "troupe ls --waiting",
    .options =
        (const option_t[]){
            {"here", 0, NULL, option_flag, &given.here, "Only those of this folder"},
            {"waiting", 0, NULL, option_flag, &given.waiting, "Only those that need an answer"},
            {"json", 0, NULL, option_flag, &given.json, "Print a JSON array"},
            {0},
        },
    .run = run_ls,
};

static int read_turns(cli_t *cli, const session_t *session, turn_row_list_t *turns)
{
    list_turns_msg_t query = {.session = session->id};
    do {
        msg_t page;
        if (cli_ask(cli, (msg_t){MSG_LIST_TURNS, .list_turns = query}, &page) != 0)
            return -1;
        LIST_EACH (turn, &page.turns.turns)
            *LIST_PUSH(cli->arena, turns) = *turn;
        query.after = page.turns.next;
    } while (query.after);
    return 0;
}

static const turn_row_t *last_failure(const turn_row_list_t *turns)
{
    for (size_t i = turns->count; i-- > 0;)
        if (turns->items[i].status == TURN_FAILED && turns->items[i].message)
            return &turns->items[i];
    return NULL;
}

static void show_json(arena_t *arena, const session_t *session, const turn_row_list_t *turns)
{
    buf_t *out = out_buffer();
    const turn_row_t *failure = last_failure(turns);
    put_summary(out, arena, session);
    json_format(out, ",'created':%i,'root':%s,'model':%s,'mode':%s,'context':%i", session->created,
                session->root, session->model, enum_name(&kind_session_mode, session->mode),
                session->context);
    put_member(out, "usage", &kind_usage, &session->usage);
    put_member(out, "max_cost", &kind_dollars, &session->budget.cost);
    put_member(out, "max_time_ms", &kind_maybe, &session->budget.time_ms);
    put_member(out, "paused_until", &kind_maybe,
               &(maybe_t){session->pause_ends, session->pause_ends});
    put_member(out, "active_ms", &kind_int64, &session->active_ms);
    put_member(out, "allow", &kind_str_list, &session->allow);
    put_member(out, "deny", &kind_str_list, &session->deny);
    json_format(out, ",'base':%s", session->worktree.base);
    put_member(out, "turns", &kind_turn_row_list, turns);
    json_format(out, ",'last_error':%s}\n", failure ? failure->message : NULL);
}

static void add_requests(cli_t *cli, table_t *table, const session_t *session)
{
    call_list_t calls = session_requests(session, cli->arena);
    LIST_EACH (call, &calls) {
        TABLE_ROW(table, arena_printf(cli->arena, "Request %s", call->request), call->summary);
        str_list_t lines = request_fetch_lines(cli, session, call);
        LIST_EACH (line, &lines)
            TABLE_ROW(table, "", *line);
    }
}

static void show_facts(cli_t *cli, const session_t *session, const turn_row_t *failure)
{
    arena_t *arena = cli->arena;
    table_t table = {.arena = arena, .whole = true};
    TABLE_ROW(&table, "Session", session->id);
    if (session->name)
        TABLE_ROW(&table, "Name", session->name);
    TABLE_ROW(&table, "Title", session->title);
    TABLE_ROW(&table, "Status", status_of(arena, session));
    if (session->pause_ends)
        TABLE_ROW(&table, "Paused until", words_time(arena, session->pause_ends, "%F %T"));
    if (session->parent)
        TABLE_ROW(&table, "Subagent of", session->parent);
    TABLE_ROW(&table, "Folder", session->cwd);
    if (session->worktree.branch)
        TABLE_ROW(&table, "Branch", session->worktree.branch);
    if (session->worktree.base)
        TABLE_ROW(&table, "Base", session->worktree.base);
    TABLE_ROW(&table, session->agent ? "Agent" : "Model",
              session->agent ? session->agent : session->model);
    TABLE_ROW(&table, "Mode", enum_name(&kind_session_mode, session->mode));
    LIST_EACH (rule, &session->allow)
        TABLE_ROW(&table, "Allow", *rule);
    LIST_EACH (rule, &session->deny)
        TABLE_ROW(&table, "Deny", *rule);
    TABLE_ROW(&table, "Used", words_usage(arena, &session->usage, session->cost));
    if (session->budget.cost.known)
        TABLE_ROW(&table, "Cost limit", words_cost(arena, session->budget.cost));
    if (session->budget.time_ms.known)
        TABLE_ROW(&table, "Time limit",
                  arena_printf(arena, "%g s, of which %g s are used",
                               (double)session->budget.time_ms.value / SECOND_MS,
                               (double)session->active_ms / SECOND_MS));
    TABLE_ROW(&table, "Context", words_tokens(arena, session->context));
    TABLE_ROW(&table, "Updated", words_time(arena, session->updated, "%F %T"));
    add_requests(cli, &table, session);
    if (failure)
        TABLE_ROW(&table, "Last error",
                  arena_printf(arena, "turn %" PRId64 ": %s", failure->turn, failure->message));
    table_print(&table);
}

static void show_turns(arena_t *arena, const turn_row_list_t *turns)
{
    table_t table = {.arena = arena};
    TABLE_ROW(&table, "TURN", "STATUS", "COST", "PROMPT");
    LIST_EACH (turn, turns)
        TABLE_ROW(&table, arena_printf(arena, "%" PRId64, turn->turn),
                  turn->rewound ? "rewound" : enum_name(&kind_turn_status, turn->status),
                  words_cost(arena, turn->cost), turn->prompt);
    buf_putc(out_buffer(), '\n');
    table_print(&table);
}

static int run_show(cli_t *cli)
{
    const session_t *session = cli_session(cli);
    turn_row_list_t turns = {0};
    if (!session || read_turns(cli, session, &turns) != 0)
        return -1;
    if (given.json) {
        show_json(cli->arena, session, &turns);
    } else {
        show_facts(cli, session, last_failure(&turns));
        show_turns(cli->arena, &turns);
    }
    return EXIT_SUCCESS;
}

const command_t command_show = {
    .name = "show",
    .operands = "[ID]",
    .operand_max = 1,
    .summary = "Show a session, with its turns and its last error",
    .example = "troupe show fix --json | jq .cost",
    .options =
        (const option_t[]){
            {"json", 0, NULL, option_flag, &given.json, "Print a JSON object"},
            {0},
        },
    .run = run_show,
};
