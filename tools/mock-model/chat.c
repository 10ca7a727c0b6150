/* OpenAI's Chat Completions. */
#include "proto/base/text.h"
#include "tools/mock-model/api.h"

static int check_reply(exchange_t *self, json_object *message, const char *text, err_t *err)
{
    json_object *calls = json_get(message, "tool_calls");
    if (calls && !json_count(calls))
        return err_set(err, "tool_calls is empty");
    if (!calls && text_is_blank(text))
        return err_set(err, "an assistant message is empty");
    for (size_t i = 0; i < json_count(calls); i++) {
        json_object *call = json_at(calls, i);
        json_object *function = json_get(call, "function");
        json_object *arguments = json_parse_object(self->arena, json_str(function, "arguments"));
        if (api_note_call(self, json_str(call, "id"), json_str(function, "name"), arguments, err) !=
            0)
            return -1;
    }
    self->turn++;
    return 0;
}

static int check_message(exchange_t *self, json_object *message, err_t *err)
{
    json_object *content = json_get(message, "content");
    const char *text = api_text(self, content);
    if (api_member_is(message, "role", "tool")) {
        for (size_t i = 0; i < json_count(content); i++)
            if (!api_member_is(json_at(content, i), "type", "text"))
                return err_set(err, "a tool result may hold only text");
        return api_note_result(self, json_str(message, "tool_call_id"), err);
    }
    if (api_check_answered(self, err) != 0)
        return -1;
    if (!self->first_prompt && api_member_is(message, "role", "user"))
        self->first_prompt = text;
    return api_member_is(message, "role", "assistant") ? check_reply(self, message, text, err) : 0;
}

static int check(exchange_t *self, err_t *err)
{
    json_object *tools = json_get(self->body, "tools");
    for (size_t i = 0; i < json_count(tools); i++) {
        json_object *tool = json_get(json_at(tools, i), "function");
        if (api_note_tool(self, json_str(tool, "name"), json_get(tool, "parameters"), err) != 0)
            return -1;
    }
    json_object *messages = json_get(self->body, "messages");
    for (size_t i = 0; i < json_count(messages); i++)
        if (check_message(self, json_at(messages, i), err) != 0)
            return err_wrap(err, "messages.%zu", i);
    return 0;
}

#define CHUNK "data: {'id':'chatcmpl-scripted','object':'chat.completion.chunk','model':'scripted',"
#define DELTA(members)                                                                             \
    CHUNK "'choices':[{'index':0,'delta':{" members "},'finish_reason':null}]}\n\n"

static void begin(exchange_t *self, const ending_t *ending)
{
    (void)ending;
    json_format(self->out, DELTA("'role':'assistant','content':''"));
}

static void think(exchange_t *self, const char *thought)
{
    json_format(self->out, DELTA("'reasoning_content':%s"), thought);
}

static void say(exchange_t *self, json_object *piece)
{
    json_format(self->out, DELTA("'content':%o"), piece);
}

static void call(exchange_t *self, const char *id, const char *name, const char *arguments)
{
    json_format(self->out,
                DELTA("'tool_calls':[{'index':%i,'id':%s,'type':'function',"
                      "'function':{'name':%s,'arguments':''}}]"),
                self->call_count, id, name);
    json_format(self->out, DELTA("'tool_calls':[{'index':%i,'function':{'arguments':%s}}]"),
                self->call_count, arguments);
}

static void end(exchange_t *self, const ending_t *ending)
{
    if (ending->policy) {
        json_format(self->out, "data: {'error':%j}\n\n", api_policy_error(self, ending->policy));
        return;
    }
    if (ending->refusal)
        json_format(self->out, DELTA("'refusal':%s"), ending->refusal);
    const char *usual = self->call_count ? "tool_calls" : "stop";
    json_format(self->out, CHUNK "'choices':[{'index':0,'delta':{},'finish_reason':%s}]}\n\n",
                ending->reason ? ending->reason : usual);
    if (json_flag(json_get(self->body, "stream_options"), "include_usage"))
        json_format(self->out,
                    CHUNK "'choices':[],'usage':{'prompt_tokens':%i,'completion_tokens':%i,"
                          "'total_tokens':%i,'prompt_tokens_details':{'cached_tokens':%i}}}\n\n",
                    ending->input, ending->output, ending->input + ending->output, ending->cached);
    buf_puts(self->out, "data: [DONE]\n\n");
}

const api_t api_chat = {
    .path = "/chat/completions",
    .key_header = "authorization",
    .check = check,
    .begin = begin,
    .think = think,
    .say = say,
    .call = call,
    .end = end,
};
