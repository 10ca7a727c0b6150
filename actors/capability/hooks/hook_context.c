#include "actors/capability/hooks/hook_context.h"

#include "actors/capability/hooks/tool_input.h"
#include "proto/base/text.h"
#include "proto/session/session.h"

const event_t *hook_context_event(const hook_context_t *self, event_type_t type)
{
    static const event_t none;
    LIST_EACH (event, &self->work->events)
        if (event->type == type)
            return event;
    return &none;
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static const char *permission_mode(session_mode_t mode)
{
    switch (mode) {
    case MODE_PLAN:
        return "plan";
    case MODE_EDIT:
        return "acceptEdits";
    case MODE_AUTO:
        return "bypassPermissions";
    default:
        return "default";
    }
}

static const char *prompt_of(const hook_context_t *self)
{
    const prompt_event_t *prompt = &hook_context_event(self, EVENT_PROMPT)->prompt;
    return or_empty(prompt->typed ? prompt->typed : prompt->text);
}

/* A command's stdout and stderr are one text here. */
static void put_response(const hook_context_t *self, buf_t *out, const char *tool,
                         json_object *input)
{
    const tool_finished_event_t *result =
        &hook_context_event(self, EVENT_TOOL_FINISHED)->tool_finished;
    const char *output = or_empty(result->output);
    const char *path = json_str(input, "file_path");
    json_format(out, ",'tool_response':{'success':%b,", result->status == RESULT_OK);
    if (result->exit.known)
        json_format(out, "'exit_code':%i,", result->exit.value);
    if (text_equal(tool, "bash"))
        json_format(out, "'stdout':%s,'stderr':'','interrupted':%b,'isImage':false}", output,
                    result->status == RESULT_CANCELLED);
    else if (text_equal(tool, "read"))
        json_format(out, "'type':'text','file':{'filePath':%s,'content':%s}}", path, output);
    else if (text_equal(tool, "write") || text_equal(tool, "edit"))
        json_format(out, "'filePath':%s}", path);
    else
        json_format(out, "'content':[{'type':'text','text':%s}]}", output);
}

static void put_call(const hook_context_t *self, buf_t *out, arena_t *arena)
{
    const occasion_t *occasion = &self->work->occasion;
    const tool_called_event_t *called = &hook_context_event(self, EVENT_TOOL_CALLED)->tool_called;
    json_object *input = tool_input_for_hooks(arena, &self->policy, called);
    json_format(out, ",'tool_name':%s,'tool_use_id':%s,'tool_input':%o", occasion->subject,
                arena_printf(arena, "%s_%s", self->session->id, or_empty(occasion->call)), input);
    if (occasion->point == HOOK_AFTER_CALL)
        put_response(self, out, called->name, input);
}

static void put_notification(const hook_context_t *self, buf_t *out, arena_t *arena)
{
    const request_opened_event_t *asked =
        &hook_context_event(self, EVENT_REQUEST_OPENED)->request_opened;
    const char *message = "troupe is waiting for your input";
    if (asked->summary)
        message = ARENA_CONCAT(
            arena, "troupe needs your ",
            asked->kind == REQUEST_QUESTION ? "answer: " : "permission: ", asked->summary);
    json_format(out, ",'notification_type':%s,'title':'troupe','message':%s",
                self->work->occasion.subject, message);
}

static bytes_t finish_line(buf_t *out, arena_t *arena)
{
    buf_putc(out, '\n');
    return buf_finish_bytes(out, arena);
}

bytes_t hook_context_input(const hook_context_t *self, const char *transcript_path, arena_t *arena)
{
    const session_t *session = self->session;
    const occasion_t *occasion = &self->work->occasion;
    buf_t out = {0};
    /* Scripts keep their state by the session, which for them includes its subagents. */
    json_format(&out,
                "{'session_id':%s,'transcript_path':%s,'cwd':%s,'permission_mode':%s,"
                "'hook_event_name':%s,'model':%s",
                session_sandbox_owner(session), transcript_path, session->cwd,
                permission_mode(session->mode), enum_name(&kind_hook_point, occasion->point),
                or_empty(session->model));
    if (session->parent)
        json_format(&out, ",'agent_id':%s,'agent_type':%s,'agent_transcript_path':%s", session->id,
                    session->kind.name ? session->kind.name : "general-purpose", transcript_path);
    switch (occasion->point) {
    case HOOK_SESSION_START:
        json_format(&out, ",'source':%s", occasion->subject);
        break;
    case HOOK_PROMPT:
        json_format(&out, ",'prompt':%s", prompt_of(self));
        break;
    case HOOK_BEFORE_CALL:
    case HOOK_AFTER_CALL:
        put_call(self, &out, arena);
        break;
    case HOOK_STOP:
    case HOOK_SUBAGENT_STOP:
        json_format(&out, ",'stop_hook_active':%b,'last_assistant_message':%s", occasion->again,
                    or_empty(self->work->reply));
        break;
    default:
        put_notification(self, &out, arena);
    }
    buf_putc(&out, '}');
    return finish_line(&out, arena);
}

bytes_t hook_context_transcript(const hook_context_t *self, arena_t *arena)
{
    hook_point_t point = self->work->occasion.point;
    buf_t out = {0};
    if (point == HOOK_PROMPT)
        json_format(&out, "{'type':'user','message':{'role':'user','content':%s}}",
                    prompt_of(self));
    else if (point == HOOK_STOP || point == HOOK_SUBAGENT_STOP)
        json_format(&out,
                    "{'type':'assistant','message':{'role':'assistant','content':"
                    "[{'type':'text','text':%s}]}}",
                    or_empty(self->work->reply));
    else
        return (bytes_t){"", 0};
    return finish_line(&out, arena);
}
