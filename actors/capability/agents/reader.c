/* Reads an agent's output, line by line. Outside a turn, as in the replay of a `session/load`, its
 * updates are dropped and its requests are declined. */
#include "actors/capability/agents/step.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "store/config/redact.h"

#include <string.h>

enum { JUNK_COUNT_MAX = 1000, JUNK_SIZE_MAX = 200 };

static const char *words_of(step_t *self, json_object *block)
{
    const char *text = step_text(self, block, "text");
    const char *uri = step_text(self, block, "uri");
    if (!text)
        text = step_text(self, json_get(block, "resource"), "text");
    return text ? text : uri ? uri : "";
}

static void on_chunk(step_t *self, json_object *update, event_type_t type)
{
    if (session_is_ending(&self->session))
        return;
    /* Some agents give a reply's thought an id of its own, so only the text's tells
     * replies apart. */
    const char *id = type == EVENT_TEXT ? json_str(update, "messageId") : NULL;
    if (id) {
        id = hash_text(self->arena, id);
        if (self->session.run.text_size && self->mark.message &&
            !text_equal(id, self->mark.message))
            step_end_message(self);
        self->mark.message = id;
    } else if (type == EVENT_THOUGHT && self->session.run.text_size) {
        step_end_message(self);
    }
    step_say(self, type, words_of(self, json_get(update, "content")));
}

/* The amount is the whole conversation's, or for some agents that of one process. */
static void on_usage(step_t *self, json_object *update)
{
    enum { DOLLARS_MAX = 1000000 };
    json_object *cost = json_get(update, "cost");
    json_object *given = json_get(cost, "amount");
    double amount = json_object_get_double(given);
    if (!(json_is(given, json_type_double) || json_is(given, json_type_int)) ||
        !text_equal(json_str(cost, "currency"), "USD") || !(amount >= 0 && amount < DOLLARS_MAX))
        return;
    double before = amount >= self->mark.cost.value ? self->mark.cost.value : 0;
    self->mark.unbilled = (dollars_t){true, self->mark.unbilled.value + amount - before};
    self->mark.cost = (dollars_t){true, amount};
}

/* Returns false for a kind of update that is not part of a turn's work. */
static bool take_work(step_t *self, const char *kind, json_object *update)
{
    if (text_equal(kind, "agent_message_chunk"))
        on_chunk(self, update, EVENT_TEXT);
    else if (text_equal(kind, "agent_thought_chunk"))
        on_chunk(self, update, EVENT_THOUGHT);
    else if (text_equal(kind, "tool_call") || text_equal(kind, "tool_call_update"))
        calls_on_update(self, update, text_equal(kind, "tool_call"));
    else if (text_equal(kind, "plan"))
        calls_on_plan(self, update);
    else
        return false;
    return true;
}

static void on_notification(step_t *self, const jsonrpc_t *message)
{
    json_object *params = message->params;
    if (text_equal(message->method, "$/cancel_request"))
        calls_on_withdrawal(self, json_text(self->arena, json_get(params, "requestId")));
    if (!text_equal(message->method, "session/update") ||
        !text_equal(json_str(params, "sessionId"), self->mark.conversation))
        return;
    json_object *update = json_get(params, "update");
    const char *kind = json_str(update, "sessionUpdate");
    if (text_equal(kind, "usage_update"))
        on_usage(self, update);
    else if (step_is_in_turn(self) && take_work(self, kind, update))
        self->mark.process.has_begun = true;
}

static void refuse_method(step_t *self, const char *id)
{
    buf_t line = {0};
    jsonrpc_put_error(&line, id, JSONRPC_UNKNOWN_METHOD, "troupe does not offer that method");
    step_post_text(self, &line);
}

/* Skips a line that is not JSON-RPC, such as a banner. Too many in a row show that it is no agent.
 */
static void on_junk(step_t *self, bytes_t line)
{
    hosted_process_t *process = &self->mark.process;
    if (!process->junk) {
        const char *text = redact_trouble(self->arena, self->program,
                                          redact_servers(self->arena, self->servers, line));
        process->junk =
            text_line(self->arena, redact_keys(self->arena, self->secrets, text), JUNK_SIZE_MAX);
        if (step_is_in_turn(self))
            step_notice(self, "Skipping what the agent prints that is not ACP, such as: %s",
                        process->junk);
    }
    if (++process->junk_count > JUNK_COUNT_MAX)
        lifecycle_give_up(self,
                          "keeps printing what is not ACP, such as \"%s\"; its command must "
                          "start it in ACP mode, with its logs on stderr",
                          process->junk);
}

static void take(step_t *self, bytes_t line)
{
    jsonrpc_t message = jsonrpc_parse(line.data, line.size, self->arena);
    if (message.kind != JSONRPC_MALFORMED)
        self->mark.process.junk_count = 0;
    if (message.kind == JSONRPC_MALFORMED && message.is_past_limit)
        lifecycle_give_up(self, "went past a limit: %s", message.error);
    else if (message.kind == JSONRPC_MALFORMED)
        on_junk(self, line);
    else if (message.kind == JSONRPC_NOTIFICATION)
        on_notification(self, &message);
    else if (message.kind == JSONRPC_RESPONSE)
        responses_take(self, &message);
    else if (text_equal(message.method, "session/request_permission"))
        calls_on_request(self, &message);
    else
        refuse_method(self, message.id);
}

void reader_take(step_t *self, bytes_t lines)
{
    hosted_process_t *process = &self->mark.process;
    const char *end;
    while (lines.size && !self->ended && process->phase != PHASE_CLOSING &&
           (end = memchr(lines.data, '\n', lines.size))) {
        size_t size = (size_t)(end - lines.data);
        if (strspn(lines.data, " \t\r") < size)
            take(self, (bytes_t){lines.data, size});
        process->offset += (int64_t)size + 1;
        lines = (bytes_t){end + 1, lines.size - size - 1};
    }
}
