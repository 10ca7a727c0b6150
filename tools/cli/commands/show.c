/* troupe show: one session, with its turns and what it is waiting for. */
#include "proto/base/clock.h"
#include "proto/base/json.h"
#include "proto/session/session.h"
#include "store/process/bubblewrap.h"
#include "tools/client/format.h"
#include "tools/client/sandboxing.h"
#include "tools/client/sessions/summary.h"
#include "tools/cmdline/request.h"
#include "tools/cmdline/table.h"

#include <inttypes.h>

/* At a terminal, where more would push the rest off the screen. */
enum { SHOWN_TURN_COUNT_MAX = 10 };

static bool given_json;

static int read_turns(cli_t *cli, const session_t *session, turn_row_list_t *turns,
                      const char **reply)
{
    list_turns_msg_t query = {.session = session->id, .reply = given_json};
    do {
        msg_t page;
        if (cli_ask(cli, (msg_t){MSG_LIST_TURNS, .list_turns = query}, &page) != 0)
            return -1;
        LIST_PUSH_ALL(cli->arena, turns, &page.turns.turns);
        *reply = page.turns.reply;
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

/* Until a session has had a prompt, this tells what one from here would have. */
static bool is_turned_on(cli_t *cli, const session_t *session)
{
    if (session->settings || session->sandbox_chosen)
        return session_is_sandboxed(session, NULL);
    config_t config;
    config_read(cli->arena, cli->home.config, &config, &(err_t){0});
    return sandboxing_is_default(cli->arena, &config);
}

/* Where bubblewrap cannot run, `auto` runs nothing, and the other modes do without it. */
static bool is_sandboxed(cli_t *cli, const session_t *session)
{
    return !session->agent && is_turned_on(cli, session) &&
           (session->mode == MODE_AUTO || bubblewrap_check(cli->arena, &(err_t){0}) == 0);
}

static const char *describe_sandbox(cli_t *cli, const session_t *session)
{
    if (session->agent)
        return "off: a hosted agent runs outside it";
    if (!is_turned_on(cli, session))
        return session->sandbox_chosen ? "off, by --no-sandbox" : "off";
    if (!is_sandboxed(cli, session))
        return "off: bubblewrap cannot run; see `troupe doctor`";
    return session->mode == MODE_AUTO ? "on" : "on, for commands that only look";
}

static void show_json(cli_t *cli, const session_t *session, const turn_row_list_t *turns,
                      const char *reply)
{
    buf_t *out = out_buffer();
    const turn_row_t *failure = last_failure(turns);
    summary_put_json(out, cli->arena, session);
    json_format(out, ",'created':%i,'root':%s,'mode':%s,'context':%i", session->created,
                session->root, enum_name(&kind_session_mode, session->mode), session->context);
    json_format(out, ",'kind':%s", session->kind.name);
    json_format(out, ",'sandbox':%b", is_sandboxed(cli, session));
    json_format(out, ",'effort':%s",
                session->effort ? enum_name(&kind_effort, session->effort) : NULL);
    summary_put_member(out, "fallback", &kind_str_list, &session->fallback);
    summary_put_member(out, "usage", &kind_usage, &session->usage);
    summary_put_member(out, "max_cost", &kind_dollars, &session->budget.cost);
    summary_put_member(out, "max_time_ms", &kind_maybe, &session->budget.time_ms);
    summary_put_member(out, "paused_until", &kind_maybe,
                       &(maybe_t){session->pause_ends, session->pause_ends});
    summary_put_member(out, "active_ms", &kind_int64, &session->active_ms);
    summary_put_member(out, "allow", &kind_str_list, &session->allow);
    summary_put_member(out, "deny", &kind_str_list, &session->deny);
    summary_put_member(out, "granted", &kind_str_list, &session->granted_here);
    json_format(out, ",'base':%s", session->worktree.base);
    summary_put_member(out, "turns", &kind_turn_row_list, turns);
    json_format(out, ",'reply':%s,'last_error':%s}\n", reply, failure ? failure->message : NULL);
}

static void add_requests(cli_t *cli, table_t *table, const session_t *session)
{
    call_list_t calls = session_requests(session, cli->arena);
    LIST_EACH (call, &calls) {
        TABLE_ROW(table, call->kind == REQUEST_QUESTION ? "Question" : "Permission", call->summary);
        table_style(table, 1, STYLE_NOTE);
        request_view_t view = request_fetch(cli, session, call);
        LIST_EACH (line, &view.lines) {
            TABLE_ROW(table, "", *line);
            table_style(table, 1, request_style(call, *line));
        }
        TABLE_ROW(table, "To answer",
                  arena_printf(cli->arena, "troupe answer %s %s --request %s", session->id,
                               view.answers, call->request));
        LIST_EACH (grant, &view.grants)
            TABLE_ROW(table, "",
                      arena_printf(cli->arena, "%-8s %s", grant->answer, grant->meaning));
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
    TABLE_ROW(&table, "Status", summary_status(arena, session));
    table_style(&table, 1, style_of_state(summary_state(session)));
    if (session->pause_ends)
        TABLE_ROW(&table, "Paused until", format_time(arena, session->pause_ends, "%F %T"));
    maybe_t retry_at = session_retry_at(session);
    if (retry_at.known) {
        TABLE_ROW(&table, "Tries again", format_time(arena, retry_at.value, "%F %T"));
        TABLE_ROW(&table, "Because", summary_retry_reason(session));
        table_style(&table, 1, STYLE_NOTE);
    }
    if (session->parent)
        TABLE_ROW(&table, "Subagent of", session->parent);
    if (session->kind.name)
        TABLE_ROW(&table, "Kind", session->kind.name);
    TABLE_ROW(&table, "Folder", session->cwd);
    if (session->worktree.branch)
        TABLE_ROW(&table, "Branch", session->worktree.branch);
    if (session->worktree.base)
        TABLE_ROW(&table, "Base", session->worktree.base);
    if (session->changes.files.value)
        TABLE_ROW(&table, "Changes", summary_changes(arena, session));
    if (summary_check(session))
        TABLE_ROW(&table, "Check", summary_check(session));
    TABLE_ROW(&table, session->agent ? "Agent" : "Model",
              session->agent ? session->agent : session->model);
    LIST_EACH (model, &session->fallback)
        TABLE_ROW(&table, "Fallback", *model);
    if (session->effort)
        TABLE_ROW(&table, "Effort", enum_name(&kind_effort, session->effort));
    TABLE_ROW(&table, "Mode", enum_name(&kind_session_mode, session->mode));
    TABLE_ROW(&table, "Sandbox", describe_sandbox(cli, session));
    LIST_EACH (rule, &session->granted_here)
        TABLE_ROW(&table, "Granted", *rule);
    LIST_EACH (rule, &session->allow)
        TABLE_ROW(&table, "Allow", *rule);
    LIST_EACH (rule, &session->deny)
        TABLE_ROW(&table, "Deny", *rule);
    TABLE_ROW(&table, "Used", format_usage(arena, &session->usage, session->cost));
    if (session->budget.cost.known)
        TABLE_ROW(&table, "Cost limit", format_cost(arena, session->budget.cost));
    if (session->budget.time_ms.known)
        TABLE_ROW(&table, "Time limit",
                  arena_printf(arena, "%g s, of which %g s are used",
                               (double)session->budget.time_ms.value / SECOND_MS,
                               (double)session->active_ms / SECOND_MS));
    if (session->context > 0)
        TABLE_ROW(&table, "Context",
                  arena_printf(arena, "%s tokens", format_tokens(arena, session->context)));
    TABLE_ROW(&table, "Updated", format_time(arena, session->updated, "%F %T"));
    add_requests(cli, &table, session);
    if (failure) {
        TABLE_ROW(&table, "Last error",
                  arena_printf(arena, "turn %" PRId64 ": %s", failure->turn, failure->message));
        table_style(&table, 1, STYLE_BAD);
    }
    table_print(&table);
}

static const char *status_of(const session_t *session, const turn_row_t *turn)
{
    if (turn->rewound)
        return "rewound";
    return turn->status == TURN_RUNNING ? session_status(session)
                                        : enum_name(&kind_turn_status, turn->status);
}

static void show_turns(arena_t *arena, const session_t *session, const turn_row_list_t *turns)
{
    static const column_t columns[] = {{"TURN", .right = true},
                                       {.heading = "STATUS"},
                                       {"COST", .right = true, .spare = 1},
                                       {.heading = "PROMPT"},
                                       {0}};
    table_t table = {.arena = arena, .columns = columns};
    bool is_cut = out_is_terminal() && turns->count > SHOWN_TURN_COUNT_MAX;
    size_t first = is_cut ? turns->count - SHOWN_TURN_COUNT_MAX : 0;
    for (size_t i = first; i < turns->count; i++) {
        const turn_row_t *turn = &turns->items[i];
        const char *status = status_of(session, turn);
        TABLE_ROW(&table, arena_printf(arena, "%" PRId64, turn->turn), status,
                  format_cost(arena, turn->cost), turn->prompt);
        table_style(&table, 1, style_of_state(status));
    }
    buf_puts(out_buffer(), turns->count ? "\n" : "");
    table_print(&table);
    if (is_cut)
        say(STYLE_DIM, "The last %d of %zu turns; into a pipe, such as `| less`, all are listed.",
            SHOWN_TURN_COUNT_MAX, turns->count);
}

static int run(cli_t *cli)
{
    const session_t *session = cli_recovered_session(cli);
    turn_row_list_t turns = {0};
    const char *reply = NULL;
    if (!session || read_turns(cli, session, &turns, &reply) != 0)
        return -1;
    if (given_json) {
        show_json(cli, session, &turns, reply);
    } else {
        show_facts(cli, session, last_failure(&turns));
        show_turns(cli->arena, session, &turns);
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
            {"json", 0, NULL, option_flag, &given_json, "Print a JSON object"},
            {0},
        },
    .run = run,
};
