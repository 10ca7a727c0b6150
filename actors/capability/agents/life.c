/* The life of an agent's process, and of a turn in it:
 *
 *   none -> greeting -> opening -> ready <-> working -> cancelling -> ready
 *
 * From any of these it may go to `closing`, or die. The next process starts only from none, so a
 * session never has two. */
#include "actors/capability/agents/step.h"
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "store/agents.h"
#include "store/redact.h"

#include <string.h>

enum {
    ACP_VERSION = 1,
    ACP_LOGIN_NEEDED = -32000,
    /* With the keeper's grace it is under ENDING_GRACE_MS, so a turn ends after its agent has. */
    CANCEL_PATIENCE_MS = 1500,
    /* What prints something else in place of its greeting is most likely no agent. */
    JUNK_PATIENCE_MS = 10 * SECOND_MS,
    REASON_SIZE_MAX = 1000,
    CONVERSATION_SIZE_MAX = 4 * KIB,
};

#define STARTS_OVER "the next prompt starts over, without this conversation"
#define CONTINUE_PROMPT                                                                            \
    "Your process was restarted in the middle of your work. Continue from where you left off. A "  \
    "tool call that was under way may or may not have had its effect, so check before you repeat " \
    "it."

static bool can_reopen(const bookmark_t *mark)
{
    return mark->conversation && (mark->resumes || mark->loads);
}

static void ask(step_t *self, hosted_phase_t phase, letter_kind_t kind)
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

static void fail_turn(step_t *self, const char *what)
{
    bool was_cut = self->mark.cut && !session_is_ending(&self->session);
    const char *message = arena_printf(self->arena, "the agent %s %s", self->session.agent, what);
    if (was_cut)
        interrupt(self, false);
    step_end_turn(self, TURN_FAILED, was_cut ? REASON_RESTART : REASON_ERROR, message);
}

void life_give_up(step_t *self, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    self->mark.process.failure = arena_vprintf(self->arena, format, args);
    va_end(args);
    self->mark.process.phase = PHASE_CLOSING;
}

static const char *reason_of(step_t *self, const jsonrpc_t *response)
{
    const char *detail = !response->data ? ""
                         : json_is(response->data, json_type_string)
                             ? json_object_get_string(response->data)
                             : json_text(self->arena, response->data);
    const char *whole =
        arena_printf(self->arena, *detail ? "%s (%s)" : "%s%s", response->error, detail);
    return text_line(self->arena,
                     step_presentable(self, redact_servers(self->arena, self->servers,
                                                           (bytes_t){whole, strlen(whole)})),
                     REASON_SIZE_MAX);
}

/* Responses. */

static void open_conversation(step_t *self)
{
    bookmark_t *mark = &self->mark;
    bool reopens = can_reopen(mark);
    if (!reopens && mark->cut) {
        mark->conversation = NULL;
        life_give_up(self, "%s, and could not reopen its conversation; " STARTS_OVER, mark->cut);
        return;
    }
    if (!reopens && mark->conversation && mark->prompted)
        step_notice(self, "The agent could not reopen its conversation, so it starts over.");
    if (!reopens)
        mark->conversation = NULL;
    mark->process.servers = self->session.servers;
    ask(self, PHASE_OPENING, !reopens ? LETTER_NEW : mark->resumes ? LETTER_RESUME : LETTER_LOAD);
}

static void on_greeted(step_t *self, json_object *result)
{
    bookmark_t *mark = &self->mark;
    if (json_int(result, "protocolVersion", 0) != ACP_VERSION) {
        life_give_up(self, "speaks ACP version %.20s, and troupe speaks %d; install one that does",
                     json_text(self->arena, json_get(result, "protocolVersion")), ACP_VERSION);
        return;
    }
    json_object *offers = json_get(result, "agentCapabilities");
    const char *login = step_text(self, json_at(json_get(result, "authMethods"), 0), "description");
    mark->resumes =
        json_is(json_get(json_get(offers, "sessionCapabilities"), "resume"), json_type_object);
    mark->loads = json_flag(offers, "loadSession");
    mark->process.sees_images = json_flag(json_get(offers, "promptCapabilities"), "image");
    mark->process.speaks_http = json_flag(json_get(offers, "mcpCapabilities"), "http");
    mark->process.login = login ? text_line(self->arena, login, REASON_SIZE_MAX) : NULL;
    open_conversation(self);
}

static void on_opened(step_t *self, json_object *result)
{
    bookmark_t *mark = &self->mark;
    const char *id = json_str(result, "sessionId");
    if (!mark->conversation && id && strlen(id) <= CONVERSATION_SIZE_MAX) {
        mark->conversation = id;
        mark->cost = (dollars_t){0};
    }
    if (mark->conversation)
        mark->process.phase = PHASE_READY;
    else
        life_give_up(self, "answered session/new with no \"sessionId\"");
}

/* Each way that fails is struck out, until only a new conversation is left. */
static void on_not_reopened(step_t *self)
{
    if (self->mark.resumes)
        self->mark.resumes = false;
    else
        self->mark.loads = false;
    open_conversation(self);
}

static usage_t usage_of(json_object *given)
{
    int64_t counts[4];
    static const char *const keys[] = {"inputTokens", "outputTokens", "cachedReadTokens",
                                       "cachedWriteTokens"};
    for (size_t i = 0; i < ARRAY_COUNT(keys); i++) {
        int64_t count = json_int(given, keys[i], 0);
        counts[i] = count > 0 && count <= INT32_MAX ? count : 0;
    }
    return (usage_t){counts[0] + counts[2] + counts[3], counts[1], counts[2], counts[3]};
}

static const struct {
    const char *stop_reason;
    finish_t finish;
    const char *notice;
} endings[] = {
    {"max_tokens", FINISH_LENGTH,
     "The reply was cut at the agent's limit on output; prompt it to go on."},
    {"max_turn_requests", FINISH_DONE,
     "The agent stopped at its limit on requests; prompt it to go on."},
    {"refusal", FINISH_REFUSAL, "The agent or its model refused to go on with this reply."},
    {"cancelled", FINISH_DONE, "The agent broke off its turn."},
};

static void complete_turn(step_t *self, json_object *result)
{
    message_ended_event_t ended = {.message = session_message(&self->session, self->arena),
                                   .finish = FINISH_DONE,
                                   .usage = usage_of(json_get(result, "usage")),
                                   .cost = self->mark.unbilled};
    const char *notice = NULL;
    for (size_t i = 0; i < ARRAY_COUNT(endings); i++) {
        if (text_equal(endings[i].stop_reason, json_str(result, "stopReason"))) {
            ended.finish = endings[i].finish;
            notice = endings[i].notice;
        }
    }
    /* A reply that a stop cut has no end. Its cost goes with the next. */
    if (!session_is_ending(&self->session) &&
        step_emit(self, (event_t){EVENT_MESSAGE_ENDED, .message_ended = ended})) {
        self->mark.unbilled = (dollars_t){0};
        if (notice)
            step_notice(self, "%s", notice);
    }
    step_end_turn(self, TURN_COMPLETED, reason_none, NULL);
}

static void on_error(step_t *self, const jsonrpc_t *response)
{
    hosted_process_t *process = &self->mark.process;
    const char *reason = reason_of(self, response);
    bool is_starting = process->phase == PHASE_GREETING || process->phase == PHASE_OPENING;
    /* Many programs use that code for any error at all, so the agent's own words stay. */
    if (response->code == ACP_LOGIN_NEEDED) {
        process->explained = true;
        life_give_up(self, "needs a login (%s); %s", reason,
                     agents_how_to_log_in(self->arena, self->session.agent, process->login));
    } else if (process->phase == PHASE_OPENING && self->mark.conversation) {
        on_not_reopened(self);
    } else if (is_starting) {
        life_give_up(self, "refused to start: %s", reason);
    } else {
        process->phase = PHASE_READY;
        fail_turn(self, arena_printf(self->arena, "failed: %s", reason));
    }
}

void life_on_response(step_t *self, const jsonrpc_t *response)
{
    hosted_process_t *process = &self->mark.process;
    if (response->number != process->awaited || process->phase == PHASE_READY)
        return;
    if (response->error) {
        on_error(self, response);
    } else if (process->phase == PHASE_GREETING) {
        on_greeted(self, response->result);
    } else if (process->phase == PHASE_OPENING) {
        on_opened(self, response->result);
    } else {
        process->phase = PHASE_READY;
        if (session_is_relayed(&self->session))
            complete_turn(self, response->result);
    }
}

/* The end of a process. */

/* Why a turn whose agent has gone may not go on, or NULL. */
static const char *bar_to_going_on(step_t *self)
{
    if (self->mark.cut && !can_reopen(&self->mark)) {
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

static void on_gone(step_t *self, const sight_t *sight)
{
    bookmark_t *mark = &self->mark;
    hosted_process_t was = mark->process;
    mark->process = (hosted_process_t){0};
    calls_abandon(self);
    mark->letters.count = 0;
    step_emit(self, (event_t){.type = EVENT_HOSTING_ENDED});
    if (!session_is_relayed(&self->session) || session_is_ending(&self->session))
        return;
    if (was.failure || sight->trouble) {
        fail_turn(self,
                  arena_printf(self->arena, "%s%s", was.failure ? was.failure : sight->trouble,
                               was.explained ? "" : sight->last_words));
        return;
    }
    if (was.phase == PHASE_CLOSING)
        return;
    if (sight->by_itself && (was.phase == PHASE_GREETING || was.phase == PHASE_OPENING)) {
        const char *junk =
            was.junk
                ? arena_printf(self->arena, " after printing \"%s\", which is not ACP", was.junk)
                : "";
        fail_turn(self, arena_printf(self->arena, "%s%s%s", sight->fate, junk, sight->last_words));
        return;
    }
    if (was.phase == PHASE_WORKING)
        mark->cut = sight->fate;
    const char *bar = bar_to_going_on(self);
    if (bar)
        fail_turn(self, arena_printf(self->arena, "%s; %s%s", sight->fate, bar, sight->last_words));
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
    return process->phase == PHASE_READY && can_reopen(mark) ? mark->idle_ms : 0;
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

static void launch(step_t *self, const sight_t *sight)
{
    if (!self->program || !self->program->command) {
        fail_turn(self, "was named with no command; send the prompt again with `troupe run`");
        return;
    }
    step_emit(self, (event_t){.type = EVENT_HOSTING_STARTED});
    self->mark.launches++;
    self->mark.process = (hosted_process_t){.boot = sight->boot};
    ask(self, PHASE_GREETING, LETTER_INITIALIZE);
}

static void send_prompt(step_t *self)
{
    const prompt_event_t *prompt = work_prompt(self->work);
    if (!prompt) {
        fail_turn(self, "cannot be given a prompt that is damaged in the log; send it again");
        return;
    }
    LIST_EACH (attachment, &prompt->attachments) {
        if (!attachment->text && !self->mark.process.sees_images) {
            fail_turn(self, "takes no images; name the file in the prompt instead");
            return;
        }
    }
    ask(self, PHASE_WORKING, LETTER_PROMPT);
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
static void advance_turn(step_t *self, const sight_t *sight)
{
    const session_t *session = &self->session;
    const turn_t *turn = session_current(session);
    hosted_process_t *process = &self->mark.process;
    bool may_begin =
        !session->paused && !turn->prepare && !turn->unsaved && !session_awaits_worktree(session);
    if (session_is_ending(session))
        step_end_turn(self, TURN_STOPPED, REASON_USER, NULL);
    else if (sight->lacking)
        step_end_turn(self, TURN_FAILED, REASON_ERROR, sight->lacking);
    else if (may_begin && !process->phase)
        launch(self, sight);
    else if (!may_begin || process->phase != PHASE_READY || !sight->drained || sight->has_exited)
        return;
    else if (!text_equal(process->servers, session->servers) && can_reopen(&self->mark))
        process->phase = PHASE_CLOSING; /* it takes MCP servers only as it opens a conversation */
    else if (self->mark.cut)
        send_continuation(self);
    else
        send_prompt(self);
}

static void tend_process(step_t *self, const sight_t *sight)
{
    const session_t *session = &self->session;
    const hosted_process_t *stored = &self->work->bookmark.process;
    hosted_process_t *process = &self->mark.process;
    bool is_wanted = session_is_relayed(session) && !session_is_ending(session);
    if (sight->fate && sight->drained)
        on_gone(self, sight);
    else if (process->phase == PHASE_CLOSING)
        return;
    else if (sight->trouble)
        life_give_up(self, "%s", sight->trouble);
    else if (process->phase == PHASE_WORKING && !is_wanted)
        cancel(self);
    else if ((process->phase < PHASE_READY && !is_wanted) ||
             (process->phase == PHASE_READY && session->deleted))
        process->phase = PHASE_CLOSING;
    else if (sight->overdue && process->phase == stored->phase &&
             process->awaited == stored->awaited)
        on_overdue(self);
}

void life_decide(step_t *self, const sight_t *sight)
{
    if (self->ended)
        return;
    /* A denial goes before the cancellation that it causes. */
    calls_pass_answers(self);
    if (self->mark.process.phase)
        tend_process(self, sight);
    if (self->ended || self->mark.process.phase > PHASE_READY || !session_is_hosted(&self->session))
        return;
    if (!self->session.run.started)
        start_turn(self);
    if (session_is_relayed(&self->session))
        advance_turn(self, sight);
}
