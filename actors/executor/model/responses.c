/* OpenAI's Responses, with nothing stored at the provider. */
#include "actors/executor/model/dialect.h"

#include "proto/base/text.h"

#include <string.h>

/* The request. */

/* A model that does not reason refuses the reasoning options. An unknown model is asked for its
 * reasoning, should it have any, at its default effort. */
static void put_reasoning(buf_t *out, const model_request_t *request)
{
    reasons_t reasons = dialect_reasons(request->name);
    if (reasons == REASONS_NEVER)
        return;
    json_format(out, ",'include':['reasoning.encrypted_content']");
    const char *effort = dialect_effort(request);
    if (!effort && reasons == REASONS_ALWAYS && !request->quirks.no_effort)
        effort = strstr(request->name, "-pro") ? "high" : "medium";
    bool has_summary = reasons == REASONS_ALWAYS && !request->quirks.no_summary;
    if (effort && has_summary)
        json_format(out, ",'reasoning':{'effort':%s,'summary':'auto'}", effort);
    else if (effort)
        json_format(out, ",'reasoning':{'effort':%s}", effort);
    else if (has_summary)
        json_format(out, ",'reasoning':{'summary':'auto'}");
}

static void put_options(buf_t *out, const model_request_t *request)
{
    const settings_t *settings = request->settings;
    json_format(out, ",'store':false,'prompt_cache_key':%s", request->session);
    put_reasoning(out, request);
    int64_t output_max =
        dialect_output_max(request, settings->terms.output_is_set ? settings->output_max : 0);
    if (output_max > 0)
        json_format(out, ",'max_output_tokens':%i", output_max);
}

static void put_content(rope_t *out, quoted_t text, const image_list_t *images)
{
    if (!images->count) {
        quoted_put(out, text);
        return;
    }
    buf_putc(&out->own, '[');
    if (text.json.data)
        dialect_put_text(out, "{'type':'input_text','text':", text, "}");
    LIST_EACH (image, images) {
        json_put_comma(&out->own);
        json_format(&out->own, "{'type':'input_image','detail':'auto','image_url':");
        dialect_put_image_url(out, image);
        buf_putc(&out->own, '}');
    }
    buf_putc(&out->own, ']');
}

static void put_prompt(rope_t *out, const history_entry_t *prompt)
{
    json_put_comma(&out->own);
    json_format(&out->own, "{'role':'user','content':");
    put_content(out, prompt->text, &prompt->images);
    buf_putc(&out->own, '}');
}

static void put_reply(rope_t *out, const history_entry_t *reply)
{
    LIST_EACH (part, &reply->replay.parts) {
        part_open(out, part);
        if (part->kind == PART_TEXT) {
            json_put_comma(&out->own);
            dialect_put_text(
                out, "'type':'message','role':'assistant','content':[{'type':'output_text','text':",
                part->text, ",'annotations':[]}]");
        } else if (part->kind == PART_CALL) {
            const tool_call_t *tool_call = &reply->calls.items[part->call];
            json_put_comma(&out->own);
            json_format(&out->own, "'type':'function_call','call_id':%s,'name':%s,'arguments':%s",
                        tool_call->id, tool_call->name, tool_call->input);
        }
        buf_putc(&out->own, '}');
    }
    LIST_EACH (tool_call, &reply->calls) {
        json_format(&out->own,
                    ",{'type':'function_call_output','call_id':%s,'output':", tool_call->id);
        put_content(out, tool_call->output, &tool_call->images);
        buf_putc(&out->own, '}');
    }
}

static void put_conversation(rope_t *out, const model_request_t *request)
{
    const history_t *history = &request->history;
    /* Unless `strict` is false, the server makes optional parameters required. */
    dialect_put_tools(
        &out->own, history,
        "{'type':'function','name':%s,'description':%s,'parameters':%j,'strict':false}");
    if (history->system)
        json_format(&out->own, ",'instructions':%s", history->system);
    json_format(&out->own, ",'input':[");
    LIST_EACH (entry, &history->entries) {
        if (entry->is_reply)
            put_reply(out, entry);
        else
            put_prompt(out, entry);
    }
    buf_putc(&out->own, ']');
}

/* The stream. Deltas are provisional, and the finished item overrides them. */

static bool kind_of(json_object *item, part_kind_t *kind)
{
    static const char *const types[] = {
        [PART_REASONING] = "reasoning", [PART_TEXT] = "message", [PART_CALL] = "function_call"};
    for (*kind = 0; *kind < ARRAY_COUNT(types); ++*kind)
        if (text_equal(json_str(item, "type"), types[*kind]))
            return true;
    return false;
}

static int64_t index_of(json_object *event)
{
    return json_int(event, "output_index", NO_INDEX);
}

static void fill_call(reply_t *reply, block_t *call, json_object *item)
{
    reply_name_call(reply, call, json_str(item, "call_id"), json_str(item, "name"));
    reply_set_arguments(reply, call, json_bytes(item, "arguments"));
}

static void on_item_added(reply_t *reply, json_object *event)
{
    json_object *item = json_get(event, "item");
    part_kind_t kind;
    if (!kind_of(item, &kind))
        return;
    block_t *block = reply_open(reply, kind, index_of(event));
    if (kind != PART_CALL)
        return;
    fill_call(reply, block, item);
    block->provisional = true;
}

static void on_text(reply_t *reply, json_object *event)
{
    reply_add_text(reply, json_bytes(event, "delta"));
}

static void on_refusal(reply_t *reply, json_object *event)
{
    on_text(reply, event);
    reply_refuse(reply, json_bytes(event, "delta"));
}

static void on_thought(reply_t *reply, json_object *event)
{
    reply_add_thought(reply, json_bytes(event, "delta"));
}

static void on_summary_added(reply_t *reply, json_object *event)
{
    (void)event;
    if (reply->thought.size && reply->thought.data[reply->thought.size - 1] != '\n')
        reply_add_thought(reply, (bytes_t){"\n\n", 2});
}

static void on_arguments(reply_t *reply, json_object *event)
{
    reply_stream_arguments(reply, reply_find(reply, PART_CALL, index_of(event)),
                           json_bytes(event, "delta"));
}

static void on_arguments_done(reply_t *reply, json_object *event)
{
    block_t *call = reply_find(reply, PART_CALL, index_of(event));
    if (call)
        reply_set_arguments(reply, call, json_bytes(event, "arguments"));
}

/* Keeps the members that put_reply does not write itself. */
static void keep_rest(reply_t *reply, block_t *block, json_object *item)
{
    static const char *const written[] = {"type",    "role", "content",
                                          "call_id", "name", "arguments"};
    for (size_t i = 0; i < ARRAY_COUNT(written); i++)
        json_object_object_del(item, written[i]);
    reply_keep_item(reply, block, item);
}

/* An id ties an item to the reasoning before it, and must not go back without that. */
static void drop_loose_ids(reply_t *reply)
{
    bool follows_reasoning = false;
    LIST_EACH (block, &reply->blocks) {
        if (!block->item)
            continue;
        follows_reasoning |= block->kind == PART_REASONING;
        if (!follows_reasoning) {
            json_object_object_del(block->item, "id");
            json_object_object_del(block->item, "status");
        }
        if (!json_object_object_length(block->item)) {
            json_object_put(block->item);
            block->item = NULL;
        }
    }
}

static bool has_text_from(const reply_t *reply, const block_t *first)
{
    LIST_EACH (block, &reply->blocks)
        if (block >= first && block->has_text)
            return true;
    return false;
}

static void finish_text(reply_t *reply, block_t *block, json_object *item)
{
    json_object *content = has_text_from(reply, block) ? NULL : json_get(item, "content");
    for (size_t i = 0; i < json_count(content); i++) {
        bytes_t refusal = json_bytes(json_at(content, i), "refusal");
        reply_extend_text(reply, block,
                          refusal.size ? refusal : json_bytes(json_at(content, i), "text"));
        if (refusal.size)
            reply_refuse(reply, refusal);
    }
}

static void finish(reply_t *reply, block_t *block, json_object *item)
{
    block->done = true;
    if (block->kind == PART_CALL)
        fill_call(reply, block, item);
    if (block->kind == PART_TEXT)
        finish_text(reply, block, item);
    if (block->kind != PART_REASONING)
        keep_rest(reply, block, item);
    /* With only an id, reasoning would refer to something that the provider has not stored. */
    else if (json_bytes(item, "encrypted_content").size || json_count(json_get(item, "content")))
        reply_keep_item(reply, block, item);
}

static bool has_id_of(const block_t *block, json_object *item)
{
    return block->id && text_equal(block->id, json_str(item, "call_id"));
}

/* Some servers number all calls alike, and others give them all one id. */
static block_t *open_call_of(const reply_t *reply, json_object *item, int64_t index)
{
    block_t *named = NULL;
    LIST_EACH (block, &reply->blocks)
        if (!block->done && has_id_of(block, item) &&
            (!named || (named->index != index && block->index == index)))
            named = block;
    return named;
}

static bool is_finished_call(const reply_t *reply, json_object *item)
{
    LIST_EACH (block, &reply->blocks)
        if (block->done && has_id_of(block, item) &&
            text_equal(block->name, json_str(item, "name")) &&
            text_equal(block->body.data, json_str(item, "arguments")))
            return true;
    return false;
}

static void on_item_done(reply_t *reply, json_object *event)
{
    json_object *item = json_get(event, "item");
    int64_t index = index_of(event);
    part_kind_t kind;
    if (!kind_of(item, &kind))
        return;
    block_t *block = open_call_of(reply, item, index);
    if (!block && is_finished_call(reply, item))
        return;
    if (!block)
        block = reply_find(reply, kind, index);
    if (!block && kind == PART_TEXT) /* deltas may have come for an item that was never added */
        block = reply_find(reply, kind, NO_INDEX);
    finish(reply, block ? block : reply_open(reply, kind, index), item);
}

/* The next block of this kind, from `*at` on; or NULL. */
static block_t *next_block(const reply_t *reply, part_kind_t kind, size_t *at)
{
    while (*at < reply->blocks.count)
        if (reply->blocks.items[(*at)++].kind == kind)
            return &reply->blocks.items[*at - 1];
    return NULL;
}

/* Azure gives the encrypted reasoning only in the closing event. */
static bool lacks_reasoning_of(const block_t *block, json_object *item)
{
    return block->kind == PART_REASONING && json_bytes(item, "encrypted_content").size &&
           !json_bytes(block->item, "encrypted_content").size;
}

/* Fills in from the closing event what the stream left out. Items are matched by their order, since
 * a proxy may give them new ids here, and a call must not be taken twice. Missing reasoning is only
 * of use in its original place. */
static void read_output(reply_t *reply, json_object *output)
{
    const bool may_add[] = {[PART_REASONING] = !reply->blocks.count,
                            [PART_TEXT] = !has_text_from(reply, reply->blocks.items),
                            [PART_CALL] = true};
    size_t places[ARRAY_COUNT(may_add)] = {0};
    for (size_t i = 0; i < json_count(output) && !reply_excess(reply); i++) {
        json_object *item = json_at(output, i);
        part_kind_t kind;
        if (!kind_of(item, &kind))
            continue;
        block_t *block = next_block(reply, kind, &places[kind]);
        block_t *named = open_call_of(reply, item, (int64_t)i);
        if (named)
            block = named;
        else if (is_finished_call(reply, item))
            continue;
        if (!block && may_add[kind]) {
            block = reply_open(reply, kind, NO_INDEX);
            places[kind] = reply->blocks.count;
        }
        if (block && (!block->done || lacks_reasoning_of(block, item)))
            finish(reply, block, item);
    }
}

static void read_end(reply_t *reply, json_object *response, const char *status)
{
    reply->failed = text_equal(status, "failed");
    if (reply->failed)
        return;
    read_output(reply, json_get(response, "output"));
    drop_loose_ids(reply);
    const char *reason = json_str(json_get(response, "incomplete_details"), "reason");
    if (text_equal(status, "incomplete") && text_equal(reason, "content_filter"))
        reply_filter(reply);
    else if (text_equal(status, "incomplete") && !reply->finish)
        reply->finish = FINISH_LENGTH;
    dialect_read_usage(reply, json_get(response, "usage"), "input_tokens", "input_tokens_details",
                       "output_tokens");
    reply->ended = true;
}

static void on_completed(reply_t *reply, json_object *event)
{
    json_object *response = json_get(event, "response");
    read_end(reply, response, json_str(response, "status"));
}

static void on_incomplete(reply_t *reply, json_object *event)
{
    read_end(reply, json_get(event, "response"), "incomplete");
}

static void on_failed(reply_t *reply, json_object *event)
{
    read_end(reply, json_get(event, "response"), "failed");
}

static void read_event(reply_t *reply, json_object *event)
{
    static const reader_t readers[] = {
        {"response.output_text.delta", on_text},
        {"response.refusal.delta", on_refusal},
        {"response.reasoning_summary_part.added", on_summary_added},
        {"response.reasoning_summary_text.delta", on_thought},
        {"response.reasoning_text.delta", on_thought},
        {"response.function_call_arguments.delta", on_arguments},
        {"response.function_call_arguments.done", on_arguments_done},
        {"response.output_item.added", on_item_added},
        {"response.output_item.done", on_item_done},
        {"response.completed", on_completed},
        {"response.incomplete", on_incomplete},
        {"response.failed", on_failed},
        {0},
    };
    dialect_dispatch(readers, json_str(event, "type"), reply, event);
}

const dialect_t dialect_responses = {
    .version = "",
    .path = "/responses",
    .key_header = "Authorization: Bearer ",
    .limits = {.id_size_max = 64},
    .put_options = put_options,
    .put_conversation = put_conversation,
    .read = read_event,
};
