/* OpenAI's Chat Completions, as the many servers that imitate it speak it. */
#include "actors/executor/model/dialect.h"

#include "proto/base/text.h"

#include <string.h>

/* The request. */

static void put_prompt(rope_t *out, const history_entry_t *prompt)
{
    if (!prompt->images.count) {
        dialect_put_text(out, "{'role':'user','content':", prompt->text, "}");
        return;
    }
    json_format(&out->own, "{'role':'user','content':[");
    if (prompt->text.json.data)
        dialect_put_text(out, "{'type':'text','text':", prompt->text, "}");
    LIST_EACH (image, &prompt->images) {
        json_put_comma(&out->own);
        json_format(&out->own, "{'type':'image_url','image_url':{'url':");
        dialect_put_image_url(out, image);
        buf_puts(&out->own, "}}");
    }
    buf_puts(&out->own, "]}");
}

/* A member that lists the parts of one kind, unless there are none. */
static void put_parts(rope_t *out, const history_entry_t *reply, part_kind_t kind, const char *key)
{
    bool is_open = false;
    LIST_EACH (part, &reply->replay.parts) {
        if (part->kind != kind)
            continue;
        if (!is_open)
            json_format(&out->own, ",%s:[", key);
        is_open = true;
        part_open(out, part);
        if (kind == PART_CALL) {
            const tool_call_t *tool_call = &reply->calls.items[part->call];
            json_put_comma(&out->own);
            json_format(&out->own,
                        "'id':%s,'type':'function','function':{'name':%s,'arguments':%s}",
                        tool_call->id, tool_call->name, tool_call->input);
        }
        buf_putc(&out->own, '}');
    }
    if (is_open)
        buf_putc(&out->own, ']');
}

static void put_reply(rope_t *out, const history_entry_t *reply, const model_request_t *request)
{
    dialect_put_text(out, "{'role':'assistant','content':", reply->text, "");
    /* DeepSeek refuses a message without the member, even one that another model made. */
    if (reply->thought.json.data) {
        json_put_key(&out->own, reply->replay.thought_key);
        quoted_put(out, reply->thought);
    } else if (text_starts(request->name, "deepseek")) {
        json_format(&out->own, ",'reasoning_content':''");
    }
    put_parts(out, reply, PART_REASONING, "reasoning_details");
    put_parts(out, reply, PART_CALL, "tool_calls");
    buf_putc(&out->own, '}');
}

static bool is_openrouter(const model_request_t *request)
{
    return text_starts(request->settings->model, "openrouter/") ||
           strstr(request->secrets->base_url, "//openrouter.ai/");
}

/* OpenAI's reasoning models refuse `max_tokens`, and many other servers know nothing else. */
static const char *output_key(const model_request_t *request)
{
    bool is_openai = dialect_is_openai(request) ||
                     (dialect_reasons(request->name) == REASONS_ALWAYS && !is_openrouter(request));
    return request->quirks.no_max_tokens || (is_openai && !request->quirks.no_max_completion_tokens)
               ? "max_completion_tokens"
               : "max_tokens";
}

/* Caching is asked only of servers known to take these members: others refuse the request. */
static void put_options(buf_t *out, const model_request_t *request)
{
    const settings_t *settings = request->settings;
    if (!request->quirks.no_stream_options)
        json_format(out, ",'stream_options':{'include_usage':true}");
    if (is_openrouter(request) && strstr(request->name, "anthropic/"))
        json_format(out, ",'cache_control':{'type':'ephemeral'}");
    if (strstr(request->secrets->base_url, "//api.openai.com/"))
        json_format(out, ",'prompt_cache_key':%s", request->session);

    int64_t output_max =
        dialect_output_max(request, settings->terms.output_is_set ? settings->output_max : 0);
    if (output_max > 0)
        json_format(out, ",%s:%i", output_key(request), output_max);
    const char *effort = dialect_effort(request);
    if (effort)
        json_format(
            out, is_openrouter(request) ? ",'reasoning':{'effort':%s}" : ",'reasoning_effort':%s",
            effort);
}

static void put_conversation(rope_t *out, const model_request_t *request)
{
    const history_t *history = &request->history;
    dialect_put_tools(
        &out->own, history,
        "{'type':'function','function':{'name':%s,'description':%s,'parameters':%j}}");
    json_format(&out->own, ",'messages':[");
    if (history->system)
        json_format(&out->own, "{'role':'system','content':%s}", history->system);
    LIST_EACH (entry, &history->entries) {
        json_put_comma(&out->own);
        if (entry->is_reply)
            put_reply(out, entry, request);
        else
            put_prompt(out, entry);
        LIST_EACH (tool_call, &entry->calls) {
            json_format(&out->own, ",{'role':'tool','tool_call_id':%s", tool_call->id);
            dialect_put_text(out, ",'content':", tool_call->output, "}");
        }
    }
    buf_putc(&out->own, ']');
}

/* Calls, which come in fragments that may lack an index or an id, or repeat another call's. */

typedef struct {
    int64_t index;
    const char *id; /* these two are NULL rather than blank */
    const char *name;
    bytes_t arguments;
} fragment_t;

static const char *unless_blank(const char *text)
{
    return text_is_blank(text) ? NULL : text;
}

static void follow_nesting(nesting_t *self, bytes_t json)
{
    for (size_t i = 0; i < json.size && !self->closed; i++) {
        char byte = json.data[i];
        if (self->escaped)
            self->escaped = false;
        else if (self->in_string && byte == '\\')
            self->escaped = true;
        else if (byte == '"')
            self->in_string = !self->in_string;
        else if (!self->in_string && byte == '{')
            self->depth++;
        else if (!self->in_string && byte == '}')
            self->closed = --self->depth == 0;
    }
}

static bool differ(const char *one, const char *other)
{
    return one && other && strcmp(one, other) != 0;
}

/* The latest call that the fragment does not contradict. */
static block_t *find_call(const reply_t *reply, const fragment_t *fragment)
{
    for (size_t i = reply->blocks.count; i-- > 0;) {
        block_t *call = &reply->blocks.items[i];
        bool other_index = fragment->index != NO_INDEX && fragment->index != call->index;
        if (call->kind != PART_CALL || other_index || differ(call->id, fragment->id))
            continue;
        bool is_new_id = fragment->id && !call->id && call->nesting.closed && fragment->name;
        return is_new_id || differ(call->name, fragment->name) ? NULL : call;
    }
    return NULL;
}

/* The call to which the fragment's arguments belong; NULL if they repeat a finished call's. */
static block_t *place_fragment(reply_t *reply, const fragment_t *fragment)
{
    block_t *call = find_call(reply, fragment);
    if (!call)
        return reply_open(reply, PART_CALL, fragment->index);
    call->named_again |= call->nesting.closed && fragment->name;
    if (!call->named_again || !fragment->arguments.size || *fragment->arguments.data != '{')
        return call;
    if (fragment->id && text_equal(call->body.data, fragment->arguments.data))
        return NULL;
    const char *name = call->name;
    call = reply_open(reply, PART_CALL, fragment->index);
    call->name = name;
    return call;
}

static void read_fragment(reply_t *reply, json_object *json)
{
    json_object *function = json_get(json, "function");
    fragment_t fragment = {json_int(json, "index", NO_INDEX), unless_blank(json_str(json, "id")),
                           unless_blank(json_str(function, "name")),
                           json_bytes(function, "arguments")};
    buf_t written = {0};
    if (!fragment.arguments.data && json_get(function, "arguments")) {
        json_put(&written, json_get(function, "arguments"));
        fragment.arguments = (bytes_t){written.data, written.size};
    }
    bool is_empty = !fragment.id && !fragment.name && !fragment.arguments.size;
    block_t *call = is_empty ? find_call(reply, &fragment) : place_fragment(reply, &fragment);
    if (call) {
        reply_name_call(reply, call, fragment.id, fragment.name);
        reply_add(reply, &call->body, fragment.arguments);
        follow_nesting(&call->nesting, fragment.arguments);
    }
    buf_free(&written);

    /* Gemini's signature of its thought. */
    if (call && json_get(json, "extra_content")) {
        json_object *item = mem_check(json_object_new_object());
        json_object_object_add(item, "extra_content",
                               json_object_get(json_get(json, "extra_content")));
        reply_keep_item(reply, call, item);
        json_object_put(item);
    }
}

/* Reasoning. */

static bool continues_detail(const block_t *block, json_object *detail)
{
    return block && block->body_key && !block->signature.size &&
           block->index == json_int(detail, "index", NO_INDEX) &&
           text_equal(json_str(block->item, "type"), json_str(detail, "type"));
}

/* Reads one of OpenRouter's `reasoning_details`. A readable one comes in fragments, and its
 * signature covers them all. */
static void read_detail(reply_t *reply, json_object *detail, bool is_shown)
{
    const char *type = json_str(detail, "type");
    const char *key = text_equal(type, "reasoning.text")      ? "text"
                      : text_equal(type, "reasoning.summary") ? "summary"
                                                              : NULL;
    block_t *block = reply_find(reply, PART_REASONING, NO_INDEX);
    if (!continues_detail(block, detail)) {
        block = reply_open(reply, PART_REASONING, json_int(detail, "index", NO_INDEX));
        block->body_key = key;
        reply_keep_item(reply, block, detail);
    }
    if (!key)
        return;
    reply_add(reply, &block->body, json_bytes(detail, key));
    reply_add(reply, &block->signature, json_bytes(detail, "signature"));
    if (!is_shown)
        reply_add_thought(reply, json_bytes(detail, key));
}

static void read_reasoning(reply_t *reply, json_object *delta)
{
    const char *key =
        json_bytes(delta, "reasoning_content").size ? "reasoning_content" : "reasoning";
    bytes_t thought = json_bytes(delta, key);
    reply_add_thought(reply, thought);
    if (thought.size)
        reply->thought_key = key;

    json_object *details = json_get(delta, "reasoning_details");
    for (size_t i = 0; i < json_count(details) && !reply_excess(reply); i++)
        if (json_str(json_at(details, i), "type"))
            read_detail(reply, json_at(details, i), thought.size);
    /* The details hold the thought too. */
    if (reply->thought_key && reply_find(reply, PART_REASONING, NO_INDEX))
        reply->thought_key = NULL;
}

/* The rest of a chunk. */

/* Mistral sends content as a list of parts, and a thought as a list within one of them. */
static void read_part(reply_t *reply, json_object *part)
{
    json_object *thoughts = json_get(part, "thinking");
    for (size_t i = 0; i < json_count(thoughts); i++)
        reply_add_thought(reply, json_bytes(json_at(thoughts, i), "text"));
    reply_add_thought(reply, json_bytes(part, "thinking"));
    reply_add_text(reply, json_bytes(part, "text"));
}

static void read_delta(reply_t *reply, json_object *delta)
{
    read_reasoning(reply, delta);
    reply_add_text(reply, json_bytes(delta, "content"));
    json_object *parts = json_get(delta, "content");
    for (size_t i = 0; i < json_count(parts); i++)
        read_part(reply, json_at(parts, i));
    if (json_bytes(delta, "refusal").size) {
        reply_add_text(reply, json_bytes(delta, "refusal"));
        reply_refuse(reply, json_bytes(delta, "refusal"));
    }
    json_object *calls = json_get(delta, "tool_calls");
    for (size_t i = 0; i < json_count(calls) && !reply_excess(reply); i++)
        read_fragment(reply, json_at(calls, i));
}

/* Gemini's reason when it could not make sense of its own output, which it then leaves out. */
static bool is_malformed(const char *reason)
{
    return reason && strcasestr(reason, "malformed_");
}

/* The finish reason does not decide whether calls run: the content does. */
static void read_finish(reply_t *reply, json_object *choice)
{
    const char *reason = json_str(choice, "finish_reason");
    if (text_equal(reason, "length"))
        reply->finish = FINISH_LENGTH;
    if (text_equal(reason, "content_filter"))
        reply_filter(reply);
    reply->overflowed |=
        text_equal(reason, "model_length") || text_equal(reason, "model_context_window_exceeded");
    reply->malformed |=
        is_malformed(reason) || is_malformed(json_str(choice, "native_finish_reason"));
    reply->failed |= (text_equal(reason, "error") && !reply->malformed) ||
                     text_equal(reason, "insufficient_system_resource");
    /* Not every server sends [DONE]. */
    reply->may_end |= !text_is_blank(reason);
}

static void read_chunk(reply_t *reply, json_object *chunk)
{
    json_object *choice = json_at(json_get(chunk, "choices"), 0);
    read_delta(reply, json_get(choice, "delta"));
    read_finish(reply, choice);
    dialect_read_usage(reply, json_get(chunk, "usage"), "prompt_tokens", "prompt_tokens_details",
                       "completion_tokens");
}

const dialect_t dialect_chat = {
    .version = "",
    .path = "/chat/completions",
    .key_header = "Authorization: Bearer ",
    .limits = {.id_size_max = 40, .reasoning_ends = true, .plain_results = true},
    .put_options = put_options,
    .put_conversation = put_conversation,
    .read = read_chunk,
    .last_data = "[DONE]",
};
