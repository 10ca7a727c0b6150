#include "actors/executor/model/reply.h"

#include "actors/executor/transcript/history.h"
#include "proto/base/text.h"

#include <string.h>
#include <sys/param.h>

enum {
    BLOCK_COUNT_MAX = 16 * REPLY_CALL_COUNT_MAX,
    ID_SIZE_MAX = 64 * KIB,
    HOUR_WRITE_FACTOR = 2, /* times the price of input, for a write to Anthropic's one-hour cache */
};

/* Appends `more` as valid UTF-8, and returns the number of bytes added. */
static size_t add_repaired(reply_t *self, buf_t *to, bytes_t more)
{
    size_t before = to->size;
    text_repair(to, more.data, more.size);
    self->size += to->size - before;
    return to->size - before;
}

/* Adds what think_split or think_flush has given, and frees it. */
static void add_parted(reply_t *self, block_t *block, buf_t *thought, buf_t *text)
{
    add_repaired(self, &self->thought, (bytes_t){thought->data, thought->size});
    block->text_size += add_repaired(self, &self->text, (bytes_t){text->data, text->size});
    buf_free(thought);
    buf_free(text);
}

/* Gives the bytes that were held back as a possible tag to the block that they came in. */
static void flush_text(reply_t *self)
{
    if (!self->think.held_size)
        return;
    block_t *block = &self->blocks.items[self->blocks.count - 1];
    while (!block->has_text)
        block--;
    buf_t thought = {0};
    buf_t text = {0};
    think_flush(&self->think, &thought, &text);
    add_parted(self, block, &thought, &text);
}

block_t *reply_open(reply_t *self, part_kind_t kind, int64_t index)
{
    flush_text(self);
    self->size++;
    self->call_count += kind == PART_CALL;
    block_t *block = LIST_PUSH(self->arena, &self->blocks);
    *block = (block_t){.kind = kind, .index = index};
    return block;
}

block_t *reply_find(const reply_t *self, part_kind_t kind, int64_t index)
{
    for (size_t i = self->blocks.count; i-- > 0;) {
        block_t *block = &self->blocks.items[i];
        if (block->kind == kind && !block->done && (index == NO_INDEX || block->index == index))
            return block;
    }
    return NULL;
}

block_t *reply_last(const reply_t *self, part_kind_t kind)
{
    block_t *last = self->blocks.count ? &self->blocks.items[self->blocks.count - 1] : NULL;
    return last && last->kind == kind ? last : NULL;
}

void reply_extend_text(reply_t *self, block_t *block, bytes_t text)
{
    block->has_text |= text.size > 0;
    buf_t thought = {0};
    buf_t rest = {0};
    think_split(&self->think, text, &thought, &rest);
    add_parted(self, block, &thought, &rest);
}

void reply_add_text(reply_t *self, bytes_t text)
{
    if (!text.size)
        return;
    block_t *block = reply_last(self, PART_TEXT);
    reply_extend_text(self, block ? block : reply_open(self, PART_TEXT, NO_INDEX), text);
}

void reply_add_thought(reply_t *self, bytes_t text)
{
    add_repaired(self, &self->thought, text);
}

void reply_refuse(reply_t *self, bytes_t explanation)
{
    self->finish = FINISH_REFUSAL;
    add_repaired(self, &self->refusal, explanation);
}

void reply_filter(reply_t *self)
{
    const char *words = self->refusal.size ? "" : "the provider's content filter stopped the reply";
    reply_refuse(self, (bytes_t){words, strlen(words)});
}

const char *reply_refusal(const reply_t *self)
{
    return self->finish == FINISH_REFUSAL ? buf_text(&self->refusal) : NULL;
}

void reply_add(reply_t *self, buf_t *to, bytes_t more)
{
    buf_add(to, more.data, more.size);
    self->size += more.size;
}

void reply_set_arguments(reply_t *self, block_t *call, bytes_t arguments)
{
    if (!arguments.size)
        return;
    self->size -= call->body.size;
    buf_truncate(&call->body, 0);
    reply_add(self, &call->body, arguments);
    call->provisional = false;
}

void reply_stream_arguments(reply_t *self, block_t *call, bytes_t more)
{
    if (call && call->provisional)
        reply_set_arguments(self, call, more);
    else if (call)
        reply_add(self, &call->body, more);
}

void reply_name_call(reply_t *self, block_t *call, const char *id, const char *name)
{
    if (!call->id && !text_is_blank(id) && strlen(id) <= ID_SIZE_MAX) {
        call->id = arena_strdup(self->arena, id);
        self->size += strlen(id);
    }
    if (!call->name && !text_is_blank(name)) {
        call->name = arena_strdup(self->arena, name);
        self->size += strlen(name);
    }
}

void reply_keep_item(reply_t *self, block_t *block, json_object *item)
{
    buf_t text = {0};
    json_put(&text, item);
    self->size += text.size;
    buf_free(&text);
    json_object_put(block->item);
    block->item = NULL;
    json_object_deep_copy(item, &block->item, NULL);
    mem_check(block->item);
}

static int64_t clamp(int64_t count, int64_t most)
{
    return count < 0 ? 0 : count > most ? most : count;
}

void reply_count(int64_t *count, json_object *usage, const char *key)
{
    *count = clamp(json_int(usage, key, *count), INT32_MAX);
}

const char *reply_excess(const reply_t *self)
{
    if (self->size > CONTENT_SIZE_MAX)
        return arena_printf(self->arena, "%d MiB", CONTENT_SIZE_MAX / MIB);
    if (self->call_count > REPLY_CALL_COUNT_MAX)
        return arena_printf(self->arena, "%d tool calls", REPLY_CALL_COUNT_MAX);
    if (self->blocks.count > BLOCK_COUNT_MAX)
        return arena_printf(self->arena, "%d parts", BLOCK_COUNT_MAX);
    return NULL;
}

static void set_member(json_object *item, const char *key, const buf_t *text)
{
    json_object_object_add(item, key,
                           mem_check(json_object_new_string_len(buf_text(text), (int)text->size)));
}

static const char *encode_replay(reply_t *self, api_t api)
{
    replay_t replay = {api, self->thought_key, {0}};
    LIST_EACH (block, &self->blocks) {
        bool lacks_signature = block->needs_signature && !block->signature.size;
        if (block->kind == PART_REASONING && (!block->item || lacks_signature))
            continue;
        if (block->body_key)
            set_member(block->item, block->body_key, &block->body);
        if (block->signature.size)
            set_member(block->item, "signature", &block->signature);
        *LIST_PUSH(self->arena, &replay.parts) = (part_t){
            .kind = block->kind,
            .item = block->item ? json_text(self->arena, block->item) : NULL,
            .text.size = block->text_size,
        };
    }
    return replay_encode(self->arena, &replay);
}

static const price_t *price_of(const settings_t *settings, const usage_t *usage)
{
    const model_terms_t *terms = &settings->terms;
    bool is_long = terms->long_from > 0 && usage->input > terms->long_from &&
                   terms->long_price.input.known && terms->long_price.output.known;
    return is_long ? &terms->long_price : &settings->price;
}

/* The cost that the server reports is preferred to one worked out from prices, unless it is zero,
 * which some gateways report for every model. A server that counts nothing leaves the usage out, or
 * gives zeros.
 */
static dollars_t cost_of(const reply_t *self, const usage_t *usage, const price_t *price)
{
    if (self->billed.value > 0 || !price->input.known || !price->output.known ||
        !(usage->input || usage->output))
        return self->billed;
    dollars_t cached = price->cached.known ? price->cached : price->input;
    dollars_t written = price->cache_write.known ? price->cache_write : price->input;
    int64_t hour_write = clamp(self->hour_cache_write, usage->cache_write);
    double sum = (double)(usage->input - usage->cached - usage->cache_write) * price->input.value +
                 (double)usage->cached * cached.value +
                 (double)(usage->cache_write - hour_write) * written.value +
                 (double)hour_write * HOUR_WRITE_FACTOR * price->input.value +
                 (double)usage->output * price->output.value;
    return (dollars_t){true, sum / 1e6};
}

/* Why the call must not run, in words for the model; or NULL, and its input. */
static const char *check_call(const reply_t *self, const block_t *call, json_object **input)
{
    if (self->finish == FINISH_LENGTH)
        return "This call was not run: your reply was cut off at the output limit, so its "
               "arguments may be incomplete. Make it again, in smaller steps if it was large.";
    if (self->finish == FINISH_REFUSAL)
        return "This call was not run: the provider stopped your reply before its end.";
    if (!call->name)
        return "This call was not run: it names no tool.";
    if (text_is_blank(call->body.data))
        return NULL;
    err_t err;
    if (json_parse(self->arena, call->body.data, call->body.size, input, &err) != 0)
        return arena_printf(self->arena,
                            "This call was not run: its arguments are cut off or are not valid "
                            "JSON (%s). Make it again, with one whole JSON object.",
                            err.text);
    if (!json_is(*input, json_type_object))
        return "This call was not run: its arguments must be a JSON object. Make it again.";
    return NULL;
}

static tool_called_event_t called_of(const reply_t *self, const block_t *call)
{
    json_object *input = NULL;
    const char *fault = check_call(self, call, &input);
    return (tool_called_event_t){
        .name = call->name ? text_line(self->arena, call->name, NAME_SIZE_MAX) : "unnamed",
        .input = input && !fault ? json_text(self->arena, input) : "{}",
        .model_id = call->id,
        .fault = fault,
    };
}

static usage_t usage_of(const reply_t *self)
{
    usage_t usage = self->usage;
    usage.input = clamp(usage.input, INT32_MAX);
    usage.cached = clamp(usage.cached, usage.input);
    usage.cache_write = clamp(usage.cache_write, usage.input - usage.cached);
    return usage;
}

/* A request that the provider failed before it gave anything is free. Most APIs count only at the
 * end, so what a broken stream leaves uncounted is judged by its size. */
bool reply_bill(const reply_t *self, const settings_t *settings, size_t request_size,
                message_discarded_event_t *bill)
{
    usage_t usage = usage_of(self);
    bool estimated = !usage.input;
    if (!self->size && (estimated || self->failed))
        return false;
    if (estimated)
        usage.input = (int64_t)(request_size / TOKEN_SIZE);
    if (estimated || !(self->ended || self->may_end))
        usage.output = MAX(usage.output, (int64_t)(self->size / TOKEN_SIZE));
    *bill = (message_discarded_event_t){usage, cost_of(self, &usage, price_of(settings, &usage)),
                                        estimated};
    return !estimated || bill->cost.known;
}

event_list_t reply_events(reply_t *self, const settings_t *settings)
{
    flush_text(self);
    usage_t usage = usage_of(self);
    event_list_t events = {0};
    *LIST_PUSH(self->arena, &events) = (event_t){
        .type = EVENT_MESSAGE_ENDED,
        .message_ended = {.model = settings->model,
                          .finish = self->finish ? self->finish : FINISH_DONE,
                          .usage = usage,
                          .cost = cost_of(self, &usage, price_of(settings, &usage)),
                          .replay = encode_replay(self, settings->api)},
    };
    LIST_EACH (block, &self->blocks)
        if (block->kind == PART_CALL)
            *LIST_PUSH(self->arena, &events) =
                (event_t){.type = EVENT_TOOL_CALLED, .tool_called = called_of(self, block)};
    return events;
}

void reply_free(reply_t *self)
{
    LIST_EACH (block, &self->blocks) {
        json_object_put(block->item);
        buf_free(&block->body);
        buf_free(&block->signature);
    }
    buf_free(&self->text);
    buf_free(&self->thought);
    buf_free(&self->refusal);
}
