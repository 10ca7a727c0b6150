/* troupe wait and troupe stop: both return once a session has no more to do. */
#include "proto/session/session.h"
#include "store/home/pending_stop.h"
#include "tools/client/format.h"
#include "tools/cmdline/cli.h"
#include "tools/cmdline/request.h"
#include "tools/cmdline/signals.h"

#include <inttypes.h>

static struct {
    maybe_t timeout_ms;
    int64_t turn;
    bool tasks;
} given;

/* The end of a task or a subagent is logged together with its wake-up, so no state falls between.
 */
static bool is_at_rest(const session_t *state, const void *context)
{
    (void)context;
    bool has_work = given.tasks && (session_task_count(state) || state->subagents.count);
    return (!state->turns.count && !has_work) || session_is_waiting(state);
}

static void tell_of_running(arena_t *arena, size_t count, const char *noun)
{
    if (count)
        say(STYLE_NOTE, "%s still running; `troupe wait --tasks` waits for %s",
            format_count(arena, count, noun), count == 1 ? "it" : "them");
}

static int run_wait(cli_t *cli)
{
    if (given.timeout_ms.value)
        signals_time_out_after(given.timeout_ms.value);
    const session_t *session = cli_recovered_session(cli);
    if (session && !is_at_rest(session, NULL)) {
        if (given.timeout_ms.known && !given.timeout_ms.value)
            return EXIT_TIMED_OUT;
        session = cli_await(cli, session, is_at_rest, NULL, -1);
    }
    if (!session)
        return -1;
    if (session_is_waiting(session))
        return request_report(cli, session);
    tell_of_running(cli->arena, session_task_count(session), "background task");
    tell_of_running(cli->arena, session->subagents.count, "subagent");
    return cli_report_end(&session->last);
}

const command_t command_wait = {
    .name = "wait",
    .operands = "[ID]",
    .operand_max = 1,
    .summary = "Wait until a session has no turn left, or needs an answer",
    .details = "It exits as `run` would for the last turn. A timeout (124) stops nothing.",
    .example = "troupe wait \"$(troupe run --detach --mode auto fix the tests)\" --timeout 10m",
    .options =
        (const option_t[]){
            {"timeout", 0, "DUR", option_duration, &given.timeout_ms,
             "Give up after 90, 10m, 2h..."},
            {"tasks", 0, NULL, option_flag, &given.tasks,
             "Wait for its tasks and subagents too, and the turns they wake"},
            {0},
        },
    .run = run_wait,
};

static bool has_stopped(const session_t *state, const void *context)
{
    const stop_msg_t *stop = context;
    LIST_EACH (open, &state->turns)
        if (open->turn >= stop->first && open->turn <= stop->last)
            return false;
    LIST_EACH (agent, &state->subagents)
        if (agent->turn >= stop->first && agent->turn <= stop->last)
            return false;
    LIST_EACH (running, &state->background)
        if (stop->tasks && running->turn <= stop->last)
            return false;
    return true;
}

static int run_stop(cli_t *cli)
{
    pending_stop_t order = {cli->operands.count ? *cli->operands.items : NULL, .first = given.turn,
                            .last = given.turn, .tasks = given.tasks};
    bool is_ordered = pending_stop_save(cli->arena, &cli->home, order);
    const session_t *session = cli_session(cli);
    if (!session)
        return -1;
    if (given.turn > session->turn_count)
        return err_set(&cli->err, "session %s has no turn %" PRId64 "; its last is %" PRId64,
                       session->id, given.turn, session->turn_count);
    stop_msg_t stop = {session->id, 1, session->turn_count, given.tasks};
    if (given.turn)
        stop.first = stop.last = given.turn;
    if (!is_ordered && has_stopped(session, &stop))
        say(STYLE_DIM, "Nothing to stop");
    if (cli_ask(cli, (msg_t){MSG_STOP, .stop = stop}, NULL) != 0)
        return -1;
    session = cli_await(cli, session, has_stopped, &stop, CLIENT_TIMEOUT_MS);
    if (session && !given.tasks && session_task_count(session))
        say(STYLE_DIM, "Its background commands go on; --tasks stops them too");
    return session ? EXIT_SUCCESS : -1;
}

const command_t command_stop = {
    .name = "stop",
    .operands = "[ID]",
    .operand_max = 1,
    .summary = "Stop a session's running and queued turns",
    .details = "It returns when they have ended.",
    .example = "troupe stop fix --tasks",
    .options =
        (const option_t[]){
            {"turn", 0, "N", option_turn, &given.turn, "Stop just this turn"},
            {"tasks", 0, NULL, option_flag, &given.tasks, "Stop its background commands too"},
            {0},
        },
    .run = run_stop,
};
