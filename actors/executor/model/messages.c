/* Anthropic's Messages. */
#include "actors/executor/model/dialect.h"

#include "proto/base/text.h"

#include <string.h>
#include <sys/param.h>

enum { BUDGET_MIN = 1024 };

typedef enum { THINKING_NONE, THINKING_BUDGET, THINKING_ADAPTIVE } thinking_t;

typedef struct {
    int since;      /* a version of Claude, in tenths */
    int output_max; /* unless the settings know better */
    thinking_t thinking;
} generation_t;

static const generation_t generations[] = {
    {46, 64000, THINKING_ADAPTIVE}, {37, 32000, THINKING_BUDGET}, {35, 8192, THINKING_NONE},
    {1, 4096, THINKING_NONE},       {0, 16000, THINKING_NONE},
};

/* The request. */

/* Before adaptive thinking, effort is a budget of tokens. It leaves room for the answer. */
static int64_t budget_of(effort_t effort, int64_t output_max)
{
    switch (effort) {
    case EFFORT_LOW:
        return MIN(output_max / 2, 2000);
    case EFFORT_MEDIUM:
        return MIN(output_max / 2, 8000);
    case EFFORT_MAX:
        return output_max / 4 * 3;
    default:
        return MIN(output_max / 2, 16000);
    }
}

/* The API applies a top-level cache mark to the last block, so no message is ever rewritten. */
static void put_options(buf_t *out, const model_request_t *request)
{
    const settings_t *settings = request->settings;
    long version = dialect_version(request->name, "claude");
    const generation_t *generation = generations;
    while (generation->since > version)
        generation++;
    int64_t output_max = dialect_output_max(
        request, settings->output_max > 0 ? settings->output_max : generation->output_max);
    int64_t budget = budget_of(settings->effort, output_max);
    const char *effort = dialect_effort(request);

    json_format(out, ",'cache_control':{'type':'ephemeral'},'max_tokens':%i", output_max);
    if (generation->thinking == THINKING_ADAPTIVE)
        json_format(out, ",'thinking':{'type':'adaptive','display':'summarized'}");
    if (generation->thinking == THINKING_BUDGET && budget >= BUDGET_MIN)
        json_format(out, ",'thinking':{'type':'enabled','budget_tokens':%i}", budget);
    if (effort && (generation->thinking == THINKING_ADAPTIVE || !version))
        json_format(out, ",'output_config':{'effort':%s}", effort);
}

static void put_content(rope_t *out, quoted_t text, const image_list_t *images)
{
    buf_putc(&out->own, '[');
    if (text.json.data)
        dialect_put_text(out, "{'type':'text','text':", text, "}");
    LIST_EACH (image, images) {
        json_put_comma(&out->own);
        json_format(&out->own, "{'type':'image','source':{'type':'base64','media_type':%s",
                    image->type);
        dialect_put_text(out, ",'data':", image->data, "}}");
    }
    buf_putc(&out->own, ']');
}

static void put_prompt(rope_t *out, const history_entry_t *prompt)
{
    json_format(&out->own, "{'role':'user','content':");
    put_content(out, prompt->text, &prompt->images);
    buf_putc(&out->own, '}');
}

static void put_reply(rope_t *out, const history_entry_t *reply)
{
    json_format(&out->own, "{'role':'assistant','content':[");
    LIST_EACH (part, &reply->replay.parts) {
        part_open(out, part);
        if (part->kind == PART_TEXT) {
            json_put_comma(&out->own);
            dialect_put_text(out, "'type':'text','text':", part->text, "");
        } else if (part->kind == PART_CALL) {
            const tool_call_t *tool_call = &reply->calls.items[part->call];
            json_put_comma(&out->own);
            json_format(&out->own, "'type':'tool_use','id':%s,'name':%s,'input':", tool_call->id,
                        tool_call->name);
            rope_borrow(out, (bytes_t){tool_call->input, strlen(tool_call->input)});
        }
        buf_putc(&out->own, '}');
    }
    buf_puts(&out->own, "]}");
}

static void put_results(rope_t *out, const history_entry_t *reply)
{
    json_format(&out->own, ",{'role':'user','content':[");
    LIST_EACH (tool_call, &reply->calls) {
        json_put_comma(&out->own);
        json_format(&out->own, "{'type':'tool_result','tool_use_id':%s,'is_error':%b,'content':",
                    tool_call->id, tool_call->failed);
        if (tool_call->images.count)
            put_content(out, tool_call->output, &tool_call->images);
        else
            quoted_put(out, tool_call->output);
        buf_putc(&out->own, '}');
    }
    buf_puts(&out->own, "]}");
}

/* A cache mark here lets a new session use what another has cached. It is the request's own, since
 * the API refuses a mark that lasts longer than one before it. */
static void put_system(rope_t *out, const model_request_t *request)
{
    json_object *mark = json_get(request->options, "cache_control");
    json_format(&out->own, ",'system':[{'type':'text','text':%s", request->history.system);
    if (mark)
        json_format(&out->own, ",'cache_control':%o", mark);
    buf_puts(&out->own, "}]");
}

/* Without eager streaming the API holds back each argument until it is whole, which for a large
 * file is minutes of silence. */
static void put_conversation(rope_t *out, const model_request_t *request)
{
    const history_t *history = &request->history;
    dialect_put_tools(
        &out->own, history,
        request->quirks.no_eager_input
            ? "{'name':%s,'description':%s,'input_schema':%j}"
            : "{'name':%s,'description':%s,'input_schema':%j,'eager_input_streaming':true}");
    if (history->system)
        put_system(out, request);
    json_format(&out->own, ",'messages':[");
    LIST_EACH (entry, &history->entries) {
        json_put_comma(&out->own);
        if (entry->is_reply)
            put_reply(out, entry);
        else
            put_prompt(out, entry);
        if (entry->calls.count)
            put_results(out, entry);
    }
    buf_putc(&out->own, ']');
}

/* The stream. */

/* Each count replaces the earlier one. Here `input_tokens` leaves out what was cached. */
static void read_usage(reply_t *reply, json_object *json)
{
    usage_t *usage = &reply->usage;
    int64_t uncached = usage->input - usage->cached - usage->cache_write;
    reply_count(&uncached, json, "input_tokens");
    reply_count(&usage->output, json, "output_tokens");
    reply_count(&usage->cached, json, "cache_read_input_tokens");
    reply_count(&usage->cache_write, json, "cache_creation_input_tokens");
    reply_count(&reply->hour_cache_write, json_get(json, "cache_creation"),
                "ephemeral_1h_input_tokens");
    usage->input = uncached + usage->cached + usage->cache_write;
}

/* A second `message_start` is a proxy's retry, which would repeat the calls so far. */
static void on_message_start(reply_t *reply, json_object *event)
{
    reply->failed = reply->blocks.count;
    read_usage(reply, json_get(json_get(event, "message"), "usage"));
}

static void add_thinking(reply_t *reply, block_t *block, json_object *from)
{
    reply_add_thought(reply, json_bytes(from, "thinking"));
    if (!block)
        return;
    reply_add(reply, &block->body, json_bytes(from, "thinking"));
    reply_add(reply, &block->signature, json_bytes(from, "signature"));
}

static void on_block_start(reply_t *reply, json_object *event)
{
    json_object *content = json_get(event, "content_block");
    const char *type = json_str(content, "type");
    int64_t index = json_int(event, "index", NO_INDEX);
    if (text_equal(type, "text")) {
        reply_open(reply, PART_TEXT, index);
        reply_add_text(reply, json_bytes(content, "text"));
    } else if (text_equal(type, "tool_use")) {
        block_t *call = reply_open(reply, PART_CALL, index);
        reply_name_call(reply, call, json_str(content, "id"), json_str(content, "name"));
        /* Some compatible servers give the whole input here. */
        const char *input = json_text(reply->arena, json_get(content, "input"));
        if (*input == '{' && !text_equal(input, "{}"))
            reply_set_arguments(reply, call, (bytes_t){input, strlen(input)});
        call->provisional = true;
    } else if (text_equal(type, "redacted_thinking")) {
        reply_keep_item(reply, reply_open(reply, PART_REASONING, index), content);
    } else if (text_equal(type, "thinking")) {
        block_t *block = reply_open(reply, PART_REASONING, index);
        block->body_key = "thinking";
        block->needs_signature = true;
        reply_keep_item(reply, block, content);
        add_thinking(reply, block, content);
    }
}

static void on_block_delta(reply_t *reply, json_object *event)
{
    json_object *delta = json_get(event, "delta");
    const char *type = json_str(delta, "type");
    int64_t index = json_int(event, "index", NO_INDEX);
    if (text_equal(type, "text_delta")) {
        reply_add_text(reply, json_bytes(delta, "text"));
    } else if (text_equal(type, "thinking_delta") || text_equal(type, "signature_delta")) {
        add_thinking(reply, reply_find(reply, PART_REASONING, index), delta);
    } else if (text_equal(type, "input_json_delta")) {
        reply_stream_arguments(reply, reply_find(reply, PART_CALL, index),
                               json_bytes(delta, "partial_json"));
    }
}

static void read_refusal(reply_t *reply, json_object *details)
{
    const char *explanation = json_str(details, "explanation");
    const char *category = json_str(details, "category");
    buf_t words = {0};
    if (!text_is_blank(explanation))
        buf_puts(&words, explanation);
    if (!text_is_blank(category))
        buf_printf(&words, words.size ? " (category: %s)" : "category: %s", category);
    reply_refuse(reply, (bytes_t){words.data, words.size});
    buf_free(&words);
}

static void on_message_delta(reply_t *reply, json_object *event)
{
    json_object *delta = json_get(event, "delta");
    const char *reason = json_str(delta, "stop_reason");
    if (text_equal(reason, "max_tokens"))
        reply->finish = FINISH_LENGTH;
    if (text_equal(reason, "refusal"))
        read_refusal(reply, json_get(delta, "stop_details"));
    reply->overflowed |= text_equal(reason, "model_context_window_exceeded");
    read_usage(reply, json_get(event, "usage"));
}

static void on_message_stop(reply_t *reply, json_object *event)
{
    (void)event;
    reply->ended = true;
}

static void read_event(reply_t *reply, json_object *event)
{
    static const reader_t readers[] = {
        {"content_block_delta", on_block_delta}, {"content_block_start", on_block_start},
        {"message_start", on_message_start},     {"message_delta", on_message_delta},
        {"message_stop", on_message_stop},       {0},
    };
    dialect_dispatch(readers, json_str(event, "type"), reply, event);
}

const dialect_t dialect_messages = {
    .version = "/v1",
    .path = "/messages",
    .key_header = "x-api-key: ",
    .header = "anthropic-version: 2023-06-01",
    .limits = {.id_size_max = 64,
               .plain_ids = true,
               .plain_errors = true,
               .image_size_max = 10 * MIB,
               .image_side_max = 8000,
               .few_images_max = 20,
               .many_image_side_max = 2000},
    .put_options = put_options,
    .put_conversation = put_conversation,
    .read = read_event,
};
