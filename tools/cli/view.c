#include "tools/cli/view.h"

#include "proto/base/text.h"
#include "proto/tools.h"
#include "tools/cli/output.h"
#include "tools/cli/words.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A glance at the work: `troupe log` has all of it. */
enum { OUTPUT_LINE_COUNT = 4, DIFF_LINE_COUNT = 16, LINE_SIZE_MAX = 160 };

typedef void show_fn(view_t *self, arena_t *arena, const event_t *event);

void view_end_reply(view_t *self)
{
    if (self->mid_line)
        out_text("\n");
    self->mid_line = self->thinking = false;
}

static void print_text(view_t *self, const char *text)
{
    out_text(text);
    if (*text)
        self->mid_line = !text_ends(text, "\n");
}

static void on_text(view_t *self, arena_t *arena, const event_t *event)
{
    (void)arena;
    if (!event->text.offset)
        view_end_reply(self);
    print_text(self, event->text.text);
}

static void on_thought(view_t *self, arena_t *arena, const event_t *event)
{
    (void)arena, (void)event;
    if (!self->thinking && !self->mid_line && isatty(STDERR_FILENO))
        say(STYLE_DIM, "Thinking…");
    self->thinking = true;
}

static void on_reply_over(view_t *self, arena_t *arena, const event_t *event)
{
    (void)arena, (void)event;
    view_end_reply(self);
}

static str_list_t lines_of(arena_t *arena, const char *text)
{
    str_list_t lines = {0};
    while (*text) {
        size_t size = strcspn(text, "\n");
        size_t kept = size > LINE_SIZE_MAX ? text_floor(text, LINE_SIZE_MAX) : size;
        kept -= kept && text[kept - 1] == '\r';
        *LIST_PUSH(arena, &lines) =
            arena_printf(arena, "%.*s%s", (int)kept, text, size > LINE_SIZE_MAX ? "…" : "");
        text += size + (text[size] != '\0');
    }
    return lines;
}

static void show_tail(arena_t *arena, const char *output)
{
    str_list_t lines = lines_of(arena, output);
    size_t skipped = lines.count > OUTPUT_LINE_COUNT + 1 ? lines.count - OUTPUT_LINE_COUNT : 0;
    if (skipped)
        say(STYLE_DIM, "    … %zu lines", skipped);
    for (size_t i = skipped; i < lines.count; i++)
        say(STYLE_DIM, "    %s", lines.items[i]);
}

static void show_diff(arena_t *arena, const char *diff)
{
    const char *first_hunk = strstr(diff, "\n@@");
    str_list_t lines = lines_of(arena, first_hunk ? first_hunk + 1 : diff);
    for (size_t i = 0; i < lines.count && i < DIFF_LINE_COUNT; i++)
        say(style_of_diff(lines.items[i]), "    %s", lines.items[i]);
    if (lines.count > DIFF_LINE_COUNT)
        say(STYLE_DIM, "    … %zu lines", lines.count - DIFF_LINE_COUNT);
}

static void show_plan(json_object *entries)
{
    for (size_t i = 0; i < json_count(entries); i++) {
        const char *status = json_str(json_at(entries, i), "status");
        const char *content = json_str(json_at(entries, i), "content");
        const char *mark = text_equal(status, "in_progress") ? ">" : " ";
        if (content)
            say(STYLE_PLAIN, "  [%s] %s", text_equal(status, "completed") ? "x" : mark, content);
    }
}

/* A reply's calls come all at once. Each gets its title when its time comes, so that its outcome
 * stands right under it. */
static void show_title(view_t *self, const char *call)
{
    const char *title = map_get(self->titles, call);
    if (title && !text_equal(self->shown, call)) {
        say(STYLE_BOLD, "• %s", title);
        mem_assign(&self->shown, call);
    }
}

static void on_called(view_t *self, arena_t *arena, const event_t *event)
{
    const tool_called_event_t *called = &event->tool_called;
    if (self->shell || !called->call)
        return;
    json_object *input = json_parse_object(arena, called->input);
    if (text_equal(called->name, "plan") && tool_check(arena, "plan", input, &(err_t){0}) == 0) {
        say(STYLE_BOLD, "• plan");
        show_plan(json_get(input, "entries"));
        mem_assign(&self->shown, NULL);
        return;
    }
    const char *title =
        arena_printf(arena, "%s %s", called->name, tool_subject(arena, called->name, input));
    map_put(self->titles, called->call, mem_strdup(text_line(arena, title, LINE_SIZE_MAX)));
    if (map_count(self->titles) == 1)
        show_title(self, called->call);
}

static void on_started(view_t *self, arena_t *arena, const event_t *event)
{
    (void)arena;
    if (!self->shown)
        show_title(self, event->tool_started.call);
}

static void on_request(view_t *self, arena_t *arena, const event_t *event)
{
    (void)arena;
    if (!self->shown)
        show_title(self, event->request_opened.call);
}

static void show_result(arena_t *arena, const char *title, const tool_finished_event_t *finished)
{
    bool is_ok = finished->status == RESULT_OK;
    if (is_ok && tool_only_reads(arena_copy(arena, title, strcspn(title, " ")))) {
        size_t count = lines_of(arena, finished->output).count;
        say(STYLE_GOOD, "  ✓ ok, %zu line%s", count, count == 1 ? "" : "s");
        return;
    }
    if (is_ok && finished->diff)
        show_diff(arena, finished->diff);
    else
        show_tail(arena, finished->output);
    say(is_ok ? STYLE_GOOD : STYLE_BAD, "  %s %s", is_ok ? "✓" : "✗",
        words_result(arena, finished));
}

static void on_finished(view_t *self, arena_t *arena, const event_t *event)
{
    const tool_finished_event_t *finished = &event->tool_finished;
    char *title = map_get(self->titles, finished->call);
    if (title) {
        show_title(self, finished->call);
        show_result(arena, title, finished);
        map_remove(self->titles, finished->call);
        mem_assign(&self->shown, NULL);
        free(title);
    } else if (self->shell) {
        print_text(self, finished->output);
        view_end_reply(self);
    }
}

static void on_interrupted(view_t *self, arena_t *arena, const event_t *event)
{
    (void)arena;
    view_end_reply(self);
    say(STYLE_NOTE, "%s", words_interruption(&event->turn_interrupted));
}

static void on_notice(view_t *self, arena_t *arena, const event_t *event)
{
    (void)arena;
    if (out_is_terminal())
        view_end_reply(self);
    say(STYLE_NOTE, "%s", event->type == EVENT_NOTICE ? event->notice.text : event->damaged.text);
}

static void on_ended(view_t *self, arena_t *arena, const event_t *event)
{
    const turn_ended_event_t *ended = &event->turn_ended;
    view_end_reply(self);
    if (!self->shell && ended->status == TURN_COMPLETED && isatty(STDERR_FILENO))
        say(STYLE_DIM, "Session %s: %s. Go on with `troupe run -c`.", event->session,
            words_usage(arena, &ended->usage, ended->cost));
}

static const struct {
    show_fn *show;
    bool is_news; /* shown with --json too */
} rows[EVENT_COUNT] = {
    [EVENT_TEXT] = {on_text, false},
    [EVENT_THOUGHT] = {on_thought, false},
    [EVENT_MESSAGE_ENDED] = {on_reply_over, false},
    [EVENT_TURN_RELEASED] = {on_reply_over, false},
    [EVENT_TURN_ENDING] = {on_reply_over, false},
    [EVENT_TOOL_CALLED] = {on_called, false},
    [EVENT_REQUEST_OPENED] = {on_request, false},
    [EVENT_TOOL_STARTED] = {on_started, false},
    [EVENT_TOOL_FINISHED] = {on_finished, false},
    [EVENT_TURN_ENDED] = {on_ended, false},
    [EVENT_TURN_INTERRUPTED] = {on_interrupted, true},
    [EVENT_NOTICE] = {on_notice, true},
    [EVENT_DAMAGED] = {on_notice, true},
};

void view_show(view_t *self, const event_t *event)
{
    if (self->json)
        out_json(&kind_event, event);
    if (!rows[event->type].show || (self->json && !rows[event->type].is_news))
        return;
    if (!self->titles)
        self->titles = map_new();
    arena_t *arena = arena_new();
    rows[event->type].show(self, arena, event);
    arena_destroy(&arena);
}

void view_free(view_t *self)
{
    map_destroy(&self->titles, free);
    mem_assign(&self->shown, NULL);
}
