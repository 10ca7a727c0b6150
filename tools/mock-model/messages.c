/* Anthropic's Messages. A thinking block's signature is a digest of its text and of all that came
 * before it, so a later request can be checked with nothing remembered. */
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "tools/mock-model/api.h"

#include <endian.h>
#include <json-c/linkhash.h>
#include <sys/param.h>

enum {
    KEY_SIZE_MAX = 64,
    IMAGE_SIDE_MAX = 8000,
    FEW_IMAGES_MAX = 20,
    MANY_IMAGE_SIDE_MAX = 2000,
};

/* Cache marks may move from request to request, so nothing is bound to them. */
static void drop_cache_marks(json_object *blocks)
{
    for (size_t i = 0; i < json_count(blocks); i++)
        if (json_get(json_at(blocks, i), "cache_control"))
            json_object_object_del(json_at(blocks, i), "cache_control");
}

static void bind_to(exchange_t *self, json_object *value)
{
    drop_cache_marks(value);
    drop_cache_marks(json_get(value, "content"));
    buf_t both = {0};
    json_format(&both, "%s%o", self->binding, value);
    self->binding = hash_bytes(self->arena, both.data, both.size);
    buf_free(&both);
}

static const char *signature(exchange_t *self, const char *thought)
{
    return arena_printf(self->arena, "%s%s", hash_text(self->arena, thought), self->binding);
}

static int check_thinking(exchange_t *self, json_object *block, err_t *err)
{
    const char *thought = json_str(block, "thinking");
    const char *given = json_str(block, "signature");
    if (!thought || !given || !text_starts(given, hash_text(self->arena, thought)))
        return err_set(err, "invalid signature in thinking block");
    return text_equal(given, signature(self, thought))
               ? 0
               : err_set(err, "the thinking block is bound to a different conversation");
}

/* Only a PNG is measured: its width and height are bytes 16 to 23. */
static int check_image(exchange_t *self, json_object *block, err_t *err)
{
    bytes_t data = json_bytes(json_get(block, "source"), "data");
    bytes_t head = hash_unbase64(self->arena, (bytes_t){data.data, MIN(data.size, 32)});
    bool is_png = head.size == 24 && memcmp(head.data + 12, "IHDR", 4) == 0;
    for (size_t at = 16; is_png && at < head.size; at += sizeof(uint32_t)) {
        uint32_t side;
        memcpy(&side, head.data + at, sizeof side);
        self->image_side_max = MAX(self->image_side_max, be32toh(side));
    }
    bool are_many = ++self->image_count > FEW_IMAGES_MAX;
    uint32_t limit = are_many ? MANY_IMAGE_SIDE_MAX : IMAGE_SIDE_MAX;
    if (self->image_side_max > limit)
        return err_set(err,
                       "At least one of the image dimensions exceed max allowed size%s: %u pixels",
                       are_many ? " for many-image requests" : "", limit);
    return 0;
}

static int check_block(exchange_t *self, json_object *block, err_t *err)
{
    if (api_member_is(block, "type", "text") && text_is_blank(json_str(block, "text")))
        return err_set(err, "text content blocks must contain non-whitespace text");
    if (api_member_is(block, "type", "thinking"))
        return check_thinking(self, block, err);
    if (api_member_is(block, "type", "image"))
        return check_image(self, block, err);
    if (api_member_is(block, "type", "tool_use"))
        return api_note_call(self, json_str(block, "id"), json_str(block, "name"),
                             json_get(block, "input"), err);
    if (!api_member_is(block, "type", "tool_result"))
        return 0;
    json_object *content = json_get(block, "content");
    for (size_t i = 0; i < json_count(content); i++) {
        if (json_flag(block, "is_error") && !api_member_is(json_at(content, i), "type", "text"))
            return err_set(err, "all content must be type `text` if `is_error` is true");
        if (check_block(self, json_at(content, i), err) != 0)
            return -1;
    }
    return api_note_result(self, json_str(block, "tool_use_id"), err);
}

static int check_message(exchange_t *self, json_object *message, err_t *err)
{
    json_object *content = json_get(message, "content");
    bool is_reply = api_member_is(message, "role", "assistant");
    if (!is_reply && !api_member_is(message, "role", "user"))
        return err_set(err, "the role is neither user nor assistant");
    if (!json_count(content) && text_is_blank(api_text(self, content)))
        return err_set(err, "the content is empty");

    size_t at = 0;
    for (; !is_reply && api_member_is(json_at(content, at), "type", "tool_result"); at++)
        if (check_block(self, json_at(content, at), err) != 0)
            return -1;
    if (api_check_answered(self, err) != 0)
        return -1;
    for (; at < json_count(content); at++) {
        json_object *block = json_at(content, at);
        if (at > 0 && api_member_is(block, "type", "thinking"))
            return err_set(err, "the thinking block is not where the model put it");
        if (check_block(self, block, err) != 0)
            return -1;
    }
    if (!self->first_prompt && !is_reply)
        self->first_prompt = api_text(self, content);
    self->turn += is_reply;
    bind_to(self, message);
    return 0;
}

static int check_property_keys(json_object *properties, err_t *err)
{
    static const char legal[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-";
    if (!json_is(properties, json_type_object))
        return 0;
    json_object_object_foreach (properties, key, property) {
        (void)property;
        if (!*key || strlen(key) > KEY_SIZE_MAX || key[strspn(key, legal)])
            return err_set(err, "input_schema.properties: Property keys should match pattern "
                                "'^[a-zA-Z0-9_.-]{1,64}$'");
    }
    return 0;
}

static int check_cache_marks(json_object *body, err_t *err)
{
    json_object *first = json_get(json_at(json_get(body, "system"), 0), "cache_control");
    if (first && !api_member_is(first, "ttl", "1h") &&
        api_member_is(json_get(body, "cache_control"), "ttl", "1h"))
        return err_set(err, "a ttl='1h' cache_control block must not come after a ttl='5m' one");
    return 0;
}

static int check(exchange_t *self, err_t *err)
{
    if (json_int(self->body, "max_tokens", 0) < 1)
        return err_set(err, "max_tokens is required");
    if (check_cache_marks(self->body, err) != 0)
        return -1;
    json_object *tools = json_get(self->body, "tools");
    for (size_t i = 0; i < json_count(tools); i++) {
        json_object *schema = json_get(json_at(tools, i), "input_schema");
        if (json_get(schema, "oneOf") || json_get(schema, "anyOf") || json_get(schema, "allOf"))
            return err_set(err,
                           "input_schema does not support oneOf, allOf, or anyOf at the top level");
        if (api_note_tool(self, json_str(json_at(tools, i), "name"), schema, err) != 0 ||
            check_property_keys(json_get(schema, "properties"), err) != 0)
            return -1;
    }
    bind_to(self, json_get(self->body, "model"));
    bind_to(self, json_get(self->body, "system"));
    bind_to(self, tools);

    json_object *messages = json_get(self->body, "messages");
    size_t count = json_count(messages);
    for (size_t i = 0; i < count; i++)
        if (check_message(self, json_at(messages, i), err) != 0)
            return err_wrap(err, "messages.%zu", i);
    return api_member_is(json_at(messages, count - 1), "role", "assistant")
               ? err_set(err, "the conversation must end with a user message")
               : 0;
}

#define BLOCK_START(self, block, ...)                                                              \
    API_EVENT(self, "content_block_start", ",'index':%i,'content_block':" block,                   \
              (self)->part_count, __VA_ARGS__)
#define BLOCK_DELTA(self, delta, value)                                                            \
    API_EVENT(self, "content_block_delta", ",'index':%i,'delta':" delta, (self)->part_count, value)

static void stop_block(exchange_t *self)
{
    API_EVENT(self, "content_block_stop", ",'index':%i", self->part_count++);
}

static void begin(exchange_t *self, const ending_t *ending)
{
    API_EVENT(self, "message_start",
              ",'message':{'id':'msg_%i','type':'message','role':'assistant',"
              "'model':'scripted','content':[],'stop_reason':null,'usage':{'input_tokens':%i,"
              "'cache_read_input_tokens':%i,'cache_creation_input_tokens':0,'output_tokens':1}}",
              self->turn, ending->input - ending->cached, ending->cached);
    API_EVENT(self, "ping", "");
}

static void think(exchange_t *self, const char *thought)
{
    BLOCK_START(self, "{'type':'thinking','thinking':%s}", "");
    BLOCK_DELTA(self, "{'type':'thinking_delta','thinking':%s}", thought);
    BLOCK_DELTA(self, "{'type':'signature_delta','signature':%s}", signature(self, thought));
    stop_block(self);
}

static void say(exchange_t *self, json_object *piece)
{
    if (!self->piece_count)
        BLOCK_START(self, "{'type':'text','text':%s}", "");
    BLOCK_DELTA(self, "{'type':'text_delta','text':%o}", piece);
}

static void call(exchange_t *self, const char *id, const char *name, const char *arguments)
{
    BLOCK_START(self, "{'type':'tool_use','id':%s,'name':%s,'input':{}}", id, name);
    BLOCK_DELTA(self, "{'type':'input_json_delta','partial_json':%s}", arguments);
    stop_block(self);
}

static void end(exchange_t *self, const ending_t *ending)
{
    if (ending->policy) {
        API_EVENT(self, "error", ",'error':%j", api_policy_error(self, ending->policy));
        return;
    }
    const char *usual = self->call_count ? "tool_use" : "end_turn";
    if (ending->refusal)
        API_EVENT(self, "message_delta",
                  ",'delta':{'stop_reason':'refusal','stop_details':{'type':'refusal',"
                  "'category':'cyber','explanation':%s}},'usage':{'output_tokens':%i}",
                  ending->refusal, ending->output);
    else
        API_EVENT(self, "message_delta", ",'delta':{'stop_reason':%s},'usage':{'output_tokens':%i}",
                  ending->reason ? ending->reason : usual, ending->output);
    API_EVENT(self, "message_stop", "");
}

const api_t api_messages = {
    .path = "/v1/messages",
    .key_header = "x-api-key",
    .version_header = "anthropic-version",
    .check = check,
    .begin = begin,
    .think = think,
    .say = say,
    .said = stop_block,
    .call = call,
    .end = end,
};
