/* Builds the transcript, with a handler for each type of event that adds to the conversation. The
 * handlers assume no order of events, since a damaged log may lack any one. */
#include "actors/executor/model/history.h"

#include "proto/base/json.h"
#include "proto/base/map.h"
#include "proto/base/text.h"

#include <stdlib.h>
#include <string.h>

enum { REPEATED_PROMPT_SIZE_MAX = 4 * KIB };

typedef struct {
    event_t *prompt;
} queued_t;

struct transcript {
    arena_t *arena;
    size_t size; /* of the strings in the arena */
    history_t history;
    context_event_t context;
    const toolset_t *toolset; /* has the text of the context's tools */
    const char *instructions;
    const char *listed;
    const char *model; /* of the last reply */
    map_t *ids;        /* those that providers have given to the calls in the history */

    LIST_OF(queued_t) queued;
    event_t *prompt;
    size_t turn_start; /* its first entry */
    event_t *shell_result;

    char *message; /* the reply under way, which counts only if it ends */
    buf_t text;
    buf_t thought;
};

static const char *keep(transcript_t *self, const char *text)
{
    self->size += text ? strlen(text) : 0;
    return arena_strdup(self->arena, text);
}

static void hold(event_t **slot, event_t *event)
{
    free(*slot);
    *slot = event;
}

static history_entry_t *last_entry(const transcript_t *self)
{
    const history_t *history = &self->history;
    return history->entries.count ? &history->entries.items[history->entries.count - 1] : NULL;
}

/* Takes `text`, puts the attached files after it, and keeps the images. */
static const char *keep_content(transcript_t *self, buf_t *text,
                                const attachment_list_t *attachments, attachment_list_t *images)
{
    LIST_EACH (one, attachments) {
        if (one->type && one->data) {
            *LIST_PUSH(self->arena, images) =
                (attachment_t){.type = keep(self, one->type), .data = keep(self, one->data)};
        } else if (one->text) {
            buf_puts(text, text->size ? "\n\n<file name=" : "<file name=");
            json_put_str(text, one->name ? one->name : "");
            buf_printf(text, ">\n%s%s</file>", one->text, text_ends(one->text, "\n") ? "" : "\n");
        }
    }
    const char *kept = keep(self, buf_text(text));
    buf_free(text);
    return kept;
}

static void add_user_entry(transcript_t *self, buf_t *text, const event_t *prompt)
{
    history_entry_t *entry = LIST_PUSH(self->arena, &self->history.entries);
    entry->text = keep_content(self, text, &prompt->prompt.attachments, &entry->images);
}

static void add_prompt(transcript_t *self, const event_t *prompt)
{
    buf_t text = {0};
    buf_puts(&text, prompt->prompt.text);
    add_user_entry(self, &text, prompt);
}

/* The caller owns the result, which is NULL if that turn's prompt is not queued. */
static event_t *dequeue(transcript_t *self, int64_t turn)
{
    LIST_EACH (queued, &self->queued) {
        event_t *prompt = queued->prompt;
        if (prompt->turn == turn) {
            LIST_DROP(&self->queued, queued);
            return prompt;
        }
    }
    return NULL;
}

static bool is_shell_turn(const transcript_t *self)
{
    return self->prompt && self->prompt->prompt.shell;
}

/* Drops the pieces of any reply but this one. */
static void turn_to_message(transcript_t *self, const char *message)
{
    if (text_equal(self->message, message))
        return;
    mem_assign(&self->message, message);
    buf_free(&self->text);
    buf_free(&self->thought);
}

static void on_prompt(transcript_t *self, const event_t *event)
{
    LIST_PUSH(self->arena, &self->queued)->prompt = record_clone(&kind_event, event);
}

static void on_prepared(transcript_t *self, const event_t *event)
{
    if (event->turn_prepared.instructions)
        self->instructions = keep(self, event->turn_prepared.instructions);
}

static void on_listed(transcript_t *self, const event_t *event)
{
    if (event->tools_listed.tools)
        self->listed = keep(self, event->tools_listed.tools);
}

static void on_started(transcript_t *self, const event_t *event)
{
    hold(&self->prompt, dequeue(self, event->turn));
    hold(&self->shell_result, NULL);
    self->history.past_count = self->turn_start = self->history.entries.count;
    if (self->prompt && !is_shell_turn(self) && !self->prompt->prompt.compact)
        add_prompt(self, self->prompt);
}

static void on_steered(transcript_t *self, const event_t *event)
{
    for (event_t *steer; (steer = dequeue(self, event->turn)); free(steer))
        add_prompt(self, steer);
}

/* A failed turn's undelivered steers stay in the history, as its prompt does. A stopped turn's are
 * dropped. */
static void on_ended(transcript_t *self, const event_t *event)
{
    bool ran = self->prompt && self->prompt->turn == event->turn;
    if (ran)
        turn_to_message(self, NULL);
    if (ran && event->turn_ended.reason != REASON_USER)
        on_steered(self, event);
    for (event_t *unheard; (unheard = dequeue(self, event->turn));)
        free(unheard);
}

static void on_context(transcript_t *self, const event_t *event)
{
    const context_event_t *context = &event->context;
    if (text_equal(context->system, self->context.system) &&
        text_equal(context->tools, self->context.tools))
        return;
    const toolset_t *old = self->toolset;
    self->toolset = toolset_acquire(context->tools);
    toolset_release(&old);
    self->context = (context_event_t){keep(self, context->system), self->toolset->text};
    history_t *history = &self->history;
    history->system = self->context.system;
    history->tools = self->toolset->specs;
    history->replay_from = history->entries.count;
}

static void on_piece(transcript_t *self, const event_t *event)
{
    turn_to_message(self, event->text.message);
    buf_puts(event->type == EVENT_TEXT ? &self->text : &self->thought, event->text.text);
}

static void on_message_ended(transcript_t *self, const event_t *event)
{
    const message_ended_event_t *ended = &event->message_ended;
    turn_to_message(self, ended->message);
    if (!text_equal(self->model, ended->model)) {
        self->model = keep(self, ended->model);
        self->history.replay_from = self->history.entries.count;
    }
    history_entry_t reply = {.is_reply = true, .model = self->model};
    reply.text = keep(self, buf_text(&self->text));
    reply.replay = replay_decode(self->arena, ended->replay, reply.text);
    reply.thought = reply.replay.thought_key ? keep(self, buf_text(&self->thought)) : NULL;
    self->size += ended->replay ? strlen(ended->replay) : 0;
    *LIST_PUSH(self->arena, &self->history.entries) = reply;
    self->history.past_count = self->history.entries.count;
    turn_to_message(self, NULL);
}

static void on_called(transcript_t *self, const event_t *event)
{
    const tool_called_event_t *called = &event->tool_called;
    history_entry_t *reply = last_entry(self);
    if (is_shell_turn(self) || !called->call || !reply || !reply->is_reply)
        return;
    bool is_new_id = called->model_id && !map_get(self->ids, called->model_id);
    if (is_new_id)
        map_put(self->ids, called->model_id, self);
    *LIST_PUSH(self->arena, &reply->calls) = (tool_call_t){
        .call = keep(self, called->call),
        .id = is_new_id ? keep(self, called->model_id) : NULL,
        /* As the model wrote it, since its signed reasoning may cover that. */
        .name = keep(self, called->model_name ? called->model_name : called->name),
        .input = keep(self, called->model_input ? called->model_input : called->input),
    };
}

static void on_shell_finished(transcript_t *self, const event_t *event)
{
    hold(&self->shell_result, record_clone(&kind_event, event));
    const char *output = event->tool_finished.output;
    buf_t text = {0};
    buf_printf(&text, "The user ran this command:\n<command>\n%s\n</command>\n",
               self->prompt->prompt.text);
    if (text_is_blank(output))
        buf_puts(&text, "It printed nothing.");
    else
        buf_printf(&text, "<output>\n%s%s</output>", output, text_ends(output, "\n") ? "" : "\n");
    add_user_entry(self, &text, self->prompt);
}

static void on_finished(transcript_t *self, const event_t *event)
{
    const tool_finished_event_t *finished = &event->tool_finished;
    history_entry_t *reply = last_entry(self);
    if (is_shell_turn(self)) {
        on_shell_finished(self, event);
    } else if (reply) {
        LIST_EACH (tool_call, &reply->calls) {
            if (tool_call->output || !text_equal(tool_call->call, finished->call))
                continue;
            buf_t text = {0};
            buf_puts(&text, finished->output);
            tool_call->output =
                keep_content(self, &text, &finished->attachments, &tool_call->images);
            tool_call->failed = finished->status != RESULT_OK;
        }
    }
}

/* A note joins what the model has yet to answer, so that a request still only appends. */
static void on_note(transcript_t *self, const event_t *event)
{
    history_entry_t *last = last_entry(self);
    if (!last || (last->is_reply && !last->calls.count))
        last = LIST_PUSH(self->arena, &self->history.entries);
    const char **text =
        last->is_reply ? &last->calls.items[last->calls.count - 1].output : &last->text;
    bool is_alone = text_is_blank(*text);
    *text = arena_printf(self->arena, "%s%s<troupe>%s</troupe>", is_alone ? "" : *text,
                         is_alone ? "" : "\n\n", event->note.text);
    self->size += strlen(*text);
}

static void add_summary(transcript_t *self, const char *summary, bool in_mid_turn)
{
    buf_t text = {0};
    buf_printf(
        &text,
        "The conversation so far has been replaced by this summary:\n<summary>\n%s\n</summary>",
        summary);
    const char *prompt = transcript_prompt(self);
    if (in_mid_turn && strlen(prompt) <= REPEATED_PROMPT_SIZE_MAX)
        buf_printf(&text, "\nYou are in the middle of this request:\n<request>\n%s\n</request>",
                   prompt);
    if (in_mid_turn)
        buf_puts(&text, "\nGo on from where the summary ends.");
    add_user_entry(self, &text, &(event_t){0});
}

/* A summary moves the transcript to a new arena, so that memory does not grow with the log. */
static void on_compacted(transcript_t *self, const event_t *event)
{
    transcript_t old = *self;
    self->arena = arena_new();
    self->size = 0;
    self->history = (history_t){0};
    self->context = (context_event_t){0};
    self->model = NULL;
    map_destroy(&self->ids, NULL);
    self->ids = map_new();
    self->instructions = keep(self, old.instructions);
    self->listed = keep(self, old.listed);
    memset(&self->queued, 0, sizeof self->queued);
    LIST_EACH (queued, &old.queued)
        *LIST_PUSH(self->arena, &self->queued) = *queued;
    if (old.context.system)
        on_context(self, &(event_t){.context = old.context});

    size_t past_count = old.history.past_count;
    bool in_mid_turn =
        self->prompt && !self->prompt->prompt.compact && past_count > self->turn_start;
    add_summary(self, event->compacted.summary, in_mid_turn);
    self->history.past_count = self->turn_start = 1;
    for (size_t i = past_count; i < old.history.entries.count; i++) {
        const history_entry_t *unanswered = &old.history.entries.items[i];
        add_prompt(self, &(event_t){.prompt = {.text = unanswered->text,
                                               .attachments = unanswered->images}});
    }
    arena_destroy(&old.arena);
}

static void drop_images(transcript_t *self, const char **text, attachment_list_t *images)
{
    if (!images->count)
        return;
    *images = (attachment_list_t){0};
    *text = arena_printf(self->arena, "%s\n[An image was here, which the model refused.]", *text);
    self->size += strlen(*text);
}

static void on_images_dropped(transcript_t *self, const event_t *event)
{
    (void)event;
    LIST_EACH (entry, &self->history.entries) {
        drop_images(self, &entry->text, &entry->images);
        LIST_EACH (tool_call, &entry->calls)
            drop_images(self, &tool_call->output, &tool_call->images);
    }
    self->history.replay_from = self->history.entries.count;
}

static void (*const rows[EVENT_COUNT])(transcript_t *self, const event_t *event) = {
    [EVENT_PROMPT] = on_prompt,
    [EVENT_TURN_PREPARED] = on_prepared,
    [EVENT_TOOLS_LISTED] = on_listed,
    [EVENT_TURN_STARTED] = on_started,
    [EVENT_TURN_ENDED] = on_ended,
    [EVENT_CONTEXT] = on_context,
    [EVENT_NOTE] = on_note,
    [EVENT_TEXT] = on_piece,
    [EVENT_THOUGHT] = on_piece,
    [EVENT_MESSAGE_ENDED] = on_message_ended,
    [EVENT_TOOL_CALLED] = on_called,
    [EVENT_TOOL_FINISHED] = on_finished,
    [EVENT_TURN_STEERED] = on_steered,
    [EVENT_COMPACTED] = on_compacted,
    [EVENT_IMAGES_DROPPED] = on_images_dropped,
};

transcript_t *transcript_new(void)
{
    transcript_t *self = mem_alloc(sizeof *self);
    self->arena = arena_new();
    self->ids = map_new();
    return self;
}

void transcript_destroy(transcript_t **self_p)
{
    transcript_t *self = *self_p;
    if (!self)
        return;
    LIST_EACH (queued, &self->queued)
        free(queued->prompt);
    free(self->prompt);
    free(self->shell_result);
    turn_to_message(self, NULL);
    toolset_release(&self->toolset);
    map_destroy(&self->ids, NULL);
    arena_destroy(&self->arena);
    free(self);
    *self_p = NULL;
}

void transcript_apply(transcript_t *self, const event_t *event)
{
    if (rows[event->type])
        rows[event->type](self, event);
}

size_t transcript_size(const transcript_t *self)
{
    size_t entry_size = sizeof(history_entry_t) + sizeof(tool_call_t);
    size_t tools_size = self->toolset ? 2 * strlen(self->toolset->text) : 0; /* if none shares it */
    return sizeof *self + self->size + tools_size + self->history.entries.room * entry_size +
           self->text.room + self->thought.room;
}

bool transcript_has_images(const transcript_t *self)
{
    size_t count = 0;
    LIST_EACH (entry, &self->history.entries) {
        count += entry->images.count;
        LIST_EACH (tool_call, &entry->calls)
            count += tool_call->images.count;
    }
    return count;
}

const history_t *transcript_history(const transcript_t *self)
{
    return &self->history;
}

const context_event_t *transcript_context(const transcript_t *self)
{
    return self->context.system ? &self->context : NULL;
}

const char *transcript_instructions(const transcript_t *self)
{
    return self->instructions;
}

const char *transcript_listed(const transcript_t *self)
{
    return self->listed;
}

const char *transcript_prompt(const transcript_t *self)
{
    return self->prompt ? self->prompt->prompt.text : NULL;
}

const tool_finished_event_t *transcript_shell_result(const transcript_t *self)
{
    return self->shell_result ? &self->shell_result->tool_finished : NULL;
}
