#include "tools/cli/view/turn.h"

#include "proto/session/session.h"
#include "tools/cli/view/prompter.h"
#include "tools/cmdline/request.h"
#include "tools/cmdline/signals.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

enum { STOP_TIMEOUT_MS = ENDING_GRACE_MS + 2000 };

typedef struct {
    cli_t *cli;
    peer_t *peer;
    bool unattended;
    const char *session; /* NULL until the prompt is accepted */
    int64_t turn;
    client_op_t operation; /* the prompt, and then the stop */
    alarm_t deadline;      /* for the reply to the prompt or the stop */
    follower_t follower;
    view_t view;
    prompter_t prompter;
    bool prompt_seen;
    bool stopping;
    bool told_queued;
    bool told_blocked;
    bool told_paused;
    bool over;
    int code;
    const session_t *waiting; /* its state, if this ends with requests left open */
} following_t;

static void finish(following_t *self, int code)
{
    follower_stop(&self->follower);
    prompter_stop(&self->prompter);
    view_end_reply(&self->view);
    self->over = true;
    self->code = code;
}

static void on_refused(void *context, const refused_msg_t *refusal)
{
    following_t *self = context;
    finish(self, err_set(&self->cli->err, "%s", refusal->reason));
}

static void on_deadline(void *context)
{
    following_t *self = context;
    if (self->session)
        err_set(&self->cli->err, "the turn may not have stopped; `troupe stop %s` makes sure",
                self->session);
    else
        err_set(&self->cli->err, "it may or may not have the prompt; see `troupe ls`");
    finish(self, err_wrap(&self->cli->err, "the host does not answer"));
}

/* A prompt that is on its way is stopped once its turn is known. */
static void stop(void *context)
{
    following_t *self = context;
    if (self->over)
        return;
    self->stopping = true;
    prompter_stop(&self->prompter);
    if (self->session)
        operation_send(&self->operation,
                       &(msg_t){MSG_STOP, .stop = {self->session, self->turn, self->turn, false}},
                       NULL);
    /* A stop that is not in the log is none: the turn would go on at the next start. */
    if (!client_has_host(self->cli->client))
        say(STYLE_DIM, "Starting the host, to stop the turn");
    if (client_wake_host(self->cli->client, &self->cli->err) != 0)
        say_warning(self->cli->err.text);
    peer_after(self->peer, &self->deadline, STOP_TIMEOUT_MS, on_deadline, self);
}

static void on_event(void *context, const event_t *event)
{
    following_t *self = context;
    bool came_with_prompt = !event->turn && !self->prompt_seen;
    if (event->turn != self->turn && !came_with_prompt && event->type != EVENT_DAMAGED)
        return;
    self->prompt_seen |= event->type == EVENT_PROMPT;
    prompter_on_event(&self->prompter, event);
    view_show(&self->view, event);
    if (event->type == EVENT_TURN_ENDED) {
        const turn_ended_event_t *end = &event->turn_ended;
        outcome_t outcome = {self->turn, end->status, end->reason, end->message};
        finish(self, cli_report_end(&outcome));
    }
}

static void on_no_answer(void *context, const session_t *state)
{
    following_t *self = context;
    self->waiting = arena_adopt(self->cli->arena, record_clone(&kind_session, state), free);
    finish(self, EXIT_WAITING);
}

/* A person can answer for any turn. A script is told to only if the request is its own turn's. */
static bool takes_requests(const following_t *self, const session_t *state)
{
    return !self->unattended &&
           (isatty(STDIN_FILENO) || session_turn_is_waiting(state, self->turn));
}

static void tell_place(following_t *self, const session_t *state)
{
    int64_t current = session_current(state)->turn;
    if (current != self->turn && !self->told_queued && self->view.style != VIEW_QUIET) {
        say(STYLE_DIM, "Queued behind turn %" PRId64, current);
        self->told_queued = true;
    }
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
    if (!state || !session_turn(state, self->turn)) {
        finish(self, err_set(&self->cli->err, "the turn is over, but its end cannot be read"));
    } else if (!self->stopping) {
        tell_place(self, state);
        if (takes_requests(self, state))
            prompter_update(&self->prompter, state);
    }
}

static void on_reply(void *context, const msg_t *reply, const err_t *err)
{
    static const follower_ops_t ops = {on_event, on_head, on_refused};
    following_t *self = context;
    if (err)
        finish(self, err_set(&self->cli->err, "%s%s", self->session ? "cannot stop the turn: " : "",
                             err->text));
    if (err || self->session)
        return;
    const accepted_msg_t *accepted = &reply->accepted;
    self->session = arena_strdup(self->cli->arena, accepted->session);
    self->turn = accepted->turn;
    alarm_cancel(&self->deadline);
    follow_msg_t query = {
        .session = self->session, .after = accepted->after, .wait = true, .live = true};
    follower_start(&self->follower, self->peer, &query, &ops, self);
    if (self->stopping)
        stop(self);
}

/* After a signal its exit code stands, however the turn ended. */
static int exit_code(following_t *self)
{
    int code = self->stopping ? signals_exit_code() : 0;
    if (code == EXIT_TIMED_OUT)
        say(STYLE_BAD, "troupe: timed out");
    if (code && self->code < 0)
        say(STYLE_BAD, "troupe: %s", self->cli->err.text);
    return code ? code : self->code;
}

int turn_follow(cli_t *cli, const draft_t *draft, view_style_t style)
{
    static const operation_ops_t ops = {.on_end = on_reply, .timeout_ms = -1};
    following_t self = {
        .cli = cli,
        .peer = client_peer(cli->client),
        .unattended = draft->prompt.unattended,
        .operation = {cli->client, &ops, .context = &self},
        .prompter = {.client = cli->client,
                     .config = cli->home.config,
                     .on_no_answer = on_no_answer,
                     .context = &self},
    };
    if (signals_catch(client_poller(cli->client), SIGALRM, stop, &self, &cli->err) != 0)
        return -1;
    view_init(&self.view, style);
    operation_send(&self.operation, &(msg_t){MSG_PROMPT, .prompt = draft->prompt}, &draft->secrets);
    peer_after(self.peer, &self.deadline, CLIENT_TIMEOUT_MS, on_deadline, &self);
    while (!self.over)
        if (cli_step(cli) != 0)
            finish(&self, -1);
    operation_stop(&self.operation);
    alarm_cancel(&self.deadline);
    prompter_close(&self.prompter);
    view_free(&self.view);
    return self.waiting ? request_report(cli, self.waiting) : exit_code(&self);
}
