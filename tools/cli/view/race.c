#include "tools/cli/view/race.h"

#include "proto/base/text.h"
#include "proto/bus/follower.h"
#include "proto/session/jobs/job.h"
#include "tools/client/format.h"
#include "tools/client/job/follower.h"
#include "tools/client/sessions/summary.h"
#include "tools/cmdline/request.h"
#include "tools/cmdline/signals.h"
#include "tools/cmdline/table.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { COLUMN_CHECK = 2, NOTE_SIZE_MAX = 240 };

typedef struct race race_t;

typedef struct {
    race_t *race;
    const char *session;
    const char *label; /* its model or its agent */
    int64_t job;
    follower_t follower; /* stopped once the job is over, or the session is gone */
    session_t *state;    /* NULL until the first, and once the session is gone */
} entrant_t;

struct race {
    cli_t *cli;
    view_style_t style;
    LIST_OF(entrant_t) entrants; /* it has all its room from the start, so none moves */
    alarm_t deadline;            /* for the end of what has been stopped */
    bool is_overdue;
};

static const char *name_of(const entrant_t *entrant)
{
    return entrant->state && entrant->state->name ? entrant->state->name : entrant->session;
}

static void tell(const entrant_t *entrant, style_t style, const char *news)
{
    if (entrant->race->style == VIEW_TEXT)
        say(style, "%s (%s): %s", name_of(entrant), entrant->label, news);
}

static bool is_waiting(const entrant_t *entrant)
{
    return entrant->state && session_is_waiting(entrant->state);
}

static bool has_passed(const entrant_t *entrant)
{
    return entrant->state && entrant->state->checked.job == entrant->job &&
           entrant->state->checked.end == ROUND_PASSED;
}

/* Following. */

static void on_event(void *context, const event_t *event)
{
    const entrant_t *entrant = context;
    const check_ended_event_t *check = &event->check_ended;
    arena_t *scratch = client_peer(entrant->race->cli->client)->scratch;
    if (event->type == EVENT_NOTICE)
        tell(entrant, STYLE_NOTE, event->notice.text);
    else if (event->type == EVENT_CHECK_ENDED)
        tell(entrant, STYLE_DIM,
             arena_printf(scratch, "check %" PRId64 " %s", check->round,
                          check->end == ROUND_PASSED ? "passed" : "did not pass"));
}

static void on_head(void *context, const session_t *state)
{
    entrant_t *entrant = context;
    bool was_waiting = is_waiting(entrant);
    free(entrant->state);
    entrant->state = state ? record_clone(&kind_session, state) : NULL;
    if (!state || !session_job_is_open(state, entrant->job))
        follower_stop(&entrant->follower);
    else if (is_waiting(entrant) && !was_waiting && isatty(STDIN_FILENO))
        say(STYLE_NOTE, "%s needs an answer: `troupe attach %s` in another terminal",
            entrant->label, state->id);
}

static void on_refused(void *context, const refused_msg_t *refusal)
{
    tell(context, STYLE_BAD, refusal->reason);
    on_head(context, NULL);
}

static void follow(entrant_t *entrant, int64_t after)
{
    static const follower_ops_t ops = {on_event, on_head, on_refused};
    cli_t *cli = entrant->race->cli;
    follow_msg_t query = {
        .session = entrant->session, .after = after, .wait = true, .attentive = true};
    query.types = FOLLOW_TYPES(cli->arena, EVENT_TURN_ENDED, EVENT_CHECK_ENDED, EVENT_SCRIPT_ENDED,
                               EVENT_REQUEST_OPENED, EVENT_REQUEST_CLOSED, EVENT_NOTICE);
    follower_start(&entrant->follower, client_peer(cli->client), &query, &ops, entrant);
}

static int enter(race_t *self, const draft_t *draft)
{
    const prompt_msg_t *prompt = &draft->prompt;
    msg_t reply;
    if (cli_send(self->cli, (msg_t){MSG_PROMPT, .prompt = *prompt}, &draft->secrets, &reply) != 0)
        return self->entrants.count
                   ? err_wrap(&self->cli->err,
                              "only %zu of the tries have started, and those go on",
                              self->entrants.count)
                   : -1;
    entrant_t *entrant = &self->entrants.items[self->entrants.count++];
    *entrant = (entrant_t){self, reply.accepted.session,
                           prompt->setup.agent ? prompt->setup.agent : prompt->settings.model,
                           .job = reply.accepted.turn};
    if (prompt->detached) {
        view_detached(self->style, &reply.accepted);
    } else {
        tell(entrant, STYLE_DIM, "started");
        follow(entrant, reply.accepted.after);
    }
    return 0;
}

/* A person can answer from elsewhere. A script is told of a request once all the rest is over. */
static bool goes_on(const race_t *self)
{
    LIST_EACH (entrant, &self->entrants)
        if (follower_is_running(&entrant->follower) &&
            (!is_waiting(entrant) || isatty(STDIN_FILENO) || signals_exit_code()))
            return true;
    return false;
}

static void on_overdue(void *context)
{
    race_t *self = context;
    self->is_overdue = true;
}

static void on_signal(void *context)
{
    (void)context; /* the loop looks at signals_exit_code */
}

static int stop_all(race_t *self)
{
    cli_t *cli = self->cli;
    int result = client_wake_host(cli->client, &cli->err);
    LIST_EACH (entrant, &self->entrants) {
        stop_msg_t stop = {entrant->session, entrant->job, entrant->job, false};
        if (follower_is_running(&entrant->follower) &&
            cli_ask(cli, (msg_t){MSG_STOP, .stop = stop}, NULL) != 0)
            result = -1;
    }
    peer_after(client_peer(cli->client), &self->deadline, JOB_STOP_TIMEOUT_MS, on_overdue, self);
    while (result == 0 && goes_on(self) && !self->is_overdue)
        result = cli_step(cli);
    return result == 0 ? 0 : err_wrap(&cli->err, "some may not have stopped, as `troupe ls` shows");
}

static int race(race_t *self, const draft_t *drafts, size_t count)
{
    cli_t *cli = self->cli;
    if (cli_connect(cli) != 0 ||
        (!drafts->prompt.detached &&
         signals_catch(client_poller(cli->client), SIGALRM, on_signal, NULL, &cli->err) != 0))
        return -1;
    for (size_t i = 0; i < count && !signals_exit_code(); i++)
        if (enter(self, &drafts[i]) != 0)
            return -1;
    while (goes_on(self) && !signals_exit_code())
        if (cli_step(cli) != 0)
            return -1;
    return signals_exit_code() ? stop_all(self) : 0;
}

/* The results. */

static void print_json(const race_t *self)
{
    size_t count = 0;
    buf_putc(out_buffer(), '[');
    LIST_EACH (entrant, &self->entrants) {
        if (!entrant->state)
            continue;
        buf_puts(out_buffer(), count++ ? "," : "");
        summary_put_json(out_buffer(), self->cli->arena, entrant->state);
        buf_putc(out_buffer(), '}');
    }
    buf_puts(out_buffer(), "]\n");
}

static void add_row(table_t *table, const entrant_t *entrant)
{
    arena_t *arena = table->arena;
    const session_t *state = entrant->state;
    if (!state) {
        TABLE_ROW(table, entrant->session, entrant->label, "deleted", NULL, NULL, NULL, NULL);
        return;
    }
    /* Without a check's verdict the cell shows the session's state. There a failed turn is an
     * "error", so that it cannot be taken for a failed check. */
    const char *check = is_waiting(entrant) ? NULL : summary_check(state);
    const char *word = check ? check : summary_state(state);
    word = !check && text_equal(word, "failed") ? "error" : word;
    maybe_t rounds = {.known = state->checked.round != 0, .value = state->checked.round};
    /* A fork's `cost` includes the conversation that it was given, and its `spent` does not. */
    TABLE_ROW(table, name_of(entrant), entrant->label, word, format_number(arena, rounds),
              summary_changes(arena, state), format_time_taken(arena, state->active_ms),
              format_cost(arena, state->cost.known ? state->spent : state->cost));
    table_style(table, COLUMN_CHECK, has_passed(entrant) ? STYLE_GOOD : STYLE_BAD);
}

static void print_table(const race_t *self)
{
    static const column_t columns[] = {
        {.heading = "SESSION"},  {.heading = "MODEL"},
        {.heading = "CHECK"},    {"ROUNDS", .right = true, .spare = 1},
        {.heading = "CHANGE"},   {"TIME", .right = true},
        {"COST", .right = true}, {0},
    };
    table_t table = {.arena = self->cli->arena, .columns = columns};
    LIST_EACH (entrant, &self->entrants)
        add_row(&table, entrant);
    table_print(&table);
}

static int report(const race_t *self)
{
    (self->style == VIEW_JSON ? print_json : print_table)(self);
    const entrant_t *winner = NULL;
    LIST_EACH (entrant, &self->entrants) {
        const session_t *state = entrant->state;
        if (has_passed(entrant))
            winner = winner ? winner : entrant;
        else if (is_waiting(entrant))
            request_report(self->cli, state);
        else if (state && state->last.message)
            say(STYLE_BAD, "%s (%s): %s", name_of(entrant), entrant->label,
                text_line(self->cli->arena, state->last.message, NOTE_SIZE_MAX));
    }
    if (winner && self->style == VIEW_TEXT)
        say(STYLE_DIM,
            "Nothing is merged. `troupe diff %s` shows one that has passed, and `troupe merge %s` "
            "takes it",
            name_of(winner), name_of(winner));
    if (signals_exit_code() == EXIT_TIMED_OUT)
        say(STYLE_BAD, "troupe: timed out");
    if (signals_exit_code())
        return signals_exit_code();
    return winner ? EXIT_SUCCESS : EXIT_CHECK_FAILS;
}

int race_run(cli_t *cli, const draft_t *drafts, size_t count, view_style_t style)
{
    race_t self = {cli, style,
                   .entrants.items = arena_alloc(cli->arena, count * sizeof(entrant_t))};
    int code = race(&self, drafts, count);
    alarm_cancel(&self.deadline);
    LIST_EACH (entrant, &self.entrants)
        follower_stop(&entrant->follower);
    if (code == 0 && !drafts->prompt.detached)
        code = report(&self);
    LIST_EACH (entrant, &self.entrants)
        free(entrant->state);
    return code;
}
