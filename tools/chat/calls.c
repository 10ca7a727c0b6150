#include "tools/chat/calls.h"

#include "proto/base/text.h"
#include "tools/chat/term/excerpt.h"
#include "tools/client/format.h"

#include <sys/param.h>

/* Only this much is shown. Ctrl-O and `troupe log` have the rest. */
enum { OUTPUT_LINE_COUNT = 4, ERROR_LINE_COUNT = 8, DIFF_LINE_COUNT = 24, LIVE_COUNT_MAX = 6 };

/* In a narrow terminal the subject is cut, so that the state fits. */
static void put_title(page_t *page, const open_call_t *call, attrs_t attrs, const char *mark,
                      const char *state)
{
    size_t columns = page->format->columns;
    line_t line = {0};
    line_printf(&line, attrs, "%s ", mark);
    line_add(&line, ATTR_BOLD, call->name);
    line_printf(&line, ATTR_PLAIN, "%s%s", *call->subject ? " " : "", call->subject);
    line_cut(&line, page->format, columns - MIN(text_width(state) + 2, columns / 2));
    line_printf(&line, attrs == ATTR_RED ? attrs : ATTR_DIM, "%s%s", *state ? "  " : "", state);
    page_put_cut(page, &line);
}

void calls_put_plan(page_t *page, json_object *entries)
{
    put_title(page, &(open_call_t){.name = "plan", .subject = ""}, ATTR_CYAN,
              MARK(page->format, "•", "*"), "");
    for (size_t i = 0; i < json_count(entries); i++)
        page_say(page, ATTR_PLAIN, 4, "%s", format_plan_entry(page->arena, json_at(entries, i)));
}

static const char *state_at_end(const page_t *page, const open_call_t *call, const event_t *event)
{
    const tool_finished_event_t *finished = &event->tool_finished;
    str_list_t parts = {0};
    if (finished->status != RESULT_OK)
        *LIST_PUSH(page->arena, &parts) = format_result(page->arena, finished);
    else if (call->only_reads)
        *LIST_PUSH(page->arena, &parts) =
            format_count(page->arena, format_lines(page->arena, finished->output).count, "line");
    if (call->started_ms)
        *LIST_PUSH(page->arena, &parts) =
            format_time_taken(page->arena, event->time - call->started_ms);
    return str_list_join(&parts, MARK_BETWEEN(page->format), page->arena);
}

bool calls_put_result(page_t *past, const open_call_t *call, const event_t *event, bool is_shell)
{
    const tool_finished_event_t *finished = &event->tool_finished;
    bool is_ok = finished->status == RESULT_OK;
    if (is_shell)
        excerpt_all(past, finished->output, false);
    put_title(past, call, is_ok ? ATTR_GREEN : ATTR_RED,
              is_ok ? MARK(past->format, "✓", "+") : MARK(past->format, "✗", "x"),
              state_at_end(past, call, event));
    bool never_ran = !call->started_ms && finished->status == RESULT_CANCELLED;
    if (is_shell || never_ran)
        return true;
    if (is_ok && call->only_reads)
        return !*finished->output;
    if (is_ok && finished->diff)
        return excerpt_diff(past, finished->diff, DIFF_LINE_COUNT);
    return excerpt_output(past, finished->output, is_ok ? OUTPUT_LINE_COUNT : ERROR_LINE_COUNT,
                          !is_ok);
}

static void draw_running(const open_call_t *call, page_t *live, int64_t now_ms)
{
    put_title(live, call, ATTR_YELLOW, MARK(live->format, "•", "*"),
              arena_printf(live->arena, "running %s",
                           format_duration(live->arena, now_ms - call->started_ms)));
    size_t first = live->rows.count;
    excerpt_output(live, call->printed ? call->printed : "", OUTPUT_LINE_COUNT, false);
    /* Live output is only the end of the whole, so its count of lines would mislead. */
    page_drop(live, first, live->rows.count - first > OUTPUT_LINE_COUNT);
}

void calls_draw(const timeline_t *timeline, const subagents_t *subagents, page_t *live,
                int64_t now_ms)
{
    size_t count = 0;
    const open_call_t *call;
    TAILQ_FOREACH (call, &timeline->calls, link) {
        if (call->is_asking || ++count > LIVE_COUNT_MAX)
            continue;
        if (call->started_ms)
            draw_running(call, live, now_ms);
        else
            put_title(live, call, ATTR_DIM, MARK(live->format, "◦", "-"), "waiting");
        subagents_draw(subagents, call->id, live);
    }
    if (count > LIVE_COUNT_MAX)
        page_say(live, ATTR_DIM, 2, "and %zu more", count - LIVE_COUNT_MAX);
    subagents_draw(subagents, NULL, live);
}
