/* A hosted agent's tool calls and permission requests. The agent runs its tools itself, so this
 * only logs them: each once and with one result, in whatever order its updates come. */
#include "actors/capability/agents/step.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/os/clip.h"
#include "proto/session/gate.h"
#include "proto/session/tools.h"

#include <inttypes.h>
#include <string.h>

enum {
    TITLE_SIZE_MAX = 500,
    /* How many finished calls are remembered, so that a late update does not revive one. */
    OVER_COUNT_MAX = 32,
    /* One call is reserved for a plan. */
    OPEN_COUNT_MAX = REPLY_CALL_COUNT_MAX - 1,
};

/* What an update shows of a call. */

/* A hash of the update's `toolCallId`, which may be any value. */
static const char *id_of(step_t *self, json_object *update)
{
    return hash_text(self->arena, json_text(self->arena, json_get(update, "toolCallId")));
}

static const char *clipped(step_t *self, buf_t *text, json_object *update, const char *what)
{
    const char *all = buf_finish(text, self->arena);
    const char *name =
        arena_printf(self->arena, "%s-%" PRId64 "-%s", what, self->mark.turn, id_of(self, update));
    return *all ? clip_saving(self->arena, all, self->output, name, RESULT_SIZE_MAX) : NULL;
}

static const char *json_presentable(step_t *self, json_object *value)
{
    const char *text = json_is(value, json_type_string) ? json_object_get_string(value)
                                                        : json_text(self->arena, value);
    return step_sanitize(self, (bytes_t){text, strlen(text)});
}

/* The output in a `tool_call` or its update, bounded in size; NULL if it has none. */
static const char *output_of(step_t *self, json_object *update)
{
    json_object *items = json_get(update, "content");
    json_object *raw = json_get(update, "rawOutput");
    buf_t out = {0};
    for (size_t i = 0; i < json_count(items); i++) {
        const char *text = step_text(self, json_get(json_at(items, i), "content"), "text");
        if (text)
            buf_printf(&out, "%s%s", out.size ? "\n" : "", text);
    }
    if (!out.size && raw)
        buf_puts(&out, json_presentable(self, raw));
    return clipped(self, &out, update, "output");
}

static size_t line_size(const char *text)
{
    size_t size = strcspn(text, "\n");
    return size + (text[size] != 0);
}

static size_t put_lines(buf_t *out, char sign, const char *text, size_t size)
{
    size_t count = 0;
    for (const char *at = text; at < text + size; at += line_size(at), count++)
        buf_printf(out, "%c%.*s\n", sign, (int)strcspn(at, "\n"), at);
    return count;
}

/* One hunk, from the first line that differs to the last. An agent may give whole files. */
static void put_diff(buf_t *out, const char *path, const char *old, const char *new)
{
    size_t first = 1;
    for (size_t size; *old && (size = line_size(old)) == line_size(new) && !memcmp(old, new, size);
         first++) {
        old += size;
        new += size;
    }
    size_t old_size = strlen(old);
    size_t new_size = strlen(new);
    size_t shared = 0;
    for (size_t i = 1; i <= old_size && i <= new_size && old[old_size - i] == new[new_size - i];
         i++)
        if ((i == old_size || old[old_size - i - 1] == '\n') &&
            (i == new_size || new[new_size - i - 1] == '\n'))
            shared = i;
    buf_t lines = {0};
    size_t old_count = put_lines(&lines, '-', old, old_size - shared);
    size_t new_count = put_lines(&lines, '+', new, new_size - shared);
    buf_printf(out, "--- %s\n+++ %s\n@@ -%zu,%zu +%zu,%zu @@\n%s", path, path, first - !old_count,
               old_count, first - !new_count, new_count, buf_text(&lines));
    buf_free(&lines);
}

/* The update's diff, likewise. */
static const char *diff_of(step_t *self, json_object *update)
{
    json_object *items = json_get(update, "content");
    buf_t out = {0};
    for (size_t i = 0; i < json_count(items); i++) {
        json_object *item = json_at(items, i);
        const char *path = step_text(self, item, "path");
        const char *old = step_text(self, item, "oldText");
        const char *new = step_text(self, item, "newText");
        if (path && new)
            put_diff(&out, path, old ? old : "", new);
    }
    return clipped(self, &out, update, "diff");
}

/* The update's `rawInput`, if that is an object that is not empty; otherwise NULL. */
static const char *input_of(step_t *self, json_object *update)
{
    json_object *input = json_get(update, "rawInput");
    /* opencode gives a command's folder before the model has written the command. */
    if (!json_is(input, json_type_object) ||
        json_object_object_length(input) == (json_get(input, "cwd") != NULL))
        return NULL;
    const char *text = json_presentable(self, input);
    /* Redaction may have broken the JSON. */
    return json_parse_object(self->arena, text) ? text : "{}";
}

static const char *name_of(json_object *update)
{
    static const char *const kinds[] = {"read",    "edit",  "delete", "move",       "search",
                                        "execute", "think", "fetch",  "switch_mode"};
    for (size_t i = 0; i < ARRAY_COUNT(kinds); i++)
        if (text_equal(kinds[i], json_str(update, "kind")))
            return kinds[i];
    return NULL;
}

/* Calls. */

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
    const char *output = output_of(self, update);
    const char *diff = diff_of(self, update);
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
    step_emit(self, (event_t){EVENT_TOOL_STARTED, .tool_started = {call, .ledger = NAME_AGENTS}});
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
    const char *id = id_of(self, update);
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
    const char *input = input_of(self, update);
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
    if (!tool_input_fits("plan", json_parse_object(self->arena, text)))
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
    const char *id = id_of(self, update);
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
    call->input = input_of(self, update);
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
