#include "actors/executor/context/hook_notes.h"

#include "proto/base/text.h"
#include "proto/session/fence.h"
#include "proto/session/session.h"

enum { INPUT_SIZE_MAX = 2 * KIB };

static void put_verdict(buf_t *untold, arena_t *arena, const hook_ended_event_t *ended)
{
    const char *point = enum_name(&kind_hook_point, ended->point);
    bool blocks = ended->decision == HOOK_BLOCK;
    bool is_stop = ended->point == HOOK_STOP || ended->point == HOOK_SUBAGENT_STOP;
    if (ended->input)
        buf_printf(untold, "A hook of the user's changed the input of one of your calls to: %s\n",
                   text_excerpt(arena, ended->input, INPUT_SIZE_MAX, "here"));
    if (ended->file.path)
        buf_printf(untold,
                   "A hook of the user's, such as a formatter, changed %s after your call. Read it "
                   "before you quote from it in an edit.\n",
                   ended->file.path);
    if (blocks && is_stop)
        buf_printf(untold, "A %s hook of the user's says that you are not done yet. %s\n", point,
                   text_is_blank(ended->reason) ? "Go on with the work." : ended->reason);
    else if (blocks && ended->point == HOOK_AFTER_CALL && !text_is_blank(ended->reason))
        buf_printf(untold, "Your call has run, but a %s hook of the user's objects: %s\n", point,
                   ended->reason);
    if (!text_is_blank(ended->context))
        buf_printf(untold, "From a %s hook of the user's: %s\n", point, ended->context);
}

void hook_notes_apply(buf_t *untold, const event_t *event)
{
    const hook_ended_event_t *ended = &event->hook_ended;
    if (event->type == EVENT_NOTE && event->note.hooks)
        buf_free(untold);
    /* A hook's words on a prompt that it blocked may quote that prompt, so they are left out. */
    if (event->type != EVENT_HOOK_ENDED || !enum_is_known(&kind_hook_point, ended->point) ||
        ended->point == HOOK_NOTIFICATION ||
        (ended->point == HOOK_PROMPT && ended->decision >= HOOK_BLOCK))
        return;
    arena_t *arena = arena_new();
    put_verdict(untold, arena, ended);
    arena_destroy(&arena);
}

void hook_notes_add(const buf_t *untold, arena_t *arena, const session_t *state,
                    event_list_t *events)
{
    if (!untold->size || session_current(state)->compact)
        return;
    const char *text = arena_copy(arena, untold->data, untold->size - strlen("\n"));
    *LIST_PUSH(arena, events) =
        (event_t){EVENT_NOTE, .note = {fence_escape(arena, text), .hooks = true}};
}
