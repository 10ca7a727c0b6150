#include "tests/support/acp.h"

#include "proto/base/text.h"
#include "proto/net/jsonrpc.h"

#include <json-c/linkhash.h>

static json_object *new_array(void)
{
    return parse_json("[]");
}

static const char *filled(const char *template, va_list args)
{
    buf_t text = {0};
    json_vformat(&text, template, args);
    return buf_finish(&text, test_arena());
}

static void send_line(acp_t *self, buf_t *line)
{
    command_type(self->command, buf_finish(line, test_arena()));
}

/* A call's `rawInput` is the model's own, and is passed on as it is. */
static void assert_no_null(json_object *value)
{
    for (size_t i = 0; i < json_count(value); i++)
        assert_no_null(json_at(value, i));
    if (!json_is(value, json_type_object))
        return;
    json_object_object_foreach (value, key, member) {
        cr_assert(member, "the editor was sent \"%s\": null", key);
        if (!text_equal(key, "rawInput"))
            assert_no_null(member);
    }
}

static json_object *heard(acp_t *self)
{
    const char *line = command_poll(self->command)->out + self->parsed;
    for (const char *end; (end = strchr(line, '\n')); line = end + 1) {
        json_object *message = parse_json(arena_copy(test_arena(), line, (size_t)(end - line)));
        ASSERT_TEXT(dig_text(message, "jsonrpc"), "2.0");
        if (!json_get(message, "error")) /* whose id may have to be null */
            assert_no_null(message);
        json_object_array_add(self->heard, json_object_get(message));
        self->parsed += (size_t)(end - line) + 1;
    }
    return self->heard;
}

acp_t *acp_open_with(const launch_t *launch, const char *capabilities)
{
    acp_t *self = arena_alloc(test_arena(), sizeof *self);
    *self = (acp_t){.command = command_start(launch), .heard = new_array(), .methods = new_array()};
    int64_t id = acp_send(self, "initialize", "{'protocolVersion':1,'clientCapabilities':%j}",
                          test_json(capabilities));
    if (!launch->output_fd)
        ASSERT_TEXT(acp_outcome(self, id), "ok");
    return self;
}

acp_t *acp_open(const char *capabilities)
{
    return acp_open_with(LAUNCH("acp", .open_input = true), capabilities);
}

int64_t acp_send(acp_t *self, const char *method, const char *params, ...)
{
    int64_t id = (int64_t)json_count(self->methods);
    json_object_array_add(self->methods, json_object_new_string(method));
    buf_t line = {0};
    va_list args;
    va_start(args, params);
    jsonrpc_put_request(&line, id, method, "%j", filled(params, args));
    va_end(args);
    send_line(self, &line);
    return id;
}

void acp_notify(acp_t *self, const char *method, const char *params, ...)
{
    buf_t line = {0};
    va_list args;
    va_start(args, params);
    jsonrpc_put_notification(&line, method, "%j", filled(params, args));
    va_end(args);
    send_line(self, &line);
}

void acp_answer(acp_t *self, json_object *request, const char *result, ...)
{
    buf_t line = {0};
    va_list args;
    va_start(args, result);
    jsonrpc_put_result(&line, dig_text(request, "id"), "%j", filled(result, args));
    va_end(args);
    send_line(self, &line);
}

void acp_choose(acp_t *self, json_object *request, const char *option)
{
    acp_answer(self, request, "{'outcome':{'outcome':'selected','optionId':%s}}", option);
}

static json_object *find_response(acp_t *self, int64_t id)
{
    for (size_t i = json_count(heard(self)); i-- > 0;) {
        json_object *message = json_at(self->heard, i);
        if (!json_get(message, "method") && json_int(message, "id", -1) == id)
            return message;
    }
    return NULL;
}

json_object *acp_response(acp_t *self, int64_t id)
{
    EVENTUALLY(find_response(self, id));
    return find_response(self, id);
}

const char *acp_outcome(acp_t *self, int64_t id)
{
    json_object *response = acp_response(self, id);
    const char *reason = json_str(json_get(response, "result"), "stopReason");
    if (!json_get(response, "error"))
        return reason ? reason : "ok";
    return FORMAT("%s %s", dig_text(response, "error.code"), dig_text(response, "error.message"));
}

static json_object *result_of(acp_t *self, int64_t id)
{
    ASSERT_TEXT(acp_outcome(self, id), "ok");
    return json_get(acp_response(self, id), "result");
}

const char *acp_new(acp_t *self)
{
    int64_t id = acp_send(self, "session/new", "{'cwd':%s,'mcpServers':[]}", test_path(""));
    return dig_text(result_of(self, id), "sessionId");
}

int64_t acp_send_load(acp_t *self, const char *session)
{
    return acp_send(self, "session/load", "{'sessionId':%s,'cwd':%s,'mcpServers':[]}", session,
                    test_path(""));
}

json_object *acp_load(acp_t *self, const char *session)
{
    return result_of(self, acp_send_load(self, session));
}

int64_t acp_prompt(acp_t *self, const char *session, const char *text)
{
    return acp_send(self, "session/prompt", "{'sessionId':%s,'prompt':[{'type':'text','text':%s}]}",
                    session, text);
}

void acp_cancel(acp_t *self, const char *session)
{
    acp_notify(self, "session/cancel", "{'sessionId':%s}", session);
}

json_object *acp_received(acp_t *self, const char *method)
{
    return where(heard(self), "method", method);
}

json_object *acp_await(acp_t *self, const char *method, size_t count)
{
    EVENTUALLY(json_count(acp_received(self, method)) >= count);
    return json_at(acp_received(self, method), count - 1);
}

json_object *acp_updates(acp_t *self, const char *kind)
{
    json_object *updates = new_array();
    for (size_t i = 0, count = json_count(heard(self)); i < count; i++) {
        json_object *update = json_get(json_get(json_at(self->heard, i), "params"), "update");
        if (update && (!kind || text_equal(json_str(update, "sessionUpdate"), kind)))
            json_object_array_add(updates, json_object_get(update));
    }
    return updates;
}

const char *acp_said(acp_t *self, const char *kind)
{
    return pluck_joined(acp_updates(self, kind), NULL, "content.text", "");
}

static void add_chunk(buf_t *story, json_object *update, const char **message)
{
    const char *kind = json_str(update, "sessionUpdate");
    json_object *content = json_get(update, "content");
    if (!text_equal(*message, json_str(update, "messageId")))
        buf_printf(story, " | %s:",
                   strstr(kind, "thought") ? "thought"
                   : *kind == 'u'          ? "user"
                                           : "agent");
    *message = json_str(update, "messageId");
    if (json_str(content, "text"))
        buf_puts(story, text_replace(test_arena(), json_str(content, "text"), "\n", ""));
    else
        buf_printf(story, "<%s>", json_str(content, "type"));
}

const char *acp_story(acp_t *self)
{
    buf_t story = {0};
    const char *message = NULL;
    for (size_t i = 1, count = json_count(heard(self)); i < count; i++) {
        json_object *line = json_at(self->heard, i);
        json_object *update = dig(line, "params.update");
        const char *status = dig_text(update, "status");
        size_t size = story.size;
        if (!json_get(line, "method"))
            buf_printf(&story, " | #%s", dig_text(line, "id"));
        else if (text_equal(dig_text(update, "sessionUpdate"), "tool_call"))
            buf_printf(&story, " | tool:%s", dig_text(update, "title"));
        else if (text_equal(status, "completed") || text_equal(status, "failed"))
            buf_printf(&story, " | %s", status);
        if (story.size > size)
            message = NULL;
        if (text_ends(dig_text(update, "sessionUpdate"), "_chunk"))
            add_chunk(&story, update, &message);
    }
    size_t start = story.size ? strlen(" | ") : 0;
    return buf_finish(&story, test_arena()) + start;
}
