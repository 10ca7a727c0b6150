#include "tools/cli/lib/view.h"

#include "proto/base/text.h"
#include "proto/session/tools.h"
#include "tools/cli/lib/output.h"
#include "tools/cli/lib/words.h"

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

/* Escaped before they are split, since a CR counts as a control byte only with no LF after it. */
static str_list_t lines_of(arena_t *arena, const char *text)
{
    str_list_t lines = words_lines(arena, text_escaped(arena, text));
    LIST_EACH (line, &lines)
        if (strlen(*line) > LINE_SIZE_MAX)
            *line = arena_printf(arena, "%.*s…", (int)text_floor(*line, LINE_SIZE_MAX), *line);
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

bool view_is_plan(arena_t *arena, const tool_called_event_t *called, json_object *input)
{
    return text_equal(called->name, "plan") && tool_check(arena, "plan", input, &(err_t){0}) == 0;
}

const char *view_plan_entry(arena_t *arena, json_object *entry)
{
    const char *status = json_str(entry, "status");
    const char *mark = text_equal(status, "in_progress") ? ">" : " ";
    return arena_printf(arena, "[%s] %s", text_equal(status, "completed") ? "x" : mark,
                        json_str(entry, "content"));
}

const char *view_subject(arena_t *arena, const tool_called_event_t *called, json_object *input)
{
    const char *command = json_str(input, "command");
    const char *subject = called->title ? called->title
                          : command     ? text_replace(arena, command, "\n", " ⏎ ")
                                        : tool_subject(arena, called->name, input);
    return text_line(arena, subject, LINE_SIZE_MAX);
}

static void show_plan(arena_t *arena, json_object *entries)
{
    for (size_t i = 0; i < json_count(entries); i++)
        say(STYLE_PLAIN, "  %s", view_plan_entry(arena, json_at(entries, i)));
}

/* A call that has no result yet. */
typedef struct open_call {
    bool only_reads;
    bool diff_seen; /* when the user was asked */
    char title[LINE_SIZE_MAX + 1];
} open_call_t;

/* A reply's calls come all at once. Each gets its title when its time comes, so that its outcome
 * stands right under it: for reads, which run side by side, that is at their end. */
static void show_title(view_t *self, const open_call_t *call)
{
    if (call != self->shown)
        say(STYLE_BOLD, "• %s", call->title);
    self->shown = call;
}

static void on_called(view_t *self, arena_t *arena, const event_t *event)
{
    const tool_called_event_t *called = &event->tool_called;
    if (self->shell || !called->call)
        return;
    json_object *input = json_parse_object(arena, called->input);
    if (view_is_plan(arena, called, input)) {
        say(STYLE_BOLD, "• plan");
        show_plan(arena, json_get(input, "entries"));
        self->shown = NULL;
        return;
    }
    const char *subject = view_subject(arena, called, input);
    open_call_t *call = mem_alloc(sizeof *call);
    call->only_reads = !called->title && tool_only_reads(called->name);
    snprintf(call->title, sizeof call->title, "%s",
             text_line(arena, arena_printf(arena, "%s %s", called->name, subject), LINE_SIZE_MAX));
    map_put(self->calls, called->call, call);
}

static void on_started(view_t *self, arena_t *arena, const event_t *event)
{
    (void)arena;
    const open_call_t *call = map_get(self->calls, event->tool_started.call);
    if (call && !call->only_reads)
        show_title(self, call);
}

static void on_request(view_t *self, arena_t *arena, const event_t *event)
{
    (void)arena;
    open_call_t *call = map_get(self->calls, event->request_opened.call);
    if (call && !call->only_reads) {
        show_title(self, call);
        call->diff_seen = isatty(STDIN_FILENO);
    }
}

static void show_result(arena_t *arena, const open_call_t *call,
                        const tool_finished_event_t *finished)
{
    bool is_ok = finished->status == RESULT_OK;
    if (is_ok && call->only_reads) {
        say(STYLE_GOOD, "  ✓ ok, %s",
            words_count(arena, words_lines(arena, finished->output).count, "line"));
        return;
    }
    if (!is_ok || !finished->diff)
        show_tail(arena, finished->output);
    else if (!call->diff_seen)
        show_diff(arena, finished->diff);
    say(is_ok ? STYLE_GOOD : STYLE_BAD, "  %s %s", is_ok ? "✓" : "✗",
        words_result(arena, finished));
}

static void on_finished(view_t *self, arena_t *arena, const event_t *event)
{
    const tool_finished_event_t *finished = &event->tool_finished;
    open_call_t *call = map_get(self->calls, finished->call);
    if (call) {
        show_title(self, call);
        show_result(arena, call, finished);
        map_remove(self->calls, finished->call);
        self->shown = NULL;
        free(call);
    } else if (self->shell) {
        print_text(self, finished->output);
        self->mid_line &= out_is_terminal(); /* a pipe gets just what the command printed */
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
    if (!self->calls)
        self->calls = map_new();
    arena_t *arena = arena_new();
    rows[event->type].show(self, arena, event);
    arena_destroy(&arena);
}

void view_free(view_t *self)
{
    map_destroy(&self->calls, free);
}
