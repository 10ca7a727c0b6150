#include "tools/chat/transcript.h"

#include "proto/base/text.h"
#include "tools/cli/lib/words.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { COMMAND_SIZE_MAX = 60 };

typedef void hear_fn(transcript_t *self, const event_t *event);

page_t *transcript_aside(transcript_t *self)
{
    page_gap(self->past);
    self->after_call = false;
    return self->past;
}

void transcript_end_reply(transcript_t *self)
{
    markdown_end(&self->reply, self->past);
    self->in_reply = self->is_thinking = false;
}

static void begin_turn(transcript_t *self, const event_t *event)
{
    self->turn = event->turn;
    self->turn_ms = event->time;
    self->kind = prompts_begin_turn(&self->prompts, event->turn, self->past);
    self->after_call = self->kind == PROMPT_SHELL;
    self->has_result = false;
    self->told_restart = false;
}

static void on_prompt(transcript_t *self, const event_t *event)
{
    bool is_next = !self->turn && SLIST_EMPTY(&self->prompts);
    prompts_add(&self->prompts, event);
    if (is_next)
        begin_turn(self, event);
}

static void on_started(transcript_t *self, const event_t *event)
{
    if (event->turn != self->turn)
        begin_turn(self, event);
    self->turn_ms = event->time;
}

static void on_steered(transcript_t *self, const event_t *event)
{
    transcript_end_reply(self);
    prompts_release(&self->prompts, event->turn, transcript_aside(self));
}

static void on_text(transcript_t *self, const event_t *event)
{
    if (!event->text.offset)
        transcript_end_reply(self);
    const char *text = event->text.text;
    if (!self->in_reply) {
        text += strspn(text, "\r\n");
        if (!*text)
            return;
        transcript_aside(self);
    }
    self->in_reply = true;
    self->is_thinking = self->told_restart = false;
    markdown_feed(&self->reply, self->past, text);
}

static void on_thought(transcript_t *self, const event_t *event)
{
    (void)event;
    self->is_thinking = true;
}

static void on_reply_over(transcript_t *self, const event_t *event)
{
    (void)event;
    transcript_end_reply(self);
}

static void on_call(transcript_t *self, const event_t *event)
{
    if (event->type == EVENT_TOOL_CALLED) {
        transcript_end_reply(self);
        self->told_restart = false;
    }
    if (!self->after_call && event->type != EVENT_TOOL_PRINTED)
        page_gap(self->past);
    self->after_call = true;
    self->has_result |= event->type == EVENT_TOOL_FINISHED;
    calls_on_event(&self->cards, event, self->kind == PROMPT_SHELL, self->past);
}

/* A subagent's call has no card here, and its request may come in mid-reply. */
static void on_request(transcript_t *self, const event_t *event)
{
    if (!event->request_opened.agent)
        on_call(self, event);
}

static void on_interrupted(transcript_t *self, const event_t *event)
{
    transcript_end_reply(self);
    if (!self->told_restart)
        page_say(transcript_aside(self), ATTR_YELLOW, 0, "%s",
                 words_interruption(&event->turn_interrupted));
    self->told_restart = true;
}

static void tell_end(transcript_t *self, const turn_ended_event_t *ended, const char *stopped)
{
    const char *message = ended->message ? ended->message : "no cause was recorded";
    if (ended->status == TURN_FAILED)
        page_say(transcript_aside(self), ATTR_RED, 0, "The turn failed: %s", message);
    else if (ended->reason == REASON_BUDGET)
        page_say(transcript_aside(self), ATTR_YELLOW, 0, "Out of budget: %s", message);
    else if (ended->status == TURN_STOPPED)
        page_say(transcript_aside(self), ATTR_YELLOW, 0, "%s", stopped);
}

static void on_ended(transcript_t *self, const event_t *event)
{
    const turn_ended_event_t *ended = &event->turn_ended;
    if (event->turn != self->turn) {
        prompts_release(&self->prompts, event->turn, self->past);
        tell_end(self, ended, "Stopped before it started");
        return;
    }
    transcript_end_reply(self);
    /* A command's own line has said how it ended. */
    if (self->kind != PROMPT_SHELL || ended->status != TURN_FAILED || !self->has_result)
        tell_end(self, ended, "Interrupted");
    if (self->kind == PROMPT_COMPACT && ended->status == TURN_COMPLETED && !self->has_result)
        page_say(self->past, ATTR_DIM, 0, "There is nothing to summarise");
    if (prompts_release(&self->prompts, event->turn, self->past))
        page_say(self->past, ATTR_DIM, 2, "not sent, since the turn had ended");
    calls_free(&self->cards);
    self->turn = 0;
}

static void on_updated(transcript_t *self, const event_t *event)
{
    const session_updated_event_t *updated = &event->session_updated;
    if (updated->model)
        page_say(self->past, ATTR_DIM, 0, "The model is now %s", updated->model);
    if (updated->mode)
        page_say(self->past, ATTR_DIM, 0, "The mode is now %s",
                 enum_name(&kind_session_mode, updated->mode));
}

static void on_task_started(transcript_t *self, const event_t *event)
{
    const task_started_event_t *started = &event->task_started;
    if (!self->tasks)
        self->tasks = map_new();
    if (!map_get(self->tasks, started->task))
        map_put(self->tasks, started->task,
                mem_strdup(text_line(self->past->arena, started->command, COMMAND_SIZE_MAX)));
}

const char *transcript_task(const transcript_t *self, arena_t *arena, const char *task)
{
    const char *command = self->tasks ? map_get(self->tasks, task) : NULL;
    return command ? arena_printf(arena, "background task %s (%s)", task, command)
                   : arena_printf(arena, "background task %s", task);
}

static void on_task_ended(transcript_t *self, const event_t *event)
{
    const task_ended_event_t *ended = &event->task_ended;
    arena_t *arena = self->past->arena;
    const char *code = words_number(arena, ended->exit);
    page_say(transcript_aside(self), ATTR_DIM, 0, "The %s has ended: %s%s",
             transcript_task(self, arena, ended->task),
             code ? "exit " : enum_name(&kind_task_status, ended->status), code ? code : "");
    if (!self->tasks)
        return;
    free(map_get(self->tasks, ended->task));
    map_remove(self->tasks, ended->task);
}

static void on_compacted(transcript_t *self, const event_t *event)
{
    (void)event;
    self->has_result = true;
    page_say(transcript_aside(self), ATTR_DIM, 0,
             "Compacted: the model now has a summary in place of the conversation above");
}

static void on_rewound(transcript_t *self, const event_t *event)
{
    const range_list_t *rewound = &event->rewind_ended.rewound;
    if (event->rewind_ended.failure)
        return;
    line_t line = {0};
    line_add(&line, ATTR_DIM,
             rewound->count ? "Rewound: the model no longer sees turn " : "Rewound");
    LIST_EACH (range, rewound) {
        line_printf(&line, ATTR_DIM, "%s%" PRId64, range == rewound->items ? "" : ", ",
                    range->first);
        if (range->last > range->first)
            line_printf(&line, ATTR_DIM, " to %" PRId64, range->last);
    }
    page_put_wrapped(self->past, &line);
}

static void on_notice(transcript_t *self, const event_t *event)
{
    transcript_end_reply(self);
    page_say(transcript_aside(self), ATTR_YELLOW, 0, "%s",
             event->type == EVENT_NOTICE ? event->notice.text : event->damaged.text);
}

/* What has no row is of no interest, or is told from the session's state. */
static hear_fn *const rows[EVENT_COUNT] = {
    [EVENT_PROMPT] = on_prompt,
    [EVENT_TURN_STARTED] = on_started,
    [EVENT_TURN_STEERED] = on_steered,
    [EVENT_TEXT] = on_text,
    [EVENT_THOUGHT] = on_thought,
    [EVENT_MESSAGE_ENDED] = on_reply_over,
    [EVENT_TURN_RELEASED] = on_reply_over,
    [EVENT_TURN_ENDING] = on_reply_over,
    [EVENT_TOOL_CALLED] = on_call,
    [EVENT_REQUEST_OPENED] = on_request,
    [EVENT_TOOL_STARTED] = on_call,
    [EVENT_TOOL_PRINTED] = on_call,
    [EVENT_TOOL_FINISHED] = on_call,
    [EVENT_TURN_INTERRUPTED] = on_interrupted,
    [EVENT_TURN_ENDED] = on_ended,
    [EVENT_SESSION_UPDATED] = on_updated,
    [EVENT_TASK_STARTED] = on_task_started,
    [EVENT_TASK_ENDED] = on_task_ended,
    [EVENT_COMPACTED] = on_compacted,
    [EVENT_REWIND_ENDED] = on_rewound,
    [EVENT_NOTICE] = on_notice,
    [EVENT_DAMAGED] = on_notice,
};

void transcript_on_event(transcript_t *self, const event_t *event)
{
    if (rows[event->type])
        rows[event->type](self, event);
}

void transcript_draw(const transcript_t *self, page_t *live, int64_t now_ms)
{
    markdown_preview(&self->reply, live);
    calls_draw(&self->cards, live, now_ms);
    if (!SLIST_EMPTY(&self->prompts))
        page_gap(live);
    prompts_draw(&self->prompts, live);
}

void transcript_end(transcript_t *self)
{
    transcript_end_reply(self);
    calls_free(&self->cards);
    prompts_free(&self->prompts);
    map_destroy(&self->tasks, free);
    *self = (transcript_t){.past = self->past};
}
