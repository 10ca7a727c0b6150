#include "tools/chat/transcript.h"

#include "proto/base/text.h"
#include "tools/chat/term/excerpt.h"
#include "tools/client/format.h"

#include <stdlib.h>
#include <string.h>

enum {
    COMMAND_SIZE_MAX = 60,
    SHOWN_LINE_COUNT_MAX = 20,
    SHOWN_SIZE_MAX = 2 * KIB,
    LIVE_COUNT_MAX = 3
};

page_t *transcript_aside(transcript_t *self)
{
    page_gap(self->past);
    self->after_call = false;
    return self->past;
}

/* Prompts go in the scrollback where the model meets them, and until then in the live rows. */

/* The start of a prompt as it is shown. `rest` gets the text that is left out. */
static const char *start_of(arena_t *arena, const prompt_event_t *prompt, const char **rest)
{
    const char *text = prompt->typed ? prompt->typed : prompt->text;
    size_t size = 0;
    for (int lines = 0; text[size] && size < SHOWN_SIZE_MAX; size++)
        if (text[size] == '\n' && ++lines == SHOWN_LINE_COUNT_MAX)
            break;
    size = text_floor(text, size);
    *rest = text + size;
    bool is_users = text_equal(prompt->origin, ORIGIN_USER);
    return arena_printf(
        arena, "%s%s%.*s%s", is_users ? "" : arena_printf(arena, "[from %s] ", prompt->origin),
        prompt->shell ? "!" : "", (int)size, text, **rest && **rest != '\n' ? "..." : "");
}

static void put_text(page_t *page, attrs_t attrs, const char *text)
{
    page_gap(page);
    char *rest = text_escaped(page->arena, text);
    for (const char *mark = "> "; rest && (*rest || *mark == '>'); mark = "  ") {
        line_t line = {.hang = strlen(mark)};
        line_add(&line, attrs | ATTR_CYAN, mark);
        line_add(&line, attrs, strsep(&rest, "\n"));
        page_put_wrapped(page, &line);
    }
}

void transcript_echo(transcript_t *self, const char *text)
{
    put_text(transcript_aside(self), ATTR_BOLD, text);
}

static void put_prompt(page_t *past, const prompt_event_t *prompt)
{
    const char *rest;
    put_text(past, text_equal(prompt->origin, ORIGIN_USER) ? ATTR_BOLD : ATTR_DIM,
             start_of(past->arena, prompt, &rest));
    size_t unshown_count = 0;
    while ((rest = strchr(rest, '\n')) && *++rest)
        unshown_count++;
    excerpt_count_rest(past, unshown_count);
    str_list_t names = {0};
    LIST_EACH (attachment, &prompt->attachments)
        *LIST_PUSH(past->arena, &names) = attachment->name ? attachment->name : "a file";
    if (names.count)
        page_say(past, ATTR_DIM, 2, "attached %s", str_list_join(&names, ", ", past->arena));
}

static void draw_queue(const timeline_t *timeline, page_t *live)
{
    size_t count = 0;
    const queued_prompt_t *queued;
    TAILQ_FOREACH (queued, &timeline->queue, link) {
        if (!count)
            page_gap(live);
        if (++count > LIVE_COUNT_MAX)
            continue;
        const prompt_event_t *prompt = &queued->event->prompt;
        line_t line = {0};
        line_printf(&line, ATTR_DIM, "  %s: %s", prompt->steer ? "steering" : "queued",
                    start_of(live->arena, prompt, &(const char *){0}));
        page_put_cut(live, &line);
    }
    if (count > LIVE_COUNT_MAX)
        page_say(live, ATTR_DIM, 2, "and %zu more", count - LIVE_COUNT_MAX);
}

/* Replies, calls and the rest. */

void transcript_end_reply(transcript_t *self)
{
    thoughts_end(&self->thoughts, self->past);
    markdown_end(&self->reply, self->past);
    self->in_reply = self->is_thinking = false;
}

static void put_thoughts(transcript_t *self)
{
    if (self->shows_thoughts && thoughts_show(&self->thoughts, self->past))
        self->after_call = false;
}

void transcript_show_thoughts(transcript_t *self, bool shows)
{
    self->shows_thoughts = shows;
    put_thoughts(self);
    if (!shows || !self->is_thinking)
        thoughts_end(&self->thoughts, self->past);
}

static void on_thought(transcript_t *self, const event_t *event)
{
    if (self->shows_thoughts && self->in_reply)
        transcript_end_reply(self);
    self->is_thinking = true;
    thoughts_add(&self->thoughts, event->text.text, !event->text.offset);
    put_thoughts(self);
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
        thoughts_end(&self->thoughts, self->past);
        transcript_aside(self);
    }
    self->in_reply = true;
    self->is_thinking = self->told_restart = false;
    markdown_feed(&self->reply, self->past, text);
}

static void on_call(transcript_t *self, const item_t *item)
{
    if (item->event->type == EVENT_TOOL_CALLED) {
        transcript_end_reply(self);
        self->told_restart = false;
    }
    if (!self->after_call)
        page_gap(self->past);
    self->after_call = true;
    if (item->kind == ITEM_PLAN)
        calls_put_plan(self->past, item->plan);
    if (item->kind != ITEM_CALL_FINISHED)
        return;
    bool is_shell = self->timeline->is_shell && !item->call->is_script;
    if (!calls_put_result(self->past, item->call, item->event, is_shell))
        outputs_keep(&self->outputs, item->call, item->event);
}

static void on_ended(transcript_t *self, const item_t *item)
{
    const timeline_t *timeline = self->timeline;
    bool is_current = item->event->turn == timeline->turn;
    bool has_failed = item->event->turn_ended.status == TURN_FAILED;
    if (is_current)
        transcript_end_reply(self);
    if (is_current && has_failed && timeline->is_shell && timeline->has_result)
        return; /* the command's own line has said how it ended */
    if (item->text)
        page_say(transcript_aside(self), has_failed ? ATTR_RED : ATTR_YELLOW, 0, "%s%s%s",
                 item->text, item->detail ? ": " : "", item->detail ? item->detail : "");
    else if (is_current && timeline->is_compaction && !timeline->has_result)
        page_say(self->past, ATTR_DIM, 0, "There is nothing to summarise");
}

static void on_updated(transcript_t *self, const event_t *event)
{
    str_list_t sentences = format_updates(self->past->arena, &event->session_updated);
    LIST_EACH (sentence, &sentences)
        page_say(self->past, ATTR_DIM, 0, "%s", *sentence);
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
    page_say(transcript_aside(self), ATTR_DIM, 0, "The %s has ended: %s",
             transcript_task(self, arena, ended->task), format_task_end(arena, ended));
    if (!self->tasks)
        return;
    free(map_get(self->tasks, ended->task));
    map_remove(self->tasks, ended->task);
}

void transcript_put(transcript_t *self, const item_t *item)
{
    const event_t *event = item->event;
    switch (item->kind) {
    case ITEM_PROMPT:
        put_prompt(self->past, &event->prompt);
        self->after_call = event->prompt.shell;
        self->told_restart = false;
        break;
    case ITEM_STEERS_UNSENT:
        page_say(self->past, ATTR_DIM, 2, "not sent, since the turn had ended");
        break;
    case ITEM_TURN_INTERRUPTED:
        transcript_end_reply(self);
        if (!self->told_restart)
            page_say(transcript_aside(self), ATTR_YELLOW, 0, "%s", item->text);
        self->told_restart = true;
        break;
    case ITEM_TURN_ENDED:
        on_ended(self, item);
        break;
    case ITEM_TEXT:
        on_text(self, event);
        break;
    case ITEM_THOUGHT:
        on_thought(self, event);
        break;
    case ITEM_REPLY_OVER:
        transcript_end_reply(self);
        break;
    case ITEM_PLAN:
    case ITEM_CALL:
    case ITEM_CALL_FINISHED:
        on_call(self, item);
        break;
    case ITEM_CHECKED:
        page_say(transcript_aside(self),
                 event->check_ended.end == ROUND_PASSED ? ATTR_GREEN : ATTR_YELLOW, 0, "%s",
                 item->text);
        break;
    case ITEM_TASK_STARTED:
        on_task_started(self, event);
        break;
    case ITEM_TASK_ENDED:
        on_task_ended(self, event);
        break;
    case ITEM_SESSION_UPDATED:
        on_updated(self, event);
        break;
    case ITEM_GRANTED:
    case ITEM_REWOUND:
        page_say(self->past, ATTR_DIM, 0, "%s", item->text);
        break;
    case ITEM_COMPACTED:
    case ITEM_LEFT_OUT:
    case ITEM_NOTICE:
        transcript_end_reply(self);
        page_say(transcript_aside(self), item->kind == ITEM_NOTICE ? ATTR_YELLOW : ATTR_DIM, 0,
                 "%s", item->text);
        break;
    default:
        break;
    }
}

void transcript_draw(const transcript_t *self, page_t *live, int64_t now_ms)
{
    thoughts_preview(&self->thoughts, live);
    markdown_preview(&self->reply, live);
    calls_draw(self->timeline, self->subagents, live, now_ms);
    draw_queue(self->timeline, live);
}

void transcript_end(transcript_t *self)
{
    transcript_end_reply(self);
    map_destroy(&self->tasks, free);
    thoughts_free(&self->thoughts);
    outputs_free(&self->outputs);
    *self = (transcript_t){self->past, self->timeline, self->subagents,
                           .shows_thoughts = self->shows_thoughts};
}
