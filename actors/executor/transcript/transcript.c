/* Builds the transcript, with a handler for each type of event that adds to the conversation. The
 * handlers assume no order of events, since a damaged log may lack any of them. */
#include "actors/executor/transcript/history.h"

#include "actors/executor/transcript/pool.h"
#include "actors/executor/transcript/prompt_queue.h"
#include "actors/executor/transcript/refused_images.h"
#include "actors/executor/transcript/summary.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/session/fence.h"
#include "proto/session/session.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    QUOTE_SIZE_MAX = 300, /* of a question, a declined call or a file's name, in a recap */
    OLD_PROMPT_SIZE_MAX = 4 * KIB,
};

struct transcript {
    pool_t *pool;
    history_t history;
    context_event_t context;
    const toolset_t *toolset; /* has the text of the context's tools */
    const char *instructions;
    const char *listed;
    const char *model; /* of the last reply */
    map_t *ids;        /* those that providers have given to the calls in the history */

    prompt_queue_t queue;
    event_t *prompt;   /* of the turn that started last */
    size_t turn_start; /* that turn's first entry */
    event_t *shell_result;
    LIST_OF(request_opened_event_t) requests; /* those of the last reply's calls */

    recap_t *recap;
    summarising_t summarising;

    char *message; /* the reply under way, which counts only if it ends */
    buf_t text;
    buf_t thought;
};

static const char *keep(transcript_t *self, const char *text)
{
    return pool_text(self->pool, text);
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

static history_entry_t *add_entry(transcript_t *self, int64_t turn)
{
    history_entry_t *entry = LIST_PUSH(self->pool->arena, &self->history.entries);
    entry->turn = turn;
    return entry;
}

static void add_user_entry(transcript_t *self, buf_t *text, const event_t *prompt)
{
    history_entry_t *entry = add_entry(self, prompt->turn);
    entry->text = pool_content(self->pool, text, &prompt->prompt.attachments, &entry->images, 0);
}

/* A prompt's words for a recap. Of its attachments only the names stay, by which to read them
 * again. */
static const char *words_of(transcript_t *self, const prompt_event_t *prompt)
{
    buf_t words = {0};
    buf_puts(&words, prompt->text);
    LIST_EACH (one, &prompt->attachments)
        if (one->name)
            buf_printf(&words, "\n[Attached: %s]",
                       fence_requote(self->pool->arena,
                                     text_line(self->pool->arena, one->name, QUOTE_SIZE_MAX)));
    const char *kept = keep(self, buf_text(&words));
    buf_free(&words);
    return kept;
}

static void add_prompt(transcript_t *self, const event_t *event)
{
    const prompt_event_t *prompt = &event->prompt;
    buf_t text = {0};
    buf_puts(&text, prompt->text);
    add_user_entry(self, &text, event);
    history_entry_t *entry = last_entry(self);
    if (event_is_wake_up(event) || text_equal(prompt->origin, ORIGIN_CHECK))
        return;
    const char *said = words_of(self, prompt);
    if (!text_is_blank(said))
        *LIST_PUSH(self->pool->arena, &entry->said) = said;
}

/* Adds the turn's own prompt, and then drops its attachments, which the history now has. */
static void add_turn_prompt(transcript_t *self)
{
    add_prompt(self, self->prompt);
    event_t bare = *self->prompt;
    bare.prompt.attachments = (attachment_list_t){0};
    hold(&self->prompt, record_clone(&kind_event, &bare));
}

bool transcript_is_shell_turn(const transcript_t *self)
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
    prompt_queue_add(&self->queue, event);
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
    hold(&self->prompt, prompt_queue_take(&self->queue, event->turn, PROMPT_ANY));
    hold(&self->shell_result, NULL);
    self->summarising = (summarising_t){0};
    self->history.past_count = self->turn_start = self->history.entries.count;
    if (self->prompt && !transcript_is_shell_turn(self) && !self->prompt->prompt.compact &&
        !self->prompt->prompt.screened)
        add_turn_prompt(self);
    /* A wake-up is a result like any other, which a summary may cut. */
    if (self->prompt && event_is_wake_up(self->prompt))
        self->history.past_count = self->history.entries.count;
}

/* A screened prompt enters the conversation only here. Verdicts come in the order of the prompts.
 */
static void on_hook_ended(transcript_t *self, const event_t *event)
{
    if (event->hook_ended.point != HOOK_PROMPT)
        return;
    bool passes = event->hook_ended.decision < HOOK_BLOCK;
    if (self->prompt && self->prompt->turn == event->turn && self->prompt->prompt.screened) {
        self->prompt->prompt.screened = false;
        if (passes)
            add_turn_prompt(self);
    } else {
        prompt_queue_judge(&self->queue, event->turn, passes);
    }
}

static void on_steered(transcript_t *self, const event_t *event)
{
    for (event_t *steer; (steer = prompt_queue_take(&self->queue, event->turn, PROMPT_PASSED));
         free(steer))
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
    for (event_t *unheard; (unheard = prompt_queue_take(&self->queue, event->turn, PROMPT_ANY));)
        free(unheard);
}

static void on_recorded(transcript_t *self, const event_t *event)
{
    LIST_EACH (name, &event->turn_recorded.changed.names)
        *LIST_PUSH(self->pool->arena, &self->history.changed) =
            (recalled_t){.text = keep(self, *name), .turn = event->turn};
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
    history_entry_t reply = {.is_reply = true, .model = self->model, .turn = event->turn};
    reply.text = pool_quoted(self->pool, buf_text(&self->text));
    reply.replay = replay_decode(self->pool->arena, ended->replay, reply.text);
    if (reply.replay.thought_key)
        reply.thought = pool_quoted(self->pool, buf_text(&self->thought));
    self->pool->size += ended->replay ? strlen(ended->replay) : 0;
    *LIST_PUSH(self->pool->arena, &self->history.entries) = reply;
    self->history.past_count = self->history.entries.count;
    self->requests.count = 0;
    self->summarising = (summarising_t){0};
    turn_to_message(self, NULL);
}

static void on_called(transcript_t *self, const event_t *event)
{
    const tool_called_event_t *called = &event->tool_called;
    history_entry_t *reply = last_entry(self);
    if (transcript_is_shell_turn(self) || !called->call || !reply || !reply->is_reply)
        return;
    bool is_new_id = called->model_id && !map_get(self->ids, called->model_id);
    if (is_new_id)
        map_put(self->ids, called->model_id, self);
    const char *tool = keep(self, called->name);
    const char *input = keep(self, called->input);
    *LIST_PUSH(self->pool->arena, &reply->calls) = (tool_call_t){
        .call = keep(self, called->call),
        .id = is_new_id ? keep(self, called->model_id) : NULL,
        /* As the model wrote it, since its signed reasoning may cover that. */
        .name = called->model_name ? keep(self, called->model_name) : tool,
        .input = called->model_input ? keep(self, called->model_input) : input,
        .tool = tool,
        .tool_input = input,
        .room = (size_t)MAX(called->room, 0),
    };
}

static void on_opened(transcript_t *self, const event_t *event)
{
    const request_opened_event_t *opened = &event->request_opened;
    if (!opened->agent && !opened->step && !transcript_is_shell_turn(self))
        *LIST_PUSH(self->pool->arena, &self->requests) = (request_opened_event_t){
            .request = keep(self, opened->request),
            .kind = opened->kind,
            .summary = text_line(self->pool->arena, opened->summary, QUOTE_SIZE_MAX)};
}

/* Records an answer to a question, or the words that came with a denial. */
static void on_closed(transcript_t *self, const event_t *event)
{
    const request_closed_event_t *closed = &event->request_closed;
    history_entry_t *reply = last_entry(self);
    LIST_EACH (opened, &self->requests) {
        if (!reply || !closed->answer || !text_equal(opened->request, closed->request))
            continue;
        buf_t said = {0};
        if (opened->kind == REQUEST_QUESTION)
            buf_printf(&said, "You asked: %s\nMy answer: %s", opened->summary, closed->answer);
        else if (closed->text && text_equal(closed->answer, ANSWER_DENY))
            buf_printf(&said, "I declined this call: %s", opened->summary);
        else
            continue;
        if (closed->text)
            buf_printf(&said, "\n%s", closed->text);
        *LIST_PUSH(self->pool->arena, &reply->said) =
            keep(self, fence_escape_in(self->pool->arena, "said", said.data));
        buf_free(&said);
    }
}

static void on_shell_finished(transcript_t *self, const event_t *event)
{
    hold(&self->shell_result, record_clone(&kind_event, event));
    const char *output = event->tool_finished.output;
    buf_t text = {0};
    buf_printf(&text, "The user ran this command:\n<command>\n%s\n</command>\n",
               fence_escape(self->pool->arena, self->prompt->prompt.text));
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
    if (transcript_is_shell_turn(self)) {
        on_shell_finished(self, event);
    } else if (reply) {
        LIST_EACH (tool_call, &reply->calls) {
            if (tool_call->output.json.data || !text_equal(tool_call->call, finished->call))
                continue;
            buf_t text = {0};
            buf_puts(&text, finished->output);
            tool_call->output = pool_content(self->pool, &text, &finished->attachments,
                                             &tool_call->images, tool_call->room);
            tool_call->failed = finished->status != RESULT_OK;
        }
    }
}

/* A note joins what the model has yet to answer, so that a request still only appends. */
static void on_note(transcript_t *self, const event_t *event)
{
    history_entry_t *last = last_entry(self);
    if (!last || (last->is_reply && !last->calls.count))
        last = add_entry(self, event->turn);
    quoted_t *text =
        last->is_reply ? &last->calls.items[last->calls.count - 1].output : &last->text;
    arena_t *scratch = arena_new();
    *text = pool_extend(self->pool, text->has_words ? *text : (quoted_t){0},
                        arena_printf(scratch, "%s<troupe>%s</troupe>",
                                     text->has_words ? "\n\n" : "", event->note.text));
    arena_destroy(&scratch);
}

/* Summaries. */

static void on_drafted(transcript_t *self, const event_t *event)
{
    const summary_drafted_event_t *drafted = &event->summary_drafted;
    self->summarising.needs_text = true;
    if (drafted->summary) {
        self->summarising.summary = keep(self, drafted->summary);
        self->summarising.through = (size_t)MAX(drafted->through, 0);
    }
}

static void add_summary(transcript_t *self, const event_t *event, bool in_mid_turn)
{
    recap_t recap = event->compacted.recap;
    /* A summary from an older build has no recap, and the turn's request stands in for one. */
    recalled_t request = {.turn = event->turn};
    if (!event->compacted.kept.known && in_mid_turn && !event_is_wake_up(self->prompt)) {
        request.text =
            text_excerpt(self->pool->arena, self->prompt->prompt.text, OLD_PROMPT_SIZE_MAX, "here");
        recap.said = (recalled_list_t)LIST_ONE(&request);
    }
    free(self->recap);
    self->recap = record_clone(&kind_recap, &recap);

    buf_t text = {0};
    summary_put(&text, event->compacted.summary, &recap, in_mid_turn);
    add_user_entry(self, &text, &(event_t){.turn = event->turn});
    self->history.summary_count = 1;
}

/* A summary moves the transcript to a new arena, so that memory does not grow with the log. */
static void on_compacted(transcript_t *self, const event_t *event)
{
    transcript_t old = *self;
    self->pool = pool_new();
    self->history = (history_t){0};
    self->context = (context_event_t){0};
    self->model = NULL;
    map_destroy(&self->ids, NULL);
    self->ids = map_new();
    self->instructions = keep(self, old.instructions);
    self->listed = keep(self, old.listed);
    if (old.context.system)
        on_context(self, &(event_t){.context = old.context});

    memset(&self->requests, 0, sizeof self->requests);
    self->summarising = (summarising_t){.summary_count = old.summarising.summary_count + 1};

    const compacted_event_t *compacted = &event->compacted;
    size_t count = old.history.entries.count;
    size_t past_count = old.history.past_count;
    size_t first = past_count;
    if (compacted->kept.known)
        first = MIN(past_count, count - MIN(count, (size_t)compacted->kept.value));
    add_summary(self, event,
                self->prompt && !self->prompt->prompt.compact && past_count > self->turn_start);
    for (size_t i = first; i < count; i++)
        *add_entry(self, 0) = pool_entry(self->pool, &old.history.entries.items[i],
                                         i < past_count ? (size_t)MAX(compacted->room, 0) : 0);
    self->history.past_count = 1 + past_count - first;
    self->history.replay_from = self->history.entries.count;
    self->turn_start = old.turn_start < first ? 0 : 1 + old.turn_start - first;
    pool_release(&old.pool);
}

static void on_images_dropped(transcript_t *self, const event_t *event)
{
    self->pool->size +=
        images_drop(self->pool->arena, &self->history, &event->images_dropped.images);
}

static void (*const handlers[EVENT_COUNT])(transcript_t *self, const event_t *event) = {
    [EVENT_PROMPT] = on_prompt,
    [EVENT_TURN_PREPARED] = on_prepared,
    [EVENT_TOOLS_LISTED] = on_listed,
    [EVENT_TURN_STARTED] = on_started,
    [EVENT_TURN_RECORDED] = on_recorded,
    [EVENT_TURN_ENDED] = on_ended,
    [EVENT_CONTEXT] = on_context,
    [EVENT_NOTE] = on_note,
    [EVENT_TEXT] = on_piece,
    [EVENT_THOUGHT] = on_piece,
    [EVENT_MESSAGE_ENDED] = on_message_ended,
    [EVENT_TOOL_CALLED] = on_called,
    [EVENT_TOOL_FINISHED] = on_finished,
    [EVENT_TURN_STEERED] = on_steered,
    [EVENT_HOOK_ENDED] = on_hook_ended,
    [EVENT_REQUEST_OPENED] = on_opened,
    [EVENT_REQUEST_CLOSED] = on_closed,
    [EVENT_SUMMARY_DRAFTED] = on_drafted,
    [EVENT_COMPACTED] = on_compacted,
    [EVENT_IMAGES_DROPPED] = on_images_dropped,
};

transcript_t *transcript_new(void)
{
    transcript_t *self = mem_alloc(sizeof *self);
    self->pool = pool_new();
    self->ids = map_new();
    return self;
}

transcript_t *transcript_with_note(const transcript_t *self, size_t count, const char *note)
{
    transcript_t *request = transcript_new();
    history_t *history = &request->history;
    transcript_lend(self, request->pool->arena);
    request->context = self->context;
    *history = (history_t){.system = self->history.system,
                           .tools = self->history.tools,
                           .past_count = count,
                           .replay_from = self->history.replay_from};
    for (size_t i = 0; i < count; i++)
        *LIST_PUSH(request->pool->arena, &history->entries) = self->history.entries.items[i];
    /* The note is a message of its own, so that those before it are as they were last sent. */
    add_entry(request, 0);
    on_note(request, &(event_t){EVENT_NOTE, .note = {.text = note}});
    return request;
}

void transcript_destroy(transcript_t **self_p)
{
    transcript_t *self = *self_p;
    if (!self)
        return;
    prompt_queue_clear(&self->queue);
    free(self->prompt);
    free(self->shell_result);
    free(self->recap);
    turn_to_message(self, NULL);
    toolset_release(&self->toolset);
    map_destroy(&self->ids, NULL);
    pool_release(&self->pool);
    free(self);
    *self_p = NULL;
}

void transcript_apply(transcript_t *self, const event_t *event)
{
    if (handlers[event->type])
        handlers[event->type](self, event);
}

void transcript_lend(const transcript_t *self, arena_t *arena)
{
    pool_lend(self->pool, arena);
}

size_t transcript_size(const transcript_t *self)
{
    size_t entry_size = sizeof(history_entry_t) + sizeof(tool_call_t);
    size_t tools_size = self->toolset ? 2 * strlen(self->toolset->text) : 0; /* if none shares it */
    return sizeof *self + self->pool->size + tools_size + self->history.entries.room * entry_size +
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

const recap_t *transcript_recap(const transcript_t *self)
{
    static const recap_t none;
    return self->recap ? self->recap : &none;
}

const summarising_t *transcript_summarising(const transcript_t *self)
{
    return &self->summarising;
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
