#include "tools/web/transcript/blocks.h"

#include "proto/base/text.h"
#include "proto/session/session.h"
#include "tools/client/format.h"
#include "tools/web/transcript/calls.h"
#include "tools/web/transcript/live.h"
#include "tools/web/transcript/markup.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    PART_AFTER_EVENT = 5000, /* past all the blocks that an event itself can make */
    PART_MAX = 9999,
    PROMPT_SIZE_MAX = 64 * KIB,
    COMMAND_SIZE_MAX = 80,
    SHORT_COMMIT_SIZE = 10,
};

/* Where a block stands. A piece of a reply has no seq while it is a preview, so blocks are counted
 * from the latest event that is no piece, and the page gets seq.part as one number. */
typedef struct {
    int64_t seq;
    int part;
    int64_t turn;
    int64_t time;
} place_t;

typedef struct {
    const char *kind;
    char *message; /* NULL while there is none */
    int64_t offset;
    place_t place;
    prose_t prose;
} streamed_t;

typedef struct {
    place_t place;
    char *agent;
    char *task;
    bool has_changed;
} shown_call_t;

struct blocks {
    char *session;
    int64_t known;
    timeline_t timeline;
    arena_t *scratch;
    place_t next;
    bool is_muted; /* what this event finishes is left out */
    buf_t finished;
    streamed_t streamed[2]; /* the thought and the reply */
    map_t *calls;           /* a shown_call_t for each of the timeline's */
    map_t *commands;        /* of tasks */
    int64_t stopped_turn;   /* the latest that has ended as "Interrupted" */
    place_t restart;        /* of the latest restart's note, until more is said or its turn ends */
};

static place_t take_place(blocks_t *self, const event_t *event)
{
    place_t place = {self->next.seq, self->next.part, event->turn, event->time};
    self->next.part = MIN(place.part + 1, PART_MAX);
    return place;
}

/* Leaves the block's object open. If `key` is NULL, the block's place is its key. */
static void begin_block(blocks_t *self, buf_t *out, const char *kind, const char *key,
                        place_t place)
{
    const char *seq = arena_printf(self->scratch, "%" PRId64 ".%04d", place.seq, place.part);
    json_put_comma(out);
    json_format(out, "{'kind':%s,'key':%s,'seq':%j,'turn':%i,'time':%i", kind, key ? key : seq, seq,
                place.turn, place.time);
}

static void put_attachments(blocks_t *self, buf_t *out, const attachment_list_t *attachments,
                            int64_t seq)
{
    json_format(out, ",'attachments':[");
    for (size_t i = 0; i < attachments->count; i++) {
        json_put_comma(out);
        json_format(out, "{'name':%s", attachments->items[i].name);
        if (attachments->items[i].type)
            json_format(out, ",'image':%s",
                        arena_printf(self->scratch,
                                     "/api/sessions/%s/image?seq=%" PRId64 "&index=%zu",
                                     self->session, seq, i));
        buf_putc(out, '}');
    }
    buf_putc(out, ']');
}

/* Notes. */

static void put_note(blocks_t *self, place_t place, const char *tone, const char *text,
                     const char *detail)
{
    begin_block(self, &self->finished, "note", NULL, place);
    json_format(&self->finished, ",'tone':%s,'text':%s", tone, text);
    if (!text_is_blank(detail))
        json_format(&self->finished, ",'detail':%s", detail);
    buf_putc(&self->finished, '}');
}

static void note(blocks_t *self, const event_t *event, const char *tone, const char *text,
                 const char *detail)
{
    put_note(self, take_place(self, event), tone, text, detail);
}

/* Replies and thoughts. */

static void put_streamed(blocks_t *self, buf_t *out, streamed_t *streamed, bool is_last)
{
    if (text_is_blank(streamed->prose.text.data))
        return;
    begin_block(self, out, streamed->kind,
                arena_printf(self->scratch, "%s/%" PRId64 "/%s/%" PRId64, streamed->kind,
                             streamed->place.turn, streamed->message, streamed->offset),
                streamed->place);
    json_format(out, ",'markup':[");
    size_t from = (is_last ? prose_put_last : prose_put_change)(&streamed->prose, out);
    json_format(out, "],'from':%i}", (int64_t)from);
}

static void end_streamed(blocks_t *self, streamed_t *streamed)
{
    if (!self->is_muted)
        put_streamed(self, &self->finished, streamed, true);
    prose_free(&streamed->prose);
    mem_assign(&streamed->message, NULL);
}

static void end_reply(blocks_t *self)
{
    for (size_t i = 0; i < ARRAY_COUNT(self->streamed); i++)
        end_streamed(self, &self->streamed[i]);
}

static void on_piece(blocks_t *self, const event_t *event)
{
    streamed_t *streamed = &self->streamed[event->type == EVENT_TEXT];
    if (!text_equal(streamed->message, event->text.message)) {
        end_streamed(self, streamed);
        streamed->message = mem_strdup(event->text.message);
        streamed->offset = event->text.offset;
        streamed->place = take_place(self, event);
    }
    buf_puts(&streamed->prose.text, event->text.text);
}

/* Prompts and turns. */

static void on_prompt(blocks_t *self, const event_t *event)
{
    const prompt_event_t *prompt = &event->prompt;
    const char *text = text_excerpt(self->scratch, prompt->typed ? prompt->typed : prompt->text,
                                    PROMPT_SIZE_MAX, "here, and `troupe log` has them");
    begin_block(self, &self->finished, "prompt",
                arena_printf(self->scratch, "prompt/%" PRId64, event->seq),
                take_place(self, event));
    json_format(&self->finished, ",'text':%s,'origin':%s,'steer':%b",
                ARENA_CONCAT(self->scratch, prompt->shell ? "!" : "", text), prompt->origin,
                prompt->steer);
    put_attachments(self, &self->finished, &prompt->attachments, event->seq);
    buf_putc(&self->finished, '}');
}

/* Restarts with nothing said between them are one note, in the words of the last. */
static void on_interrupted(blocks_t *self, const item_t *item)
{
    end_reply(self);
    if (!self->restart.seq)
        self->restart = take_place(self, item->event);
    put_note(self, self->restart, "warn", item->text, NULL);
}

static void on_turn_ended(blocks_t *self, const item_t *item)
{
    const timeline_t *timeline = &self->timeline;
    bool is_current = item->event->turn == timeline->turn;
    bool has_failed = item->event->turn_ended.status == TURN_FAILED;
    if (is_current)
        end_reply(self);
    if (is_current && item->event->turn_ended.status == TURN_STOPPED)
        self->stopped_turn = item->event->turn;
    if (is_current && has_failed && timeline->is_shell && timeline->has_result)
        return; /* the command's own block says how it ended */
    if (item->text)
        note(self, item->event, has_failed ? "bad" : "warn", item->text, item->detail);
    else if (is_current && timeline->is_compaction && !timeline->has_result)
        note(self, item->event, "plain", "There is nothing to summarise", NULL);
}

/* A stop that ends a check and a prompt behind it says "Interrupted" once. */
static void on_checked(blocks_t *self, const item_t *item)
{
    round_end_t end = item->event->check_ended.end;
    bool is_told = end == ROUND_STOPPED && self->stopped_turn > item->event->turn;
    note(self, item->event, end == ROUND_PASSED ? "good" : "warn",
         is_told ? "The check was stopped too" : item->text, NULL);
}

/* Calls. */

static void on_plan(blocks_t *self, const item_t *item)
{
    begin_block(self, &self->finished, "plan", NULL, take_place(self, item->event));
    json_format(&self->finished, ",'entries':[");
    for (size_t i = 0; i < json_count(item->plan); i++) {
        json_object *entry = json_at(item->plan, i);
        const char *status = json_str(entry, "status");
        json_put_comma(&self->finished);
        json_format(&self->finished, "{'text':%s,'status':%s}", json_str(entry, "content"),
                    status ? status : "pending");
    }
    buf_puts(&self->finished, "]}");
}

static void shown_call_free(void *object)
{
    shown_call_t *shown = object;
    if (!shown)
        return;
    free(shown->agent);
    free(shown->task);
    free(shown);
}

static void forget_call(blocks_t *self, const char *id)
{
    shown_call_free(map_get(self->calls, id));
    map_remove(self->calls, id);
}

static void on_call(blocks_t *self, const item_t *item)
{
    shown_call_t *shown = mem_alloc(sizeof *shown);
    *shown = (shown_call_t){take_place(self, item->event), .has_changed = true};
    forget_call(self, item->call->id);
    map_put(self->calls, item->call->id, shown);
}

/* Marks an open call as changed, and gives it; or NULL. */
static shown_call_t *touch_call(blocks_t *self, const char *id)
{
    shown_call_t *shown = id ? map_get(self->calls, id) : NULL;
    if (shown)
        shown->has_changed = true;
    return shown;
}

static void put_call(blocks_t *self, buf_t *out, const open_call_t *call, const event_t *finished)
{
    shown_call_t *shown = map_get(self->calls, call->id);
    shown->has_changed = false;
    begin_block(self, out, "call", arena_printf(self->scratch, "call/%" PRId64, shown->place.seq),
                shown->place);
    call_put_state(out, self->scratch, call, finished);
    if (call_put_texts(out, self->scratch, call, finished, false))
        json_format(out, ",'more':%s",
                    arena_printf(self->scratch,
                                 "/api/sessions/%s/call?seq=%" PRId64 "&through=%" PRId64,
                                 self->session, shown->place.seq, self->next.seq));
    if (finished && finished->tool_finished.attachments.count)
        put_attachments(self, out, &finished->tool_finished.attachments, finished->seq);
    if (shown->agent)
        json_format(out, ",'agent':%s", shown->agent);
    if (shown->task)
        json_format(out, ",'task':%s", shown->task);
    buf_putc(out, '}');
}

static void on_request_closed(blocks_t *self, const item_t *item)
{
    const request_closed_event_t *closed = &item->event->request_closed;
    touch_call(self, item->request->call);
    if (item->request->kind == REQUEST_QUESTION && closed->answer)
        note(self, item->event, "plain", ARENA_CONCAT(self->scratch, "Answered: ", closed->answer),
             closed->text);
    else if (text_equal(closed->answer, ANSWER_DENY) && closed->text)
        note(self, item->event, "warn", "Denied", closed->text);
}

static void keep_command(blocks_t *self, const char *task, const char *command)
{
    free(map_get(self->commands, task));
    map_put(self->commands, task, mem_strdup(command));
}

static void on_task_started(blocks_t *self, const task_started_event_t *started)
{
    shown_call_t *shown = touch_call(self, started->call);
    if (shown)
        mem_assign(&shown->task, started->task);
    keep_command(self, started->task, started->command);
}

static void on_task_ended(blocks_t *self, const event_t *event)
{
    const task_ended_event_t *ended = &event->task_ended;
    char *command = map_get(self->commands, ended->task);
    note(self, event, "plain",
         arena_printf(self->scratch, "The background task %s has ended: %s", ended->task,
                      format_task_end(self->scratch, ended)),
         command ? text_line(self->scratch, command, COMMAND_SIZE_MAX) : NULL);
    map_remove(self->commands, ended->task);
    free(command);
}

/* The session. */

static void on_updated(blocks_t *self, const event_t *event)
{
    str_list_t sentences = format_updates(self->scratch, &event->session_updated);
    LIST_EACH (sentence, &sentences)
        note(self, event, "plain", *sentence, NULL);
}

static void on_merge_ended(blocks_t *self, const event_t *event)
{
    const merge_ended_event_t *ended = &event->merge_ended;
    if (ended->failure)
        note(self, event, ended->stopped ? "warn" : "bad", "Not merged", ended->failure);
    else if (ended->commit && ended->into)
        note(self, event, "good",
             arena_printf(self->scratch, "Merged into %s, which is now at %.*s", ended->into,
                          SHORT_COMMIT_SIZE, ended->commit),
             NULL);
}

static void on_rewind_ended(blocks_t *self, const event_t *event)
{
    const paths_t *files = &event->rewind_ended.files;
    if (!event->rewind_ended.failure && files->count)
        note(self, event, "plain",
             ARENA_CONCAT(self->scratch, "A rewind has restored ",
                          format_count(self->scratch, (size_t)files->count, "file")),
             str_list_join(&files->names, ", ", self->scratch));
}

static void on_item(void *context, const item_t *item)
{
    blocks_t *self = context;
    const event_t *event = item->event;
    switch (item->kind) {
    case ITEM_PROMPT:
        on_prompt(self, event);
        break;
    case ITEM_STEERS_UNSENT:
        note(self, event, "warn", "Not sent, since the turn had ended", NULL);
        break;
    case ITEM_TURN_INTERRUPTED:
        on_interrupted(self, item);
        break;
    case ITEM_TURN_ENDED:
        on_turn_ended(self, item);
        break;
    case ITEM_TEXT:
    case ITEM_THOUGHT:
        on_piece(self, event);
        break;
    case ITEM_REPLY_OVER:
        end_reply(self);
        break;
    case ITEM_PLAN:
        on_plan(self, item);
        break;
    case ITEM_CALL:
        on_call(self, item);
        break;
    case ITEM_CALL_CHANGED:
    case ITEM_CALL_STARTED:
    case ITEM_CALL_PRINTED:
    case ITEM_REQUEST:
        touch_call(self, item->call ? item->call->id : NULL);
        break;
    case ITEM_CALL_FINISHED:
        put_call(self, &self->finished, item->call, event);
        forget_call(self, item->call->id);
        break;
    case ITEM_REQUEST_CLOSED:
        on_request_closed(self, item);
        break;
    case ITEM_TASK_STARTED:
        on_task_started(self, &event->task_started);
        break;
    case ITEM_TASK_ENDED:
        on_task_ended(self, event);
        break;
    case ITEM_SESSION_UPDATED:
        on_updated(self, event);
        break;
    case ITEM_CHECKED:
        on_checked(self, item);
        break;
    case ITEM_GRANTED:
    case ITEM_COMPACTED:
    case ITEM_LEFT_OUT:
        note(self, event, "plain", item->text, NULL);
        break;
    case ITEM_NOTICE:
        note(self, event, "warn", item->text, NULL);
        break;
    default:
        break;
    }
}

/* The events of which the timeline makes nothing, or nothing in a replay. */
static void on_other_event(blocks_t *self, const event_t *event)
{
    shown_call_t *shown =
        event->type == EVENT_AGENT_STARTED ? touch_call(self, event->agent_started.call) : NULL;
    if (shown)
        mem_assign(&shown->agent, event->agent_started.agent);
    else if (event->type == EVENT_MERGE_ENDED)
        on_merge_ended(self, event);
    else if (event->type == EVENT_REWIND_ENDED)
        on_rewind_ended(self, event);
}

void blocks_add(blocks_t *self, const event_t *event)
{
    if (event->seq && !event_is_piece(event))
        self->next = (place_t){.seq = event->seq};
    self->is_muted = event->seq && event->seq <= self->known;
    size_t size = self->finished.size;
    timeline_add(&self->timeline, event);
    on_other_event(self, event);
    self->next.part = MAX(self->next.part, PART_AFTER_EVENT);
    if (event->type == EVENT_TEXT || event->type == EVENT_MESSAGE_ENDED ||
        event->type == EVENT_TOOL_CALLED ||
        (event->type == EVENT_TURN_ENDED && event->turn == self->restart.turn))
        self->restart = (place_t){0};
    if (self->is_muted && self->finished.size > size)
        buf_truncate(&self->finished, size);
    arena_clear(self->scratch);
}

void blocks_put_finished(blocks_t *self, buf_t *out)
{
    if (self->finished.size) {
        json_put_comma(out);
        buf_add(out, self->finished.data, self->finished.size);
    }
    buf_free(&self->finished);
}

void blocks_put_calls(blocks_t *self, buf_t *out)
{
    const open_call_t *call;
    TAILQ_FOREACH (call, &self->timeline.calls, link)
        if (((shown_call_t *)map_get(self->calls, call->id))->has_changed)
            put_call(self, out, call, NULL);
    arena_clear(self->scratch);
}

size_t blocks_put_prose(blocks_t *self, buf_t *out)
{
    size_t unsettled_size = 0;
    for (size_t i = 0; i < ARRAY_COUNT(self->streamed); i++) {
        const prose_t *prose = &self->streamed[i].prose;
        if (prose->given_size == prose->text.size)
            continue;
        put_streamed(self, out, &self->streamed[i], false);
        unsettled_size += prose->text.size - prose->settled_size;
    }
    arena_clear(self->scratch);
    return unsettled_size;
}

size_t blocks_finished_size(const blocks_t *self)
{
    return self->finished.size;
}

void blocks_put_live(const blocks_t *self, buf_t *out, const session_t *state)
{
    live_put(out, state, &self->timeline, self->commands);
}

blocks_t *blocks_new(const tail_msg_t *tail, int64_t known)
{
    blocks_t *self = mem_alloc(sizeof *self);
    *self = (blocks_t){.session = mem_strdup(tail->session.id),
                       .known = MAX(known, tail->after),
                       .scratch = arena_new(),
                       .streamed = {{.kind = "thought"}, {.kind = "reply"}},
                       .calls = map_new(),
                       .commands = map_new()};
    timeline_init(&self->timeline, &tail->session, on_item, self);
    LIST_EACH (row, &tail->tasks)
        keep_command(self, row->task, row->command);
    LIST_EACH (event, &tail->lead)
        blocks_add(self, event);
    self->next = (place_t){tail->after, .part = PART_AFTER_EVENT};
    return self;
}

void blocks_destroy(blocks_t **self_p)
{
    blocks_t *self = *self_p;
    if (!self)
        return;
    self->is_muted = true;
    end_reply(self);
    timeline_free(&self->timeline);
    map_destroy(&self->calls, shown_call_free);
    map_destroy(&self->commands, free);
    buf_free(&self->finished);
    arena_destroy(&self->scratch);
    free(self->session);
    free(self);
    *self_p = NULL;
}
