/* The life of an agent's process, and of a turn in it:
 *
 *   none -> greeting -> opening -> ready <-> working -> cancelling -> ready
 *
 * From any of these it may go to `closing`, or die. The next process starts only from none, so a
 * session never has two. */
#include "actors/capability/agents/step.h"
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/session/jobs/time_limit.h"
#include "store/config/agents.h"

#include <assert.h>

enum {
    /* With the keeper's grace period this is under ENDING_GRACE_MS, so the agent ends first. */
    CANCEL_TIMEOUT_MS = 1500,
    /* A program that prints other text instead of answering `initialize` is probably no agent. */
    JUNK_TIMEOUT_MS = 10 * SECOND_MS,
};

#define CONTINUE_PROMPT                                                                            \
    "Your process was restarted in the middle of your work. Continue from where you left off. A "  \
    "tool call that was under way may or may not have had its effect, so check before you repeat " \
    "it."

bool lifecycle_can_reopen(const bookmark_t *mark)
{
    return mark->conversation && (mark->resumes || mark->loads);
}

void lifecycle_ask(step_t *self, hosted_phase_t phase, letter_kind_t kind)
{
    self->mark.process.phase = phase;
    self->mark.process.awaited = step_post(self, kind);
}

/* Failing. */

static void interrupt(step_t *self, bool resumes)
{
    step_emit(self,
              (event_t){EVENT_TURN_INTERRUPTED, .turn_interrupted = {REASON_RESTART, resumes}});
}

void lifecycle_end_turn(step_t *self, turn_status_t status, reason_t reason, const char *message)
{
    if (!session_hosted_turn_is_running(&self->session))
        return;
    step_say_rest(self);
    calls_abandon(self);
    step_emit(self,
              (event_t){EVENT_TURN_ENDED,
                        .turn_ended = {.status = status, .reason = reason, .message = message}});
    self->ended = true;
}

void lifecycle_fail_turn(step_t *self, const char *what)
{
    bool was_cut = self->mark.cut && !session_is_ending(&self->session);
    const char *message = arena_printf(self->arena, "the agent %s %s", self->session.agent, what);
    if (was_cut)
        interrupt(self, false);
    lifecycle_end_turn(self, TURN_FAILED, was_cut ? REASON_RESTART : REASON_ERROR, message);
}

void lifecycle_give_up(step_t *self, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    self->mark.process.failure = arena_vprintf(self->arena, format, args);
    va_end(args);
    self->mark.process.phase = PHASE_CLOSING;
}

/* The end of a process. */

/* Why a turn whose agent has died cannot go on in a new process, or NULL. Counts the death. */
static const char *why_not_continue(step_t *self)
{
    if (self->mark.cut && !lifecycle_can_reopen(&self->mark)) {
        self->mark.conversation = NULL;
        return "it cannot reopen a conversation, so " STARTS_OVER;
    }
    if (self->mark.cut && self->work->settings.no_resume)
        return "the config has \"resume\": false, so send a prompt to go on";
    if (++self->mark.deaths <= INTERRUPTION_COUNT_MAX)
        return NULL;
    return arena_printf(self->arena,
                        "that is %d times in this turn, so it is not started again; run "
                        "it by hand to see why, and send a prompt to go on",
                        INTERRUPTION_COUNT_MAX + 1);
}

static void on_gone(step_t *self, const process_status_t *status)
{
    bookmark_t *mark = &self->mark;
    hosted_process_t was = mark->process;
    mark->process = (hosted_process_t){0};
    step_say_rest(self);
    calls_abandon(self);
    mark->letters.count = 0;
    step_emit(self, (event_t){.type = EVENT_HOSTING_ENDED});
    if (!session_hosted_turn_is_running(&self->session) || session_is_ending(&self->session))
        return;
    if (was.failure || status->trouble) {
        lifecycle_fail_turn(self, arena_printf(self->arena, "%s%s",
                                               was.failure ? was.failure : status->trouble,
                                               was.explained ? "" : status->stderr_tail));
        return;
    }
    if (was.phase == PHASE_CLOSING)
        return;
    if (status->by_itself && (was.phase == PHASE_GREETING || was.phase == PHASE_OPENING)) {
        const char *junk =
            was.junk
                ? arena_printf(self->arena, " after printing \"%s\", which is not ACP", was.junk)
                : "";
        lifecycle_fail_turn(self, arena_printf(self->arena, "%s%s%s", status->exit_result, junk,
                                               status->stderr_tail));
        return;
    }
    bool had_prompt = was.phase == PHASE_WORKING && was.awaited == was.prompt;
    /* A turn that is not marked as cut starts with its prompt in the next process. */
    if (had_prompt && status->delivery == DELIVERY_UNREAD)
        mark->prompted = mark->turn - 1;
    else if (was.phase == PHASE_WORKING)
        mark->cut = status->exit_result;
    const char *obstacle = why_not_continue(self);
    /* Sending the prompt again might do the work twice, and "continue" might do none. */
    if (!obstacle && had_prompt && status->delivery == DELIVERY_UNKNOWN && !was.has_begun)
        obstacle =
            "whether it had read the prompt is not known, so check, and send it again if need be";
    if (obstacle)
        lifecycle_fail_turn(self, arena_printf(self->arena, "%s; %s%s", status->exit_result,
                                               obstacle, status->stderr_tail));
}

/* Timeouts. */

int64_t lifecycle_timeout_ms(const bookmark_t *mark)
{
    const hosted_process_t *process = &mark->process;
    if (process->phase == PHASE_GREETING && process->junk && mark->start_ms > JUNK_TIMEOUT_MS)
        return JUNK_TIMEOUT_MS;
    if (process->phase == PHASE_GREETING || process->phase == PHASE_OPENING)
        return mark->start_ms;
    if (process->phase == PHASE_CANCELLING)
        return CANCEL_TIMEOUT_MS;
    return process->phase == PHASE_READY && lifecycle_can_reopen(mark) ? mark->idle_ms : 0;
}

static void on_overdue(step_t *self)
{
    hosted_process_t *process = &self->mark.process;
    if (process->phase == PHASE_GREETING && process->junk)
        lifecycle_give_up(self, "printed \"%s\" and no ACP; its command must start it in ACP mode",
                          process->junk);
    else if (process->phase == PHASE_GREETING || process->phase == PHASE_OPENING)
        lifecycle_give_up(
            self,
            "did not answer within %g s as it started; check that its command starts it "
            "in ACP mode, or raise \"hosting.start\" in the config",
            (double)self->mark.start_ms / SECOND_MS);
    else if (process->phase == PHASE_CANCELLING || !session_is_hosted(&self->session) ||
             self->session.paused)
        process->phase = PHASE_CLOSING;
}

/* Turns. */

static void start_turn(step_t *self)
{
    bookmark_t *mark = &self->mark;
    const settings_t *settings = &self->work->settings;
    if (!step_emit(self, (event_t){EVENT_TURN_STARTED,
                                   .turn_started = {NAME_AGENTS, self->session.agent}}))
        return;
    mark->turn = session_current(&self->session)->turn;
    mark->cut = NULL;
    mark->deaths = 0;
    mark->calls.count = 0;
    mark->start_ms = settings->start_ms ? settings->start_ms : AGENT_START_MS_DEFAULT;
    mark->idle_ms = settings->idle_ms ? settings->idle_ms : AGENT_IDLE_MS_DEFAULT;
}

/* Fails the turn, and returns true, if its unsent prompt has an image. */
static bool refuse_images(step_t *self)
{
    const prompt_event_t *prompt = self->mark.cut ? NULL : work_prompt(self->work);
    for (size_t i = 0; prompt && i < prompt->attachments.count; i++) {
        if (!prompt->attachments.items[i].text) {
            lifecycle_fail_turn(self, "takes no images; name the file in the prompt instead");
            return true;
        }
    }
    return false;
}

static void launch(step_t *self, const process_status_t *status)
{
    if (!self->program || !self->program->command) {
        lifecycle_fail_turn(self,
                            "was named with no command; send the prompt again with `troupe run`");
        return;
    }
    if (status->takes_no_images && refuse_images(self))
        return;
    assert(!self->mark.process.phase);
    step_emit(self, (event_t){.type = EVENT_HOSTING_STARTED});
    self->mark.launches++;
    self->mark.process = (hosted_process_t){.boot = status->boot};
    lifecycle_ask(self, PHASE_GREETING, LETTER_INITIALIZE);
}

static void send_prompt(step_t *self)
{
    const prompt_event_t *prompt = work_prompt(self->work);
    if (!prompt) {
        lifecycle_fail_turn(self,
                            "cannot be given a prompt that is damaged in the log; send it again");
        return;
    }
    if (!self->mark.process.sees_images && refuse_images(self))
        return;
    lifecycle_ask(self, PHASE_WORKING, LETTER_PROMPT);
    self->mark.process.prompt = self->mark.process.awaited;
    self->mark.process.has_begun = false;
}

static void send_continuation(step_t *self)
{
    hosted_process_t *process = &self->mark.process;
    interrupt(self, true);
    step_notice(self, "The agent %s. It has reopened its conversation, and is asked to continue.",
                self->mark.cut);
    self->mark.cut = NULL;
    buf_t line = {0};
    jsonrpc_put_request(&line, process->posted + 1, "session/prompt",
                        "{'sessionId':%s,'prompt':[{'type':'text','text':%s}]}",
                        self->mark.conversation, CONTINUE_PROMPT);
    process->awaited = step_post_text(self, &line);
    process->phase = PHASE_WORKING;
}

static void cancel(step_t *self)
{
    buf_t line = {0};
    jsonrpc_put_notification(&line, "session/cancel", "{'sessionId':%s}", self->mark.conversation);
    step_post_text(self, &line);
    self->mark.process.phase = PHASE_CANCELLING;
}

/* Takes the next step of a turn that has started, and on which no process is working. */
static void advance_turn(step_t *self, const process_status_t *status)
{
    const session_t *session = &self->session;
    const turn_t *turn = session_current(session);
    hosted_process_t *process = &self->mark.process;
    bool may_begin =
        !session->paused && turn_is_prepared(turn) && !session_awaits_worktree(session);
    const char *overrun = session_overrun(session, 0, self->arena);
    if (session_is_ending(session))
        lifecycle_end_turn(self, TURN_STOPPED, REASON_USER, NULL);
    else if (overrun && process->phase < PHASE_WORKING)
        lifecycle_end_turn(self, TURN_STOPPED, REASON_BUDGET, overrun);
    else if (status->secrets_error)
        lifecycle_end_turn(self, TURN_FAILED, REASON_ERROR, status->secrets_error);
    else if (may_begin && !process->phase)
        launch(self, status);
    else if (!may_begin || process->phase != PHASE_READY || !status->drained || status->has_exited)
        return;
    else if (!text_equal(process->servers, session->servers) &&
             !text_equal(process->servers, self->editor_servers) &&
             lifecycle_can_reopen(&self->mark))
        process->phase =
            PHASE_CLOSING; /* an agent takes MCP servers only as it opens a conversation */
    else if (self->mark.cut)
        send_continuation(self);
    else
        send_prompt(self);
}

static void check_process(step_t *self, const process_status_t *status)
{
    const session_t *session = &self->session;
    const hosted_process_t *stored = &self->work->bookmark.process;
    hosted_process_t *process = &self->mark.process;
    bool is_wanted = session_hosted_turn_is_running(session) && !session_is_ending(session);
    if (status->exit_result && status->drained)
        on_gone(self, status);
    else if (process->phase == PHASE_CLOSING)
        return;
    else if (status->trouble)
        lifecycle_give_up(self, "%s", status->trouble);
    else if (process->phase == PHASE_WORKING && !is_wanted)
        cancel(self);
    else if ((process->phase < PHASE_READY && !is_wanted) ||
             (process->phase == PHASE_READY && session->deleted))
        process->phase = PHASE_CLOSING;
    else if (status->overdue && process->phase == stored->phase &&
             process->awaited == stored->awaited)
        on_overdue(self);
}

void lifecycle_decide(step_t *self, const process_status_t *status)
{
    if (self->ended)
        return;
    /* A denial goes before the cancellation that it causes. */
    calls_pass_answers(self);
    if (self->mark.process.phase)
        check_process(self, status);
    if (self->ended || self->mark.process.phase > PHASE_READY || !session_is_hosted(&self->session))
        return;
    if (!self->session.run.started)
        start_turn(self);
    if (session_hosted_turn_is_running(&self->session))
        advance_turn(self, status);
}
