#include "actors/executor/context/outside.h"

#include "proto/base/text.h"
#include "proto/os/plain.h"
#include "proto/session/fence.h"
#include "proto/session/session.h"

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

static const char *fence_prompt(arena_t *arena, const event_t *event)
{
    const prompt_event_t *prompt = &event->prompt;
    if (text_equal(prompt->origin, ORIGIN_CHECK)) /* the registry has fenced its output */
        return fence_requote(arena, prompt->text);
    const char *text = fence_escape(arena, prompt->text);
    if (!event_is_wake_up(event))
        return text;
    const char *id = prompt->source
                         ? arena_printf(arena, " id=\"%s\"", fence_escape(arena, prompt->source))
                         : "";
    return arena_printf(arena, "<task_result%s>\n%s%s</task_result>", id, text,
                        text_ends(text, "\n") ? "" : "\n");
}

/* A shell prompt's output is logged as it was printed. Colour codes could hide a tag, so they go
 * first. */
static const char *fence_printed(arena_t *arena, const char *printed)
{
    return fence_escape_in(arena, "output",
                           plain_text(arena, (bytes_t){printed, strlen(printed)}).data);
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
        finished->output = is_shell ? fence_printed(arena, finished->output)
                                    : fence_escape(arena, finished->output);
        finished->attachments = fence_attachments(arena, &finished->attachments);
        break;
    case EVENT_TOOLS_LISTED:
        event.tools_listed.tools = fence_escape(arena, event.tools_listed.tools);
        break;
    case EVENT_COMPACTED:
        event.compacted.summary = fence_requote(arena, event.compacted.summary);
        break;
    case EVENT_NOTE: /* it may quote a file's name or a reply */
        event.note.text = fence_requote(arena, event.note.text);
        break;
    default:
        break;
    }
    return event;
}
