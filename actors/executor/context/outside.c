#include "actors/executor/context/outside.h"

#include "proto/base/text.h"
#include "proto/session/fence.h"

static attachment_list_t fence_attachments(arena_t *arena, const attachment_list_t *attachments)
{
    attachment_list_t fenced = {0};
    LIST_EACH (one, attachments) {
        attachment_t *copy = LIST_PUSH(arena, &fenced);
        *copy = *one;
        copy->name = fence_escape_in(arena, "file", one->name);
        copy->text = fence_escape_in(arena, "file", one->text);
    }
    return fenced;
}

/* A subagent's first prompt has the origin `agent` too, but is its job. */
static bool is_wake_up(const event_t *event)
{
    const char *origin = event->prompt.origin;
    return text_equal(origin, ORIGIN_TASK) || (text_equal(origin, ORIGIN_AGENT) && event->turn > 1);
}

static const char *fence_prompt(arena_t *arena, const event_t *event)
{
    const prompt_event_t *prompt = &event->prompt;
    const char *text = fence_escape(arena, prompt->text);
    if (!is_wake_up(event))
        return text;
    const char *id = prompt->source
                         ? arena_printf(arena, " id=\"%s\"", fence_escape(arena, prompt->source))
                         : "";
    return arena_printf(arena, "<task_result%s>\n%s%s</task_result>", id, text,
                        text_ends(text, "\n") ? "" : "\n");
}

event_t outside_fence(arena_t *arena, event_t event, bool is_shell)
{
    tool_finished_event_t *finished = &event.tool_finished;
    switch (event.type) {
    case EVENT_PROMPT:
        /* A shell prompt's text is the user's own command, and is run as the transcript has it. */
        if (!event.prompt.shell)
            event.prompt.text = fence_prompt(arena, &event);
        event.prompt.attachments = fence_attachments(arena, &event.prompt.attachments);
        break;
    case EVENT_TOOL_FINISHED:
        finished->output = fence_escape_in(arena, is_shell ? "output" : NULL, finished->output);
        finished->attachments = fence_attachments(arena, &finished->attachments);
        break;
    case EVENT_TOOLS_LISTED:
        event.tools_listed.tools = fence_escape(arena, event.tools_listed.tools);
        break;
    case EVENT_COMPACTED:
        event.compacted.summary = fence_escape_in(arena, "summary", event.compacted.summary);
        break;
    case EVENT_NOTE: /* it may quote a file's name or a reply */
        event.note.text = fence_escape(arena, event.note.text);
        break;
    default:
        break;
    }
    return event;
}
