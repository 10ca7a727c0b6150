/* A hosted agent's tool calls and permission requests. The agent runs its tools itself, so this
 * only logs them: each once and with one result, in whatever order its updates come. */
#include "actors/capability/agents/content.h"
#include "proto/base/text.h"
#include "proto/session/gate.h"
#include "proto/session/tools.h"

#include <string.h>

enum {
    TITLE_SIZE_MAX = 500,
    /* How many finished calls are remembered, so that a late update does not revive one. */
    OVER_COUNT_MAX = 32,
    /* One call is reserved for a plan. */
    OPEN_COUNT_MAX = REPLY_CALL_COUNT_MAX - 1,
};

static const char *name_of(json_object *update)
{
    static const char *const kinds[] = {"read",    "edit",  "delete", "move",       "search",
                                        "execute", "think", "fetch",  "switch_mode"};
    for (size_t i = 0; i < ARRAY_COUNT(kinds); i++)
        if (text_equal(kinds[i], json_str(update, "kind")))
            return kinds[i];
    return NULL;
}

static hosted_call_t *find(step_t *self, const char *id)
{
    for (size_t i = self->mark.calls.count; i-- > 0;)
        if (text_equal(self->mark.calls.items[i].id, id))
            return &self->mark.calls.items[i];
    return NULL;
}

/* Whether the call has its result, which the registry gives it on a denial or a stop. */
static bool is_over(const step_t *self, const hosted_call_t *call)
{
    return call->call && !session_call(&self->session, call->call);
}

/* Starts tracking a call. NULL, with a notice, if too many are open. */
static hosted_call_t *add(step_t *self, const char *id)
{
    hosted_call_list_t *calls = &self->mark.calls;
    size_t open_count = 0, over_count = 0;
    for (size_t i = calls->count; i-- > 0;) {
        if (!is_over(self, &calls->items[i]) || calls->items[i].rpc)
            open_count++;
        else if (++over_count > OVER_COUNT_MAX)
            LIST_DROP(calls, &calls->items[i]);
    }
    if (open_count >= OPEN_COUNT_MAX) {
        step_notice(self,
                    "The agent has %d calls open, which is the limit. One more is not shown, and "
                    "gets no permission.",
                    OPEN_COUNT_MAX);
        return NULL;
    }
    hosted_call_t *call = LIST_PUSH(self->arena, calls);
    call->id = id;
    return call;
}

static void absorb(step_t *self, hosted_call_t *call, json_object *update)
{
    const char *title = step_text(self, update, "title");
    const char *output = content_output(self, update);
    const char *diff = content_diff(self, update);
    if (title)
        call->title = text_line(self->arena, title, TITLE_SIZE_MAX);
    call->name = name_of(update) ? name_of(update) : call->name;
    call->output = output ? output : call->output;
    call->diff = diff ? diff : call->diff;
}

static const char *announce(step_t *self, tool_called_event_t called)
{
    step_end_message(self);
    called.call = session_next_call(&self->session, self->arena);
    step_emit(self, (event_t){EVENT_TOOL_CALLED, .tool_called = called});
    return called.call;
}

static void announce_once(step_t *self, hosted_call_t *call, const char *input)
{
    const char *name = call->name ? call->name : "other";
    if (!call->call)
        call->call =
            announce(self, (tool_called_event_t){.name = name,
                                                 .input = input ? input : "{}",
                                                 .title = call->title ? call->title : name});
}

static void start(step_t *self, const char *call)
{
    step_emit(self, (event_t){EVENT_TOOL_STARTED, .tool_started = {call, NAME_AGENTS}});
}

/* Answers a permission request with one of its options, or as cancelled if `option` is NULL. */
static void reply(step_t *self, const char *rpc, const char *option)
{
    buf_t line = {0};
    if (option)
        jsonrpc_put_result(&line, rpc, "{'outcome':{'outcome':'selected','optionId':%s}}", option);
    else
        jsonrpc_put_result(&line, rpc, "{'outcome':{'outcome':'cancelled'}}");
    step_post_text(self, &line);
}

static void answer(step_t *self, hosted_call_t *call, const char *option)
{
    reply(self, call->rpc, option);
    call->rpc = call->request = call->allow = call->always = call->deny = NULL;
}

static void withdraw(step_t *self, hosted_call_t *call)
{
    const call_t *open = session_call(&self->session, call->call);
    if (open && open->phase == CALL_ASKING)
        step_emit(self, (event_t){EVENT_REQUEST_CLOSED, .request_closed.request = open->request});
    if (call->rpc)
        answer(self, call, NULL);
}

static void finish(step_t *self, hosted_call_t *call, result_t status, const char *output)
{
    withdraw(self, call);
    if (status == RESULT_OK || status == RESULT_ERROR)
        start(self, call->call);
    step_emit(self, (event_t){EVENT_TOOL_FINISHED,
                              .tool_finished = {.call = call->call,
                                                .status = status,
                                                .output = output ? output : "",
                                                .diff = status == RESULT_OK ? call->diff : NULL}});
    *call = (hosted_call_t){.id = call->id, .call = call->call};
}

void calls_on_update(step_t *self, json_object *update, bool is_new)
{
    const char *id = content_id(self, update);
    const char *status = json_str(update, "status");
    hosted_call_t *call = find(self, id);
    if (call && is_over(self, call) && !is_new)
        return;
    /* An update for an unknown call starts one, if it has a title. */
    if (!call || is_over(self, call))
        call = is_new || json_str(update, "title") ? add(self, id) : NULL;
    if (!call)
        return;
    absorb(self, call, update);
    /* Most agents tell of a call while the model is still writing its input. */
    const char *input = content_input(self, update);
    if (input || (status && !text_equal(status, "pending")))
        announce_once(self, call, input);
    if (text_equal(status, "in_progress"))
        start(self, call->call);
    else if (text_equal(status, "completed"))
        finish(self, call, RESULT_OK, call->output);
    else if (text_equal(status, "failed"))
        finish(self, call, session_is_ending(&self->session) ? RESULT_CANCELLED : RESULT_ERROR,
               call->output);
}

void calls_on_plan(step_t *self, json_object *update)
{
    buf_t input = {0};
    json_format(&input, "{'entries':%o}", json_get(update, "entries"));
    const char *text = step_sanitize(self, (bytes_t){input.data, input.size});
    buf_free(&input);
    if (tool_check(self->arena, "plan", json_parse_object(self->arena, text), &(err_t){0}) != 0)
        return;
    hosted_call_t call = {.call =
                              announce(self, (tool_called_event_t){.name = "plan", .input = text})};
    finish(self, &call, RESULT_OK, "The user can see the plan.");
}

/* Requests. */

static const char *option_of(const jsonrpc_t *request, const char *kind, const char *other_kind)
{
    json_object *options = json_get(request->params, "options");
    const char *second_best = NULL;
    for (size_t i = 0; i < json_count(options); i++) {
        json_object *option = json_at(options, i);
        if (text_equal(json_str(option, "kind"), kind))
            return json_str(option, "optionId");
        if (!second_best && other_kind && text_equal(json_str(option, "kind"), other_kind))
            second_best = json_str(option, "optionId");
    }
    return second_best;
}

/* Grants, refuses or opens the agent's request for a permission, unless it must wait at the gate.
 */
static void pass_gate(step_t *self, hosted_call_t *call)
{
    const call_t *open = session_call(&self->session, call->call);
    if (!open || session_is_ending(&self->session)) {
        answer(self, call, NULL);
        return;
    }
    if (gate_wait(&self->session, open))
        return;
    const char *command = json_str(json_parse_object(self->arena, call->input), "command");
    verdict_t verdict = {
        .decision = self->session.mode == MODE_AUTO ? DECISION_ALLOW : DECISION_ASK,
        .summary = call->title ? call->title
                   : command   ? command
                               : "a call that the agent did not name",
        .detail = call->diff    ? call->diff
                  : command     ? command
                  : call->input ? call->input
                                : call->output,
        .agent_remembers = call->always,
    };
    event_t next = gate_decide(self->arena, gate_state(&self->session, open), call->call,
                               NAME_AGENTS, &verdict);
    call->input = NULL;
    call->granted = next.type == EVENT_TOOL_STARTED;
    if (next.type == EVENT_TOOL_FINISHED) {
        answer(self, call, call->deny);
        finish(self, call, next.tool_finished.status, next.tool_finished.output);
    } else if (next.type == EVENT_REQUEST_OPENED) {
        next.request_opened.request = call->call; /* until the registry names it */
        if (!step_emit(self, next))
            answer(self, call, NULL);
    }
}

void calls_on_request(step_t *self, const jsonrpc_t *request)
{
    json_object *update = json_get(request->params, "toolCall");
    const char *id = content_id(self, update);
    hosted_call_t *call = NULL;
    if (step_is_in_turn(self) && !session_is_ending(&self->session)) {
        self->mark.process.has_begun = true;
        call = find(self, id);
        if (!call || call->rpc || is_over(self, call))
            call = add(self, id);
    }
    if (!call) {
        reply(self, request->id, NULL);
        return;
    }
    absorb(self, call, update);
    call->input = content_input(self, update);
    announce_once(self, call, call->input);
    call->rpc = request->id;
    call->allow = option_of(request, "allow_once", "allow_always");
    call->always = option_of(request, "allow_always", NULL);
    call->deny = option_of(request, "reject_once", "reject_always");
    call->granted = false;
    pass_gate(self, call);
}

void calls_on_withdrawal(step_t *self, const char *id)
{
    LIST_EACH (call, &self->mark.calls)
        if (text_equal(call->rpc, id))
            withdraw(self, call);
}

static const request_closed_event_t *closing_of(const step_t *self, const hosted_call_t *call)
{
    LIST_EACH (event, &self->work->called)
        if (event->type == EVENT_REQUEST_CLOSED &&
            text_equal(event->request_closed.request, call->request))
            return &event->request_closed;
    return NULL;
}

static void pass_answer(step_t *self, hosted_call_t *call, request_closed_event_t closed)
{
    if (text_equal(closed.answer, ANSWER_DENY)) {
        answer(self, call, call->deny);
        if (closed.text)
            step_notice(self, "The agent has been told no. ACP cannot give it the reason; send "
                              "that as a prompt.");
    } else if (!closed.answer || !step_is_in_turn(self) || session_is_ending(&self->session)) {
        answer(self, call, NULL);
    } else if (!self->session.paused) {
        answer(self, call,
               text_equal(closed.answer, ANSWER_ALWAYS) && call->always ? call->always
                                                                        : call->allow);
        start(self, call->call);
    }
}

void calls_pass_answers(step_t *self)
{
    LIST_EACH (call, &self->mark.calls) {
        if (call->rpc && !call->granted && !call->request)
            pass_gate(self, call);
        const request_closed_event_t *closed = closing_of(self, call);
        if (call->rpc && (closed || call->granted))
            pass_answer(self, call,
                        closed ? *closed : (request_closed_event_t){.answer = ANSWER_ALLOW});
    }
}

void calls_abandon(step_t *self)
{
    bool is_stopped = session_is_ending(&self->session);
    LIST_EACH (call, &self->mark.calls) {
        if (call->rpc)
            finish(self, call, RESULT_CANCELLED, OUTCOME_CANCELLED);
        else if (is_stopped && call->call)
            finish(self, call, RESULT_CANCELLED,
                   "The turn was stopped before this call had its result.");
        else if (call->call)
            finish(self, call, RESULT_UNKNOWN, "The agent never said what became of this call.");
    }
    self->mark.calls.count = 0;
}
