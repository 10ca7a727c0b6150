/* The life of an agent's process, and of a turn in it:
 *
 *   none -> greeting -> opening -> ready <-> working -> cancelling -> ready
 *
 * From any of these it may go to `closing`, or die. The next process starts only from none, so a
 * session never has two. */
#include "actors/capability/agents/step.h"
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "store/config/agents.h"

enum {
    /* With the keeper's grace it is under ENDING_GRACE_MS, so a turn ends after its agent has. */
    CANCEL_PATIENCE_MS = 1500,
    /* What prints something else in place of its greeting is most likely no agent. */
    JUNK_PATIENCE_MS = 10 * SECOND_MS,
};

#define CONTINUE_PROMPT                                                                            \
    "Your process was restarted in the middle of your work. Continue from where you left off. A "  \
    "tool call that was under way may or may not have had its effect, so check before you repeat " \
    "it."

bool life_can_reopen(const bookmark_t *mark)
{
    return mark->conversation && (mark->resumes || mark->loads);
}

void life_ask(step_t *self, hosted_phase_t phase, letter_kind_t kind)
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

void life_end_turn(step_t *self, turn_status_t status, reason_t reason, const char *message)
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

void life_fail_turn(step_t *self, const char *what)
{
    bool was_cut = self->mark.cut && !session_is_ending(&self->session);
    const char *message = arena_printf(self->arena, "the agent %s %s", self->session.agent, what);
    if (was_cut)
        interrupt(self, false);
    life_end_turn(self, TURN_FAILED, was_cut ? REASON_RESTART : REASON_ERROR, message);
}

void life_give_up(step_t *self, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    self->mark.process.failure = arena_vprintf(self->arena, format, args);
    va_end(args);
    self->mark.process.phase = PHASE_CLOSING;
}

/* The end of a process. */

/* Why a turn whose agent has gone may not go on, or NULL. */
static const char *bar_to_going_on(step_t *self)
{
    if (self->mark.cut && !life_can_reopen(&self->mark)) {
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

static void on_gone(step_t *self, const standing_t *standing)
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
    if (was.failure || standing->trouble) {
        life_fail_turn(self, arena_printf(self->arena, "%s%s",
                                          was.failure ? was.failure : standing->trouble,
                                          was.explained ? "" : standing->last_words));
        return;
    }
    if (was.phase == PHASE_CLOSING)
        return;
    if (standing->by_itself && (was.phase == PHASE_GREETING || was.phase == PHASE_OPENING)) {
        const char *junk =
            was.junk
                ? arena_printf(self->arena, " after printing \"%s\", which is not ACP", was.junk)
                : "";
        life_fail_turn(
            self, arena_printf(self->arena, "%s%s%s", standing->fate, junk, standing->last_words));
        return;
    }
    bool had_prompt = was.phase == PHASE_WORKING && was.awaited == was.prompt;
    /* A turn that is not marked as cut starts with its prompt in the next process. */
    if (had_prompt && standing->delivery == DELIVERY_UNREAD)
        mark->prompted = mark->turn - 1;
    else if (was.phase == PHASE_WORKING)
        mark->cut = standing->fate;
    const char *bar = bar_to_going_on(self);
    /* Sending it again might do the work twice, and saying "continue" might do none. */
    if (!bar && had_prompt && standing->delivery == DELIVERY_UNKNOWN && !was.has_begun)
        bar = "whether it had read the prompt is not known, so check, and send it again if need be";
    if (bar)
        life_fail_turn(
            self, arena_printf(self->arena, "%s; %s%s", standing->fate, bar, standing->last_words));
}

/* Time. */

int64_t life_patience_ms(const bookmark_t *mark)
{
    const hosted_process_t *process = &mark->process;
    if (process->phase == PHASE_GREETING && process->junk && mark->start_ms > JUNK_PATIENCE_MS)
        return JUNK_PATIENCE_MS;
    if (process->phase == PHASE_GREETING || process->phase == PHASE_OPENING)
        return mark->start_ms;
    if (process->phase == PHASE_CANCELLING)
        return CANCEL_PATIENCE_MS;
    return process->phase == PHASE_READY && life_can_reopen(mark) ? mark->idle_ms : 0;
}

static void on_overdue(step_t *self)
{
    hosted_process_t *process = &self->mark.process;
    if (process->phase == PHASE_GREETING && process->junk)
        life_give_up(self, "printed \"%s\" and no ACP; its command must start it in ACP mode",
                     process->junk);
    else if (process->phase == PHASE_GREETING || process->phase == PHASE_OPENING)
        life_give_up(self,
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

static void launch(step_t *self, const standing_t *standing)
{
    if (!self->program || !self->program->command) {
        life_fail_turn(self, "was named with no command; send the prompt again with `troupe run`");
        return;
    }
    step_emit(self, (event_t){.type = EVENT_HOSTING_STARTED});
    self->mark.launches++;
    self->mark.process = (hosted_process_t){.boot = standing->boot};
    life_ask(self, PHASE_GREETING, LETTER_INITIALIZE);
}

static void send_prompt(step_t *self)
{
    const prompt_event_t *prompt = work_prompt(self->work);
    if (!prompt) {
        life_fail_turn(self, "cannot be given a prompt that is damaged in the log; send it again");
        return;
    }
    LIST_EACH (attachment, &prompt->attachments) {
        if (!attachment->text && !self->mark.process.sees_images) {
            life_fail_turn(self, "takes no images; name the file in the prompt instead");
            return;
        }
    }
    life_ask(self, PHASE_WORKING, LETTER_PROMPT);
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

/* For a turn that has started, and that no process is at work on. */
static void advance_turn(step_t *self, const standing_t *standing)
{
    const session_t *session = &self->session;
    const turn_t *turn = session_current(session);
    hosted_process_t *process = &self->mark.process;
    bool may_begin = !session->paused && !turn->prepare && !turn->needs_point &&
                     !session_awaits_worktree(session);
    if (session_is_ending(session))
        life_end_turn(self, TURN_STOPPED, REASON_USER, NULL);
    else if (standing->lacking)
        life_end_turn(self, TURN_FAILED, REASON_ERROR, standing->lacking);
    else if (may_begin && !process->phase)
        launch(self, standing);
    else if (!may_begin || process->phase != PHASE_READY || !standing->drained ||
             standing->has_exited)
        return;
    else if (!text_equal(process->servers, session->servers) && life_can_reopen(&self->mark))
        process->phase = PHASE_CLOSING; /* it takes MCP servers only as it opens a conversation */
    else if (self->mark.cut)
        send_continuation(self);
    else
        send_prompt(self);
}

static void tend_process(step_t *self, const standing_t *standing)
{
    const session_t *session = &self->session;
    const hosted_process_t *stored = &self->work->bookmark.process;
    hosted_process_t *process = &self->mark.process;
    bool is_wanted = session_hosted_turn_is_running(session) && !session_is_ending(session);
    if (standing->fate && standing->drained)
        on_gone(self, standing);
    else if (process->phase == PHASE_CLOSING)
        return;
    else if (standing->trouble)
        life_give_up(self, "%s", standing->trouble);
    else if (process->phase == PHASE_WORKING && !is_wanted)
        cancel(self);
    else if ((process->phase < PHASE_READY && !is_wanted) ||
             (process->phase == PHASE_READY && session->deleted))
        process->phase = PHASE_CLOSING;
    else if (standing->overdue && process->phase == stored->phase &&
             process->awaited == stored->awaited)
        on_overdue(self);
}

void life_decide(step_t *self, const standing_t *standing)
{
    if (self->ended)
        return;
    /* A denial goes before the cancellation that it causes. */
    calls_pass_answers(self);
    if (self->mark.process.phase)
        tend_process(self, standing);
    if (self->ended || self->mark.process.phase > PHASE_READY || !session_is_hosted(&self->session))
        return;
    if (!self->session.run.started)
        start_turn(self);
    if (session_hosted_turn_is_running(&self->session))
        advance_turn(self, standing);
}
