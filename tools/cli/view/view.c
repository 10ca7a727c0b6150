#include "tools/cli/view/view.h"

#include "proto/base/text.h"
#include "tools/client/format.h"
#include "tools/client/review/glance.h"
#include "tools/cmdline/output.h"
#include "tools/cmdline/run_options.h"

#include <string.h>
#include <unistd.h>

/* How much of a call is shown. `troupe log` has all of it. */
enum { OUTPUT_LINE_COUNT = 4, DIFF_LINE_COUNT = 16, LINE_SIZE_MAX = 160, ERROR_SIZE_MAX = 480 };

view_style_t view_style_given(void)
{
    return run_given.json ? VIEW_JSON : run_given.quiet ? VIEW_QUIET : VIEW_TEXT;
}

void view_detached(view_style_t style, const accepted_msg_t *accepted)
{
    if (style == VIEW_JSON)
        json_format(out_buffer(), "{'session':%s,'turn':%i}\n", accepted->session, accepted->turn);
    else
        buf_printf(out_buffer(), "%s\n", accepted->session);
}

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

/* Escaped before they are split, since a CR counts as a control byte only with no LF after it. */
static str_list_t lines_of(arena_t *arena, const char *text, size_t size_max)
{
    str_list_t lines = format_lines(arena, text_escaped(arena, text));
    LIST_EACH (line, &lines)
        if (strlen(*line) > size_max)
            *line = arena_printf(arena, "%.*s…", (int)text_floor(*line, size_max), *line);
    return lines;
}

static void show_output(arena_t *arena, const char *output, bool has_failed)
{
    str_list_t lines = lines_of(arena, output, has_failed ? ERROR_SIZE_MAX : LINE_SIZE_MAX);
    glance_t glance = glance_at(arena, &lines, OUTPUT_LINE_COUNT, has_failed);
    LIST_EACH (line, &glance) {
        if (line->skipped)
            say(STYLE_DIM, "    … %zu lines", line->skipped);
        say(STYLE_DIM, "    %s", line->text);
    }
}

static void show_diff(arena_t *arena, const char *diff)
{
    const char *first_hunk = strstr(diff, "\n@@");
    str_list_t lines = lines_of(arena, first_hunk ? first_hunk + 1 : diff, LINE_SIZE_MAX);
    for (size_t i = 0; i < lines.count && i < DIFF_LINE_COUNT; i++)
        say(style_of_diff(lines.items[i]), "    %s", lines.items[i]);
    if (lines.count > DIFF_LINE_COUNT)
        say(STYLE_DIM, "    … %zu lines", lines.count - DIFF_LINE_COUNT);
}

/* A reply's calls arrive all at once. A title is printed only when its call starts, so that the
 * outcome stands right under it. Reads run side by side, so theirs are printed when they end. */
static void show_title(view_t *self, arena_t *arena, const open_call_t *call)
{
    const char *title = arena_printf(arena, "%s %s", call->name, call->subject);
    if (call != self->shown)
        say(STYLE_BOLD, "• %s", text_line(arena, title, LINE_SIZE_MAX));
    self->shown = call;
}

static void show_result(arena_t *arena, const open_call_t *call,
                        const tool_finished_event_t *finished)
{
    bool is_ok = finished->status == RESULT_OK;
    if (is_ok && call->only_reads) {
        say(STYLE_GOOD, "  ✓ ok, %s",
            format_count(arena, format_lines(arena, finished->output).count, "line"));
        return;
    }
    if (!is_ok || !finished->diff)
        show_output(arena, finished->output, !is_ok);
    else if (!call->has_asked || !isatty(STDIN_FILENO)) /* or the prompter has shown the diff */
        show_diff(arena, finished->diff);
    say(is_ok ? STYLE_GOOD : STYLE_BAD, "  %s %s", is_ok ? "✓" : "✗",
        format_result(arena, finished));
}

static void on_finished(view_t *self, arena_t *arena, const item_t *item)
{
    const tool_finished_event_t *finished = &item->event->tool_finished;
    if (self->timeline.is_shell && !item->call->is_script) {
        print_text(self, finished->output);
        self->mid_line &= out_is_terminal(); /* a pipe gets just what the command printed */
        view_end_reply(self);
    } else {
        show_title(self, arena, item->call);
        show_result(arena, item->call, finished);
        self->shown = NULL;
    }
}

static void draw(view_t *self, arena_t *arena, const item_t *item)
{
    const event_t *event = item->event;
    switch (item->kind) {
    case ITEM_TEXT:
        if (!event->text.offset)
            view_end_reply(self);
        print_text(self, event->text.text);
        break;
    case ITEM_THOUGHT:
        if (!self->thinking && !self->mid_line && isatty(STDERR_FILENO))
            say(STYLE_DIM, "Thinking…");
        self->thinking = true;
        break;
    case ITEM_REPLY_OVER:
        view_end_reply(self);
        break;
    case ITEM_PLAN:
        say(STYLE_BOLD, "• plan");
        for (size_t i = 0; i < json_count(item->plan); i++)
            say(STYLE_PLAIN, "  %s", format_plan_entry(arena, json_at(item->plan, i)));
        self->shown = NULL;
        break;
    case ITEM_REQUEST:
    case ITEM_CALL_STARTED:
        if (item->call && !item->call->only_reads &&
            (!self->timeline.is_shell || item->call->is_script))
            show_title(self, arena, item->call);
        break;
    case ITEM_CALL_FINISHED:
        on_finished(self, arena, item);
        break;
    case ITEM_TURN_ENDED:
        view_end_reply(self);
        break;
    case ITEM_CHECKED: /* cli_report_end reports a job that ends badly */
        if (event->check_ended.end == ROUND_AGAIN || event->check_ended.end == ROUND_PASSED)
            say(event->check_ended.end == ROUND_AGAIN ? STYLE_NOTE : STYLE_GOOD, "%s", item->text);
        break;
    default:
        break;
    }
}

/* A reply that broke off or was cut is replaced by the next, since the model is asked for all of it
 * again. */
static void keep_reply(view_t *self, const event_t *event)
{
    if (!event->text.offset)
        buf_free(&self->reply);
    buf_puts(&self->reply, event->text.text);
}

static void add_up(view_t *self, const turn_ended_event_t *ended)
{
    self->usage.input += ended->usage.input;
    self->usage.cached += ended->usage.cached;
    self->usage.output += ended->usage.output;
    self->cost.known &= ended->cost.known;
    self->cost.value += ended->cost.value;
}

/* With --quiet only a job that has succeeded prints its reply, since that of a failed job could be
 * taken for its answer. */
void view_conclude(view_t *self, const char *session)
{
    if (self->timeline.is_shell)
        return;
    if (self->style == VIEW_QUIET)
        print_text(self, buf_text(&self->reply));
    view_end_reply(self);
    if (self->style != VIEW_TEXT || !isatty(STDERR_FILENO))
        return;
    arena_t *arena = arena_new();
    say(STYLE_DIM, "Session %s: %s. Go on with `troupe run -c`.", session,
        format_usage(arena, &self->usage, self->cost));
    arena_destroy(&arena);
}

static void on_item(void *context, const item_t *item)
{
    view_t *self = context;
    bool is_quiet = self->style == VIEW_QUIET && !self->timeline.is_shell;
    if (is_quiet && item->kind == ITEM_TEXT)
        keep_reply(self, item->event);
    if (item->kind == ITEM_TURN_ENDED)
        add_up(self, &item->event->turn_ended);
    if (item->kind == ITEM_TURN_INTERRUPTED || item->kind == ITEM_NOTICE) {
        if (item->kind == ITEM_TURN_INTERRUPTED || out_is_terminal())
            view_end_reply(self);
        if (!is_quiet || isatty(STDERR_FILENO))
            say(STYLE_NOTE, "%s", item->text);
    } else if (is_quiet ? item->kind == ITEM_REQUEST : self->style != VIEW_JSON) {
        arena_t *arena = arena_new();
        draw(self, arena, item);
        arena_destroy(&arena);
    }
}

void view_init(view_t *self, view_style_t style)
{
    *self = (view_t){.style = style, .cost.known = true};
    timeline_init(&self->timeline, NULL, on_item, self);
}

void view_free(view_t *self)
{
    timeline_free(&self->timeline);
    buf_free(&self->reply);
}

void view_show(view_t *self, const event_t *event)
{
    if (self->style == VIEW_JSON)
        out_json(&kind_event, event);
    timeline_add(&self->timeline, event);
}
