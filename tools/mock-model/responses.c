/* OpenAI's Responses, with nothing stored: reasoning comes back encrypted for the model that made
 * it. */
#include "proto/base/hash.h"
#include "tools/mock-model/api.h"

#include <inttypes.h>

static const char *encrypted(exchange_t *self, const char *id)
{
    const char *model = json_str(self->body, "model");
    return hash_text(self->arena, arena_printf(self->arena, "%s %s", model, id));
}

static bool is_from_model(json_object *item)
{
    return api_member_is(item, "role", "assistant") || api_member_is(item, "type", "reasoning") ||
           api_member_is(item, "type", "function_call");
}

static int check_reasoning(exchange_t *self, json_object *item, json_object *next, err_t *err)
{
    const char *id = json_str(item, "id");
    if (!id || !api_member_is(item, "encrypted_content", encrypted(self, id)))
        return err_set(err, "the encrypted content could not be verified");
    return is_from_model(next)
               ? 0
               : err_set(err, "reasoning was provided without its required following item");
}

static int check_item(exchange_t *self, json_object *item, json_object *next, err_t *err)
{
    self->turn += is_from_model(item) && !is_from_model(next);
    if (api_member_is(item, "type", "reasoning"))
        return check_reasoning(self, item, next, err);
    if (api_member_is(item, "type", "function_call_output"))
        return api_note_result(self, json_str(item, "call_id"), err);
    if (api_member_is(item, "type", "function_call"))
        return api_note_call(self, json_str(item, "call_id"), json_str(item, "name"),
                             json_parse_object(self->arena, json_str(item, "arguments")), err);
    if (!self->first_prompt && api_member_is(item, "role", "user"))
        self->first_prompt = api_text(self, json_get(item, "content"));
    return 0;
}

static int check(exchange_t *self, err_t *err)
{
    json_object *tools = json_get(self->body, "tools");
    for (size_t i = 0; i < json_count(tools); i++) {
        json_object *tool = json_at(tools, i);
        if (api_note_tool(self, json_str(tool, "name"), json_get(tool, "parameters"), err) != 0)
            return -1;
    }
    self->first_prompt = json_str(self->body, "input");
    json_object *input = json_get(self->body, "input");
    for (size_t i = 0; i < json_count(input); i++)
        if (check_item(self, json_at(input, i), json_at(input, i + 1), err) != 0)
            return err_wrap(err, "input.%zu", i);
    return 0;
}

static const char *item_id(exchange_t *self, const char *kind)
{
    return arena_printf(self->arena, "%s_%" PRId64 "_%" PRId64, kind, self->turn, self->part_count);
}

#define ITEM_ADDED(self, item, ...)                                                                \
    API_EVENT(self, "response.output_item.added", ",'output_index':%i,'item':" item,               \
              (self)->part_count, __VA_ARGS__)
#define ITEM_DELTA(self, type, kind, delta, value)                                                 \
    API_EVENT(self, "response." type ".delta", ",'output_index':%i,'item_id':%s,'delta':" delta,   \
              (self)->part_count, item_id(self, kind), value)

static void finish_item(exchange_t *self, buf_t *item)
{
    API_EVENT(self, "response.output_item.done", ",'output_index':%i,'item':%j", self->part_count++,
              item->data);
    json_put_comma(&self->parts);
    buf_puts(&self->parts, item->data);
    buf_free(item);
}

static void begin(exchange_t *self, const ending_t *ending)
{
    (void)ending;
    API_EVENT(self, "response.created",
              ",'response':{'id':'resp_scripted','model':'scripted','status':'in_progress'}");
}

static void think(exchange_t *self, const char *thought)
{
    const char *id = item_id(self, "rs");
    ITEM_ADDED(self, "{'type':'reasoning','id':%s,'summary':[]}", id);
    ITEM_DELTA(self, "reasoning_summary_text", "rs", "%s", thought);
    buf_t item = {0};
    json_format(&item,
                "{'type':'reasoning','id':%s,'summary':[{'type':'summary_text','text':%s}],"
                "'encrypted_content':%s}",
                id, thought, encrypted(self, id));
    finish_item(self, &item);
}

static void say(exchange_t *self, json_object *piece)
{
    if (!self->piece_count)
        ITEM_ADDED(self, "{'type':'message','id':%s,'role':'assistant','content':[]}",
                   item_id(self, "msg"));
    ITEM_DELTA(self, "output_text", "msg", "%o", piece);
    buf_puts(&self->text, api_text(self, piece));
}

static void said(exchange_t *self)
{
    buf_t item = {0};
    json_format(&item,
                "{'type':'message','id':%s,'role':'assistant','status':'completed',"
                "'content':[{'type':'output_text','text':%s,'annotations':[]}]}",
                item_id(self, "msg"), buf_text(&self->text));
    finish_item(self, &item);
}

#define CALL "{'type':'function_call','id':%s,'call_id':%s,'name':%s,'arguments':%s}"

static void call(exchange_t *self, const char *id, const char *name, const char *arguments)
{
    ITEM_ADDED(self, CALL, item_id(self, "fc"), id, name, "");
    ITEM_DELTA(self, "function_call_arguments", "fc", "%s", arguments);
    buf_t item = {0};
    json_format(&item, CALL, item_id(self, "fc"), id, name, arguments);
    finish_item(self, &item);
}

static void refuse(exchange_t *self, const char *explanation)
{
    const char *id = item_id(self, "msg");
    ITEM_ADDED(self, "{'type':'message','id':%s,'role':'assistant','content':[]}", id);
    ITEM_DELTA(self, "refusal", "msg", "%s", explanation);
    buf_t item = {0};
    json_format(&item,
                "{'type':'message','id':%s,'role':'assistant','status':'completed',"
                "'content':[{'type':'refusal','refusal':%s}]}",
                id, explanation);
    finish_item(self, &item);
}

static void end(exchange_t *self, const ending_t *ending)
{
    if (ending->policy) {
        API_EVENT(self, "response.failed",
                  ",'response':{'id':'resp_scripted','status':'failed','error':%j}",
                  api_policy_error(self, ending->policy));
        return;
    }
    if (ending->refusal)
        refuse(self, ending->refusal);
    const char *status = ending->reason ? "incomplete" : "completed";
    const char *type = arena_printf(self->arena, "response.%s", status);
    buf_t details = {0};
    json_format(&details, ending->reason ? "{'reason':%s}" : "%s", ending->reason);
    API_EVENT(self, type,
              ",'response':{'id':'resp_scripted','model':'scripted','status':%s,"
              "'incomplete_details':%j,'output':[%j],'usage':{'input_tokens':%i,"
              "'input_tokens_details':{'cached_tokens':%i},'output_tokens':%i,'total_tokens':%i}}",
              status, buf_finish(&details, self->arena), buf_text(&self->parts), ending->input,
              ending->cached, ending->output, ending->input + ending->output);
}

const api_t api_responses = {
    .path = "/responses",
    .key_header = "authorization",
    .check = check,
    .begin = begin,
    .think = think,
    .say = say,
    .said = said,
    .call = call,
    .end = end,
};
