#include "tools/acp/call_view.h"

#include "proto/base/text.h"
#include "proto/session/tools.h"
#include "tools/acp/blocks.h"

/* A part of a unified diff as ACP wants a change: the text before, and the text after. */
typedef struct {
    const char *old;
    const char *new;
} hunk_t;
typedef LIST_OF(hunk_t) hunk_list_t;

static const char *next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return end + (*end != '\0');
}

static const char *first_hunk(const char *diff)
{
    const char *before = strstr(diff, "\n@@");
    return before ? before + 1 : "";
}

static bool is_of_hunk(const char *line)
{
    return *line && strchr(" -+\\", *line);
}

/* Gives the line after the hunk. */
static const char *read_hunk(arena_t *arena, const char *line, hunk_t *hunk)
{
    buf_t old = {0};
    buf_t new = {0};
    for (; is_of_hunk(line); line = next_line(line)) {
        const char *next = next_line(line);
        /* "\ No newline at end of file" is about the line before it. */
        size_t size = (size_t)(next - line) - 1 - (*next == '\\');
        if (*line == ' ' || *line == '-')
            buf_add(&old, line + 1, size);
        if (*line == ' ' || *line == '+')
            buf_add(&new, line + 1, size);
    }
    *hunk = (hunk_t){buf_finish(&old, arena), buf_finish(&new, arena)};
    return line;
}

/* Gives no hunks for a new file, or for anything but a diff of text. */
static hunk_list_t hunks_parse(arena_t *arena, const char *diff)
{
    hunk_list_t hunks = {0};
    if (text_starts(diff, "--- /dev/null\n"))
        return hunks;
    for (const char *line = first_hunk(diff); *line == '@';)
        line = read_hunk(arena, next_line(line), LIST_PUSH(arena, &hunks));
    return hunks;
}

/* What follows the last hunk, such as that the rest was too long; or "". */
static const char *hunks_remark(const char *diff)
{
    const char *line = first_hunk(diff);
    while (*line == '@' || is_of_hunk(line))
        line = next_line(line);
    return line;
}

static const char *const kinds[] = {
    [ACT_OTHER] = "other",     [ACT_READ] = "read",   [ACT_SEARCH] = "search", [ACT_EDIT] = "edit",
    [ACT_EXECUTE] = "execute", [ACT_THINK] = "think", [ACT_FETCH] = "fetch",
};

static const char *title_of(const open_call_t *self)
{
    if (self->title)
        return self->title;
    const char *verb = tool_named(self->name)->title;
    bool says_more = json_str(self->input, "workdir") || json_flag(self->input, "unsandboxed");
    const char *subject = self->subject && says_more
                              ? self->subject
                              : tool_subject(self->arena, self->name, self->input);
    return verb && *subject ? arena_printf(self->arena, "%s%s", verb, subject) : self->name;
}

static const char *kind_of(const open_call_t *self)
{
    if (self->is_script)
        return kinds[ACT_EXECUTE];
    bool is_hosted = self->title && !text_equal(self->name, "agent");
    return is_hosted ? self->name : kinds[tool_named(self->name)->act];
}

/* NULL for a tool that is not about a file or folder here. */
static const char *path_of(const open_call_t *self, const char *cwd)
{
    const char *path = !self->title && tool_named(self->name)->owner == ROLE_FILES
                           ? json_str(self->input, "path")
                           : NULL;
    return path && *path ? blocks_absolute(self->arena, cwd, path) : NULL;
}

static void put_verbatim(buf_t *out, arena_t *arena, const char *text)
{
    json_put_comma(out);
    json_format(out, "{'type':'content','content':{'type':'text','text':%s}}",
                editor_verbatim(arena, text));
}

/* The change is taken from the host's diff, which knows the file's old text. Until there is a diff,
 * it is taken from the model's input. */
static void put_change(buf_t *out, const open_call_t *self, const char *path, const char *diff)
{
    hunk_list_t hunks = diff ? hunks_parse(self->arena, diff) : (hunk_list_t){0};
    hunk_t asked = {json_str(self->input, "old"),
                    json_str(self->input, tool_named(self->name)->new_text)};
    if (!hunks.count && asked.new)
        hunks = (hunk_list_t)LIST_ONE(&asked);
    LIST_EACH (hunk, &hunks) {
        json_put_comma(out);
        json_format(out, "{'type':'diff','path':%s,'oldText':%S,'newText':%s}", path, hunk->old,
                    hunk->new);
    }
    if (diff && hunks.items != &asked && *hunks_remark(diff))
        put_verbatim(out, self->arena, hunks_remark(diff));
}

void call_view_put(buf_t *out, const open_call_t *self, const char *detail, const char *cwd)
{
    const tool_t *tool = tool_named(self->name);
    const char *path = path_of(self, cwd);

    int64_t line = json_int(self->input, "offset", 0);
    json_format(out, ",'title':%s,'name':%s,'kind':%s,'status':'pending','rawInput':%O",
                title_of(self), self->name, kind_of(self), self->input);
    if (path)
        json_format(out,
                    line > 0 && line <= INT32_MAX ? ",'locations':[{'path':%s,'line':%i}]"
                                                  : ",'locations':[{'path':%s}]",
                    path, line);
    json_format(out, ",'content':[");
    if (path && tool->new_text)
        put_change(out, self, path, detail);
    else if (detail && !text_equal(detail, title_of(self)))
        put_verbatim(out, self->arena, detail);
    buf_putc(out, ']');
}

static buf_t *open_update(updates_t *updates, const char *kind, const char *call)
{
    buf_t *out = editor_open_update(updates->open->editor, updates->open->id, kind);
    json_format(out, ",'toolCallId':%s", call);
    return out;
}

void call_view_show_plan(updates_t *updates, json_object *entries)
{
    editor_t *editor = updates->open->editor;
    bool has_id = editor->shows_plans;
    if (has_id && !json_count(entries)) {
        editor_update(editor, updates->open->id, "plan_removed", ",'planId':'plan'");
        return;
    }
    buf_t *out = editor_open_update(editor, updates->open->id, has_id ? "plan_update" : "plan");
    json_format(out,
                has_id ? ",'plan':{'type':'items','planId':'plan','entries':[" : ",'entries':[");
    for (size_t i = 0; i < json_count(entries); i++) {
        json_object *entry = json_at(entries, i);
        json_put_comma(out);
        json_format(out, "{'content':%s,'priority':'medium','status':%s}",
                    json_str(entry, "content"), json_str(entry, "status"));
    }
    buf_puts(out, has_id ? "]}" : "]");
    editor_close_update(editor);
}

static void put_result(buf_t *out, const open_call_t *self, const tool_finished_event_t *finished,
                       const char *cwd)
{
    const char *path = path_of(self, cwd);
    if (finished->status == RESULT_OK && path && tool_named(self->name)->new_text)
        put_change(out, self, path, finished->diff);
    else if (finished->diff)
        put_verbatim(out, self->arena, finished->diff);
    else if (*finished->output)
        put_verbatim(out, self->arena, finished->output);
    LIST_EACH (attachment, &finished->attachments) {
        json_put_comma(out);
        json_format(out, "{'type':'content','content':");
        blocks_put_attachment(out, attachment, cwd, self->arena);
        buf_putc(out, '}');
    }
}

open_call_t call_view_stand_in(arena_t *arena, const request_opened_event_t *opened)
{
    const char *own_name = opened->host ? "fetch" : "plan";
    return (open_call_t){
        .arena = arena,
        .id = opened->request,
        .name = opened->agent ? "agent" : own_name,
        .title = arena_printf(arena, "%s%s", opened->agent ? "Subagent: " : "", opened->summary),
        .input = json_parse_object(arena, "{}")};
}

void call_view_show(updates_t *updates, const item_t *item)
{
    editor_t *editor = updates->open->editor;
    const char *cwd = updates->open->state->cwd;
    const event_t *event = item->event;
    if (item->request && !item->request->agent && !item->request->host)
        return;
    open_call_t call =
        item->request ? call_view_stand_in(editor->scratch, item->request) : *item->call;
    call.arena = editor->scratch;
    bool is_new = item->kind == ITEM_CALL || item->kind == ITEM_REQUEST;
    buf_t *out = open_update(updates, is_new ? "tool_call" : "tool_call_update", call.id);
    if (is_new || item->kind == ITEM_CALL_CHANGED) {
        call_view_put(out, &call, item->request ? item->request->detail : NULL, cwd);
    } else if (item->kind == ITEM_REQUEST_CLOSED) {
        const char *answer = event->request_closed.answer;
        json_format(out, ",'status':%s",
                    answer && !text_equal(answer, ANSWER_DENY) ? "completed" : "failed");
    } else if (item->kind == ITEM_CALL_STARTED) {
        json_format(out, ",'status':'in_progress'");
    } else if (item->kind == ITEM_CALL_PRINTED) {
        json_format(out, ",'content':[");
        put_verbatim(out, call.arena, event->tool_printed.text);
        buf_putc(out, ']');
    } else {
        const tool_finished_event_t *finished = &event->tool_finished;
        json_format(out, ",'status':%s,'content':[",
                    finished->status == RESULT_OK ? "completed" : "failed");
        put_result(out, &call, finished, cwd);
        json_format(out,
                    finished->exit.known ? "],'rawOutput':{'status':%s,'exit':%i}"
                                         : "],'rawOutput':{'status':%s}",
                    enum_name(&kind_result, finished->status), finished->exit.value);
    }
    editor_close_update(editor);
}
