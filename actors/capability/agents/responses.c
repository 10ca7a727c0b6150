/* An agent's responses to troupe's requests, each of which moves its process to the next phase. */
#include "actors/capability/agents/step.h"
#include "proto/base/text.h"
#include "store/config/agents.h"
#include "store/config/redact.h"

#include <string.h>

enum {
    ACP_VERSION = 1,
    ACP_LOGIN_NEEDED = -32000,
    REASON_SIZE_MAX = 1000,
    CONVERSATION_SIZE_MAX = 4 * KIB,
};

static const char *reason_of(step_t *self, const jsonrpc_t *response)
{
    const char *detail = !response->data ? ""
                         : json_is(response->data, json_type_string)
                             ? json_object_get_string(response->data)
                             : json_text(self->arena, response->data);
    const char *whole =
        arena_printf(self->arena, *detail ? "%s (%s)" : "%s%s", response->error, detail);
    return text_line(self->arena,
                     step_sanitize(self, redact_servers(self->arena, self->servers,
                                                        (bytes_t){whole, strlen(whole)})),
                     REASON_SIZE_MAX);
}

static void open_conversation(step_t *self)
{
    bookmark_t *mark = &self->mark;
    bool reopens = lifecycle_can_reopen(mark);
    if (!reopens && mark->cut) {
        mark->conversation = NULL;
        lifecycle_give_up(self, "%s, and could not reopen its conversation; " STARTS_OVER,
                          mark->cut);
        return;
    }
    if (!reopens && mark->conversation && mark->prompted)
        step_notice(self, "The agent could not reopen its conversation, so it starts over.");
    if (!reopens)
        mark->conversation = NULL;
    mark->process.servers = self->editor_servers;
    lifecycle_ask(self, PHASE_OPENING,
                  !reopens        ? LETTER_NEW
                  : mark->resumes ? LETTER_RESUME
                                  : LETTER_LOAD);
}

static void on_initialized(step_t *self, json_object *result)
{
    bookmark_t *mark = &self->mark;
    if (json_int(result, "protocolVersion", 0) != ACP_VERSION) {
        lifecycle_give_up(self,
                          "speaks ACP version %.20s, and troupe speaks %d; install one that does",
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
    if (self->session.servers && !self->editor_servers)
        step_notice(self, "The agent starts without the editor's MCP servers, since their list is "
                          "lost; open the session there again.");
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
        lifecycle_give_up(self, "answered session/new with no \"sessionId\"");
}

/* Falls back from `session/resume` to `session/load`, and from that to a new conversation. */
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
    step_say_rest(self);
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
    lifecycle_end_turn(self, TURN_COMPLETED, reason_none, NULL);
}

static void on_error(step_t *self, const jsonrpc_t *response)
{
    hosted_process_t *process = &self->mark.process;
    const char *reason = reason_of(self, response);
    bool is_starting = process->phase == PHASE_GREETING || process->phase == PHASE_OPENING;
    /* Many programs use this code for any error at all, so the message quotes the agent. */
    if (response->code == ACP_LOGIN_NEEDED) {
        process->explained = true;
        lifecycle_give_up(self, "needs a login (%s); %s", reason,
                          agents_how_to_log_in(self->arena, self->session.agent, process->login));
    } else if (process->phase == PHASE_OPENING && self->mark.conversation) {
        on_not_reopened(self);
    } else if (is_starting) {
        lifecycle_give_up(self, "refused to start: %s", reason);
    } else {
        process->phase = PHASE_READY;
        lifecycle_fail_turn(self, arena_printf(self->arena, "failed: %s", reason));
    }
}

void responses_take(step_t *self, const jsonrpc_t *response)
{
    hosted_process_t *process = &self->mark.process;
    if (response->number != process->awaited || process->phase == PHASE_READY)
        return;
    if (response->error) {
        on_error(self, response);
    } else if (process->phase == PHASE_GREETING) {
        on_initialized(self, response->result);
    } else if (process->phase == PHASE_OPENING) {
        on_opened(self, response->result);
    } else {
        process->phase = PHASE_READY;
        if (session_hosted_turn_is_running(&self->session))
            complete_turn(self, response->result);
    }
}
