#include "tools/cli/view/turn.h"

#include "proto/session/session.h"
#include "tools/cli/view/prompter.h"
#include "tools/client/job/follower.h"
#include "tools/cmdline/request.h"
#include "tools/cmdline/signals.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

typedef struct {
    cli_t *cli;
    bool unattended;
    job_follower_t job;
    view_t view;
    prompter_t prompter;
    bool told_queued;
    bool told_blocked;
    bool told_paused;
    bool told_tasks;
    int code;
    const session_t *waiting; /* its state, if this ends with requests left open */
} following_t;

static void finish(following_t *self, int code)
{
    job_follower_leave(&self->job);
    prompter_stop(&self->prompter);
    view_end_reply(&self->view);
    self->code = code;
}

static void on_end(void *context, const err_t *err)
{
    following_t *self = context;
    finish(self, -1);
    if (err)
        self->cli->err = *err;
    else
        self->code = cli_report_end(self->job.tracker.end);
    if (self->code == EXIT_SUCCESS)
        view_conclude(&self->view, self->job.session);
}

static void stop(void *context)
{
    following_t *self = context;
    if (!self->job.is_running)
        return;
    prompter_stop(&self->prompter);
    if (!client_has_host(self->cli->client))
        say(STYLE_DIM, "Starting the host, to stop the turn");
    err_t err;
    if (job_follower_stop(&self->job, &err) != 0)
        say_warning(err.text);
}

static void on_event(void *context, const event_t *event)
{
    following_t *self = context;
    prompter_on_event(&self->prompter, event);
    view_show(&self->view, event);
}

static void on_no_answer(void *context, const session_t *state)
{
    following_t *self = context;
    self->waiting = arena_adopt(self->cli->arena, record_clone(&kind_session, state), free);
    finish(self, EXIT_WAITING);
}

/* A person at a terminal is asked about any turn's request. A script exits with EXIT_WAITING only
 * for a request of its own job. */
static bool takes_requests(const following_t *self, const session_t *state)
{
    return !self->unattended &&
           (isatty(STDIN_FILENO) || job_is_waiting(state, self->job.tracker.job));
}

/* Says once why nothing is to be seen. */
static void tell_of_delay(following_t *self, const session_t *state)
{
    const job_tracker_t *tracker = &self->job.tracker;
    const turn_t *current = session_current(state);
    bool awaits_tasks = tracker->is_checking && !current && !state->script.id &&
                        (session_task_count(state) || state->subagents.count);
    if (awaits_tasks && !self->told_tasks)
        say(STYLE_DIM, "The check waits up to a minute for the background work to end");
    self->told_tasks = tracker->is_checking && (self->told_tasks || awaits_tasks);
    if (self->told_queued || tracker->is_checking || !current)
        return;
    if (current->turn != tracker->job && current->turn != tracker->round)
        say(STYLE_DIM, "Queued behind turn %" PRId64, current->turn);
    else if (state->checking.turn)
        say(STYLE_DIM, "Queued behind the check of turn %" PRId64, state->checking.turn);
    else
        return;
    self->told_queued = true;
}

static void tell_of_waits(following_t *self, const session_t *state)
{
    if (self->view.style != VIEW_QUIET)
        tell_of_delay(self, state);
    if (state->paused && !self->told_paused)
        say(STYLE_NOTE, "Paused; `troupe unpause %s` lets it go on", state->id);
    self->told_paused = state->paused;
    if (!takes_requests(self, state) && session_is_waiting(state) && !self->told_blocked) {
        say(STYLE_NOTE, "Other work waits for `troupe answer %s`; `troupe show` says what for",
            state->id);
        self->told_blocked = true;
    }
}

/* Only the state at the head says which requests are open: a replayed one may be long closed. */
static void on_head(void *context, const session_t *state)
{
    following_t *self = context;
    tell_of_waits(self, state);
    if (takes_requests(self, state))
        prompter_update(&self->prompter, state);
}

/* After a signal its exit code stands, however the job ended. */
static int exit_code(following_t *self)
{
    int code = self->job.is_stopping ? signals_exit_code() : 0;
    if (code == EXIT_TIMED_OUT)
        say(STYLE_BAD, "troupe: timed out");
    if (code && self->code < 0)
        say(STYLE_BAD, "troupe: %s", self->cli->err.text);
    return code ? code : self->code;
}

int turn_follow(cli_t *cli, const draft_t *draft, view_style_t style)
{
    static const job_follower_ops_t ops = {on_event, on_head, on_end};
    following_t self = {
        .cli = cli,
        .unattended = draft->prompt.unattended,
        .job = {cli->client, &ops, .context = &self},
        .prompter = {.client = cli->client,
                     .config = cli->home.config,
                     .on_no_answer = on_no_answer,
                     .context = &self},
    };
    if (signals_catch(client_poller(cli->client), SIGALRM, stop, &self, &cli->err) != 0)
        return -1;
    view_init(&self.view, style);
    job_follower_start(&self.job, draft);
    while (self.job.is_running)
        if (cli_step(cli) != 0)
            finish(&self, -1);
    job_follower_free(&self.job);
    prompter_close(&self.prompter);
    view_free(&self.view);
    return self.waiting ? request_report(cli, self.waiting) : exit_code(&self);
}
