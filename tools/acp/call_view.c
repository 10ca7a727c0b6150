#include "tools/acp/call_view.h"

#include "proto/base/text.h"
#include "proto/session/tools.h"
#include "tools/acp/blocks.h"
#include "tools/acp/hunks.h"

static const char *const kinds[] = {
    [ACT_OTHER] = "other", [ACT_READ] = "read",       [ACT_SEARCH] = "search",
    [ACT_EDIT] = "edit",   [ACT_EXECUTE] = "execute", [ACT_THINK] = "think",
};

static const char *title_of(const call_view_t *self)
{
    if (self->opened && self->opened->agent)
        return arena_printf(self->arena, "Subagent: %s", self->opened->summary);
    if (self->title)
        return self->title;
    const char *verb = tool_named(self->name)->title;
    const char *subject = tool_subject(self->arena, self->name, self->input);
    return verb && *subject ? arena_printf(self->arena, "%s%s", verb, subject) : self->name;
}

/* NULL for a tool that is not about a file or folder here. */
static const char *path_of(const call_view_t *self, const char *cwd)
{
    const char *path = !self->title && tool_named(self->name)->owner == ROLE_FILES
                           ? json_str(self->input, "path")
                           : NULL;
    return path && *path ? blocks_absolute(self->arena, cwd, path) : NULL;
}

/* Editors take text for Markdown, which a command and its output are not. */
static void put_verbatim(buf_t *out, const char *text)
{
    size_t ticks = 2;
    for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
        ticks = strspn(at, "`") > ticks ? strspn(at, "`") : ticks;
    buf_t fence = {0};
    while (fence.size <= ticks)
        buf_putc(&fence, '`');
    buf_t block = {0};
    buf_printf(&block, "%s\n%s%s%s", fence.data, text, text_ends(text, "\n") ? "" : "\n",
               fence.data);
    json_put_comma(out);
    json_format(out, "{'type':'content','content':{'type':'text','text':%s}}", block.data);
    buf_free(&block);
    buf_free(&fence);
}

/* From the host's diff, which knows what was there; until there is one, from the model's input. */
static void put_change(buf_t *out, const call_view_t *self, const char *path, const char *diff)
{
    hunk_list_t hunks = diff ? hunks_parse(self->arena, diff) : (hunk_list_t){0};
    hunk_t asked = {json_str(self->input, "old"),
                    json_str(self->input, tool_named(self->name)->new_text)};
    if (!hunks.count && asked.new)
        hunks = (hunk_list_t)LIST_ONE(&asked);
    LIST_EACH (hunk, &hunks) {
        json_put_comma(out);
        json_format(out, "{'type':'diff','path':%s,'oldText':%s,'newText':%s}", path, hunk->old,
                    hunk->new);
    }
    if (diff && hunks.items != &asked && *hunks_remark(diff))
        put_verbatim(out, hunks_remark(diff));
}

void call_view_put(buf_t *out, const call_view_t *self, const char *cwd)
{
    const tool_t *tool = tool_named(self->name);
    const char *path = path_of(self, cwd);
    const char *detail = self->opened ? self->opened->detail : NULL;
    int64_t line = json_int(self->input, "offset", 0);
    json_format(out, ",'title':%s,'name':%s,'kind':%s,'status':'pending','rawInput':%o",
                title_of(self), self->name, self->title ? self->name : kinds[tool->act],
                self->input);
    if (path)
        json_format(out,
                    line > 0 && line <= INT32_MAX ? ",'locations':[{'path':%s,'line':%i}]"
                                                  : ",'locations':[{'path':%s}]",
                    path, line);
    json_format(out, ",'content':[");
    if (path && tool->new_text)
        put_change(out, self, path, detail);
    else if (detail && !text_equal(detail, title_of(self)))
        put_verbatim(out, detail);
    buf_putc(out, ']');
}

static buf_t *open_update(updates_t *updates, const char *kind, const char *call)
{
    buf_t *out = editor_open_update(updates->open->editor, updates->open->id, kind);
    json_format(out, ",'toolCallId':%s", call);
    return out;
}

static void show_plan(updates_t *updates, json_object *entries)
{
    buf_t *out = editor_open_update(updates->open->editor, updates->open->id, "plan");
    json_format(out, ",'entries':[");
    for (size_t i = 0; i < json_count(entries); i++) {
        json_object *entry = json_at(entries, i);
        json_put_comma(out);
        json_format(out, "{'content':%s,'priority':'medium','status':%s}",
                    json_str(entry, "content"), json_str(entry, "status"));
    }
    buf_putc(out, ']');
    editor_close_update(updates->open->editor);
}

static call_view_t *call_view_new(const char *call, const char *name, const char *input)
{
    arena_t *arena = arena_new();
    call_view_t *self = arena_alloc(arena, sizeof *self);
    *self = (call_view_t){.arena = arena,
                          .call = arena_strdup(arena, call),
                          .name = arena_strdup(arena, name),
                          .input = json_parse_object(arena, input)};
    return self;
}

static void show(updates_t *updates, call_view_t *self)
{
    map_put(updates->calls, self->call, self);
    call_view_put(open_update(updates, "tool_call", self->call), self, updates->open->state->cwd);
    editor_close_update(updates->open->editor);
}

void call_view_on_called(updates_t *updates, const event_t *event)
{
    const tool_called_event_t *called = &event->tool_called;
    if (!called->call || map_get(updates->calls, called->call))
        return;
    call_view_t *self = call_view_new(called->call, called->name, called->input);
    self->title = arena_strdup(self->arena, called->title);
    if (text_equal(self->name, "plan") &&
        tool_check(self->arena, "plan", self->input, &(err_t){0}) == 0) {
        show_plan(updates, json_get(self->input, "entries"));
        call_view_free(self);
        return;
    }
    show(updates, self);
}

/* A subagent's call is in another session's log, so here its request stands for it. */
void call_view_on_request(updates_t *updates, const event_t *event)
{
    const request_opened_event_t *opened = &event->request_opened;
    call_view_t *self = map_get(updates->calls, opened->agent ? opened->request : opened->call);
    bool is_new = !self && opened->agent;
    if (is_new)
        self = call_view_new(opened->request, "agent", "{}");
    if (!self)
        return;
    const event_t *copy = record_copy(self->arena, &kind_event, event);
    self->opened = &copy->request_opened;
    self->asked = false;
    if (is_new)
        show(updates, self);
}

void call_view_on_answer(updates_t *updates, const event_t *event)
{
    const request_closed_event_t *closed = &event->request_closed;
    call_view_t *self = map_get(updates->calls, closed->request);
    if (!self)
        return;
    bool is_granted = closed->answer && !text_equal(closed->answer, ANSWER_DENY);
    editor_update(updates->open->editor, updates->open->id, "tool_call_update",
                  ",'toolCallId':%s,'status':%s", self->call, is_granted ? "completed" : "failed");
    map_remove(updates->calls, self->call);
    call_view_free(self);
}

call_view_t *call_view_asking(updates_t *updates, const call_t *call)
{
    call_view_t *self = call && call->request
                            ? map_get(updates->calls, call->agent ? call->request : call->call)
                            : NULL;
    return self && self->opened ? self : NULL;
}

void call_view_on_started(updates_t *updates, const event_t *event)
{
    if (map_get(updates->calls, event->tool_started.call))
        editor_update(updates->open->editor, updates->open->id, "tool_call_update",
                      ",'toolCallId':%s,'status':'in_progress'", event->tool_started.call);
}

void call_view_on_printed(updates_t *updates, const event_t *event)
{
    const tool_printed_event_t *printed = &event->tool_printed;
    call_view_t *self = map_get(updates->calls, printed->call);
    if (!self || printed->offset == self->printed)
        return;
    self->printed = printed->offset;
    buf_t *out = open_update(updates, "tool_call_update", self->call);
    json_format(out, ",'content':[");
    put_verbatim(out, printed->text);
    buf_putc(out, ']');
    editor_close_update(updates->open->editor);
}

static void put_result(buf_t *out, const call_view_t *self, const tool_finished_event_t *finished,
                       const char *cwd)
{
    const char *path = path_of(self, cwd);
    if (finished->status == RESULT_OK && path && tool_named(self->name)->new_text)
        put_change(out, self, path, finished->diff);
    else if (finished->diff)
        put_verbatim(out, finished->diff);
    else if (*finished->output)
        put_verbatim(out, finished->output);
    LIST_EACH (attachment, &finished->attachments) {
        json_put_comma(out);
        json_format(out, "{'type':'content','content':");
        blocks_put_attachment(out, attachment, cwd, self->arena);
        buf_putc(out, '}');
    }
}

void call_view_on_finished(updates_t *updates, const event_t *event)
{
    const tool_finished_event_t *finished = &event->tool_finished;
    call_view_t *self = map_get(updates->calls, finished->call);
    if (!self)
        return;
    buf_t *out = open_update(updates, "tool_call_update", self->call);
    json_format(out, ",'status':%s,'content':[",
                finished->status == RESULT_OK ? "completed" : "failed");
    put_result(out, self, finished, updates->open->state->cwd);
    json_format(out,
                finished->exit.known ? "],'rawOutput':{'status':%s,'exit':%i}"
                                     : "],'rawOutput':{'status':%s}",
                enum_name(&kind_result, finished->status), finished->exit.value);
    editor_close_update(updates->open->editor);
    map_remove(updates->calls, self->call);
    call_view_free(self);
}

void call_view_free(void *object)
{
    arena_t *arena = ((call_view_t *)object)->arena;
    arena_destroy(&arena);
}
