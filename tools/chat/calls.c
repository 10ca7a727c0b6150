#include "tools/chat/calls.h"

#include "proto/base/text.h"
#include "proto/session/tools.h"
#include "tools/chat/term/excerpt.h"
#include "tools/chat/timing.h"
#include "tools/cli/lib/view.h"
#include "tools/cli/lib/words.h"

#include <stdlib.h>
#include <sys/param.h>

/* A glance at the work: `troupe log` has all of it. */
enum { OUTPUT_LINE_COUNT = 4, ERROR_LINE_COUNT = 8, DIFF_LINE_COUNT = 24, LIVE_COUNT_MAX = 6 };

typedef struct card {
    char *call;
    char *name;
    char *subject;
    char *printed;
    bool only_reads;
    bool is_asking;
    int64_t started_ms; /* 0 until it starts */
    SLIST_ENTRY(card) link;
} card_t;

static card_t *find(const calls_t *self, const char *call)
{
    card_t *card;
    SLIST_FOREACH(card, self, link)
    if (text_equal(card->call, call))
        break;
    return card;
}

static void drop(calls_t *self, card_t *card)
{
    SLIST_REMOVE(self, card, card, link);
    free(card->call);
    free(card->name);
    free(card->subject);
    free(card->printed);
    free(card);
}

void calls_free(calls_t *self)
{
    while (!SLIST_EMPTY(self))
        drop(self, SLIST_FIRST(self));
}

/* The subject gives way to the state. */
static void put_title(page_t *page, const card_t *card, attrs_t attrs, const char *mark,
                      const char *state)
{
    size_t columns = page->format->columns;
    line_t line = {0};
    line_printf(&line, attrs, "%s ", mark);
    line_add(&line, ATTR_BOLD, card->name);
    line_printf(&line, ATTR_PLAIN, "%s%s", *card->subject ? " " : "", card->subject);
    line_cut(&line, page->format, columns - MIN(text_width(state) + 2, columns / 2));
    line_printf(&line, attrs == ATTR_RED ? attrs : ATTR_DIM, "%s%s", *state ? "  " : "", state);
    page_put_cut(page, &line);
}

static void put_plan(page_t *page, json_object *entries)
{
    put_title(page, &(card_t){.name = "plan", .subject = ""}, ATTR_CYAN,
              MARK(page->format, "•", "*"), "");
    for (size_t i = 0; i < json_count(entries); i++)
        page_say(page, ATTR_PLAIN, 4, "%s", view_plan_entry(page->arena, json_at(entries, i)));
}

static void add(calls_t *self, const tool_called_event_t *called, page_t *past)
{
    json_object *input = json_parse_object(past->arena, called->input);
    if (view_is_plan(past->arena, called, input)) {
        put_plan(past, json_get(input, "entries"));
        return;
    }
    card_t *card = mem_alloc(sizeof *card);
    card->call = mem_strdup(called->call);
    card->name = mem_strdup(called->name);
    card->subject = mem_strdup(view_subject(past->arena, called, input));
    card->only_reads = !called->title && tool_only_reads(called->name);
    card_t **end = &SLIST_FIRST(self);
    while (*end)
        end = &SLIST_NEXT(*end, link);
    *end = card;
}

static const char *state_at_end(const page_t *page, const card_t *card, const event_t *event)
{
    const tool_finished_event_t *finished = &event->tool_finished;
    str_list_t parts = {0};
    if (finished->status != RESULT_OK)
        *LIST_PUSH(page->arena, &parts) = words_result(page->arena, finished);
    else if (card->only_reads)
        *LIST_PUSH(page->arena, &parts) =
            words_count(page->arena, words_lines(page->arena, finished->output).count, "line");
    if (card->started_ms)
        *LIST_PUSH(page->arena, &parts) = timing_taken(page->arena, event->time - card->started_ms);
    return str_list_join(&parts, MARK_BETWEEN(page->format), page->arena);
}

static void finish(const card_t *card, const event_t *event, bool is_shell, page_t *past)
{
    const tool_finished_event_t *finished = &event->tool_finished;
    bool is_ok = finished->status == RESULT_OK;
    if (is_shell)
        excerpt_all(past, finished->output);
    put_title(past, card, is_ok ? ATTR_GREEN : ATTR_RED,
              is_ok ? MARK(past->format, "✓", "+") : MARK(past->format, "✗", "x"),
              state_at_end(past, card, event));
    bool never_ran = !card->started_ms && finished->status == RESULT_CANCELLED;
    if (is_shell || never_ran || (is_ok && card->only_reads))
        return;
    if (is_ok && finished->diff)
        excerpt_diff(past, finished->diff, DIFF_LINE_COUNT);
    else
        excerpt_tail(past, finished->output, is_ok ? OUTPUT_LINE_COUNT : ERROR_LINE_COUNT);
}

/* The call that an event is about, or NULL. */
static const char *call_of(const event_t *event)
{
    switch (event->type) {
    case EVENT_REQUEST_OPENED:
        return event->request_opened.call;
    case EVENT_TOOL_STARTED:
        return event->tool_started.call;
    case EVENT_TOOL_PRINTED:
        return event->tool_printed.call;
    case EVENT_TOOL_FINISHED:
        return event->tool_finished.call;
    default:
        return NULL;
    }
}

void calls_on_event(calls_t *self, const event_t *event, bool is_shell, page_t *past)
{
    if (event->type == EVENT_TOOL_CALLED)
        add(self, &event->tool_called, past);
    card_t *card = call_of(event) ? find(self, call_of(event)) : NULL;
    if (!card)
        return;
    card->is_asking = event->type == EVENT_REQUEST_OPENED;
    if (event->type == EVENT_TOOL_STARTED) {
        card->started_ms = event->time;
    } else if (event->type == EVENT_TOOL_PRINTED) {
        mem_assign(&card->printed, event->tool_printed.text);
    } else if (event->type == EVENT_TOOL_FINISHED) {
        finish(card, event, is_shell, past);
        drop(self, card);
    }
}

static void draw_running(const card_t *card, page_t *live, int64_t now_ms)
{
    put_title(live, card, ATTR_YELLOW, MARK(live->format, "•", "*"),
              arena_printf(live->arena, "running %s",
                           timing_so_far(live->arena, now_ms - card->started_ms)));
    size_t first = live->rows.count;
    excerpt_tail(live, card->printed ? card->printed : "", OUTPUT_LINE_COUNT);
    /* A glimpse is only the end of the output, so its count of lines would mislead. */
    page_drop(live, first, live->rows.count - first > OUTPUT_LINE_COUNT);
}

void calls_draw(const calls_t *self, page_t *live, int64_t now_ms)
{
    size_t count = 0;
    const card_t *card;
    SLIST_FOREACH(card, self, link)
    {
        if (card->is_asking || ++count > LIVE_COUNT_MAX)
            continue;
        if (card->started_ms)
            draw_running(card, live, now_ms);
        else
            put_title(live, card, ATTR_DIM, MARK(live->format, "◦", "-"), "waiting");
    }
    if (count > LIVE_COUNT_MAX)
        page_say(live, ATTR_DIM, 2, "and %zu more", count - LIVE_COUNT_MAX);
}
