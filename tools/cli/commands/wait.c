/* troupe wait and troupe stop: both return once a session has no more to do. */
#include "proto/session/jobs/job.h"
#include "proto/session/merging/merging.h"
#include "store/home/pending_stop.h"
#include "tools/client/format.h"
#include "tools/cmdline/cli.h"
#include "tools/cmdline/request.h"
#include "tools/cmdline/signals.h"

#include <inttypes.h>
#include <signal.h>

static struct {
    maybe_t timeout_ms;
    int64_t turn;
    bool tasks;
} given;

/* The end of a task or a subagent is logged together with the turn that it wakes, so the session
 * never seems to be at rest between the two. */
static bool is_at_rest(const session_t *state, const void *context)
{
    (void)context;
    bool has_work = given.tasks && (session_task_count(state) || state->subagents.count);
    return (!session_is_busy(state) && !merge_under_way(state) && !has_work) ||
           session_is_waiting(state);
}

static void tell_of_running(arena_t *arena, size_t count, const char *noun)
{
    if (count)
        say(STYLE_NOTE, "%s still running; `troupe wait --tasks` waits for %s",
            format_count(arena, count, noun), count == 1 ? "it" : "them");
}

/* One session that is waited for. All are followed at once, so that the host sends no notification
 * about a job that `wait` will report. */
typedef struct {
    cli_t *cli;
    const char *name;         /* as it was given */
    const session_t *session; /* the latest state */
    client_op_t operation;    /* until it is at rest */
    const char *failure;
    bool was_merging;
    bool is_reported;
    int code;
} awaited_t;

typedef LIST_OF(awaited_t) awaited_list_t;

static void on_report(void *context, report_t kind, const char *text)
{
    cli_on_report(((awaited_t *)context)->cli, kind, text);
}

static void on_end(void *context, const msg_t *reply, const err_t *err)
{
    awaited_t *self = context;
    if (err)
        self->failure = arena_strdup(self->cli->arena, err->text);
    else
        self->session = record_copy(self->cli->arena, &kind_session, &reply->found.session);
}

/* A failed merge decides the exit code if it was waited for, or if the last turn was part of it. */
static bool has_merge_failed(const awaited_t *self)
{
    const outcome_t *merge = &self->session->last_merge;
    return merge->message && (self->was_merging || merge->turn == self->session->turn_count);
}

static int report(const awaited_t *self)
{
    cli_t *cli = self->cli;
    const session_t *session = self->session;
    outcome_t outcome = session_job_outcome(session);
    bool is_done = !self->failure && !session_is_waiting(session) && !has_merge_failed(self) &&
                   outcome.status != TURN_FAILED && outcome.status != TURN_STOPPED;
    if (cli->operands.count > 1)
        say(is_done ? STYLE_GOOD : STYLE_BOLD, "%s:%s", self->name, is_done ? " done" : "");
    if (self->failure) {
        say(STYLE_BAD, "troupe: %s", self->failure);
        return EXIT_FAILURE;
    }
    if (session_is_waiting(session))
        return request_report(cli, session);
    tell_of_running(cli->arena, session_task_count(session), "background task");
    tell_of_running(cli->arena, session->subagents.count, "subagent");
    if (has_merge_failed(self)) {
        say(STYLE_BAD, "troupe: %s", session->last_merge.message);
        return session->last_merge.status == TURN_STOPPED ? EXIT_STOPPED : EXIT_FAILURE;
    }
    int code = cli_report_end(&outcome);
    if (code == EXIT_CHECK_FAILS)
        say(STYLE_DIM, "`troupe log %s` has its output", session->id);
    return code;
}

/* The next that has come to rest and is not yet reported, or NULL. */
static awaited_t *next_to_report(const awaited_list_t *all)
{
    LIST_EACH (awaited, all)
        if (!awaited->is_reported && (awaited->failure || is_at_rest(awaited->session, NULL)))
            return awaited;
    return NULL;
}

static void on_signal(void *context)
{
    *(bool *)context = true;
}

/* Reports each as it comes to rest, until all have or the time is up. */
static int await_all(cli_t *cli, const awaited_list_t *all)
{
    static const operation_ops_t ops = {on_report, on_end, .is_attentive = true};
    bool gives_up = given.timeout_ms.known && !given.timeout_ms.value;
    if (signals_catch(client_poller(cli->client), SIGALRM, on_signal, &gives_up, &cli->err) != 0)
        return -1;
    LIST_EACH (awaited, all) {
        awaited->operation = (client_op_t){cli->client, &ops, .context = awaited};
        if (!gives_up && !is_at_rest(awaited->session, NULL))
            operation_await(&awaited->operation, awaited->session, is_at_rest, NULL, -1);
    }
    int result = 0;
    for (size_t left = all->count; left && result == 0;) {
        awaited_t *next = next_to_report(all);
        if (next) {
            next->code = report(next);
            next->is_reported = true;
            left--;
        } else if (gives_up) {
            break;
        } else {
            result = cli_step(cli);
        }
    }
    LIST_EACH (awaited, all)
        operation_stop(&awaited->operation);
    return result;
}

static int run_wait(cli_t *cli)
{
    if (given.timeout_ms.value)
        signals_time_out_after(given.timeout_ms.value);
    awaited_list_t all = {0};
    do {
        const char *name = cli->operands.count ? cli->operands.items[all.count] : NULL;
        const session_t *session = cli_find_recovered(cli, name);
        if (!session)
            return -1;
        *LIST_PUSH(cli->arena, &all) = (awaited_t){
            cli, name, session, .was_merging = merge_under_way(session), .code = EXIT_TIMED_OUT};
    } while (all.count < cli->operands.count);
    if (await_all(cli, &all) != 0)
        return -1;
    if (signals_exit_code() == EXIT_INTERRUPTED)
        return EXIT_INTERRUPTED;
    int code = EXIT_SUCCESS;
    LIST_EACH (awaited, &all) {
        if (!awaited->is_reported && all.count > 1)
            say(STYLE_NOTE, "%s: not done yet", awaited->name);
        code = code ? code : awaited->code;
    }
    if (code == EXIT_TIMED_OUT && given.timeout_ms.value)
        say(STYLE_PLAIN, "troupe: timed out");
    return code;
}

const command_t command_wait = {
    .name = "wait",
    .operands = "[ID...]",
    .operand_max = OPERANDS_ANY,
    .summary = "Wait until sessions have no turn, check or merge left, or need an answer",
    .details = "It exits as `run` would for the last job; for several sessions, with the first\n"
               "code that is not 0. A timeout (124) stops nothing.",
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
    stop_event_t range = {.first = stop->first, .last = stop->last};
    if (stop_covers_merge(&range, state) || stop_covers_check(&range, state) ||
        stop_covers_script(&range, state))
        return false;
    LIST_EACH (open, &state->turns)
        if (stop_covers_turn(&range, open))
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
    .summary = "Stop a session's running and queued turns, and its check",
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
