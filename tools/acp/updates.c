#include "tools/acp/updates.h"

#include "proto/base/text.h"
#include "proto/session/session.h"
#include "tools/acp/blocks.h"
#include "tools/acp/call_view.h"

#include <inttypes.h>

/* Of the prompts that are kept back. One that does not fit is shown where it was sent. */
enum { QUEUED_SIZE_MAX = 8 * MIB };

typedef void show_fn(updates_t *self, const event_t *event);

updates_t *updates_new(open_session_t *open)
{
    updates_t *self = mem_alloc(sizeof *self);
    *self = (updates_t){.open = open, .calls = map_new(), .queued = map_new()};
    return self;
}

void updates_destroy(updates_t **self_p)
{
    updates_t *self = *self_p;
    if (!self)
        return;
    follower_stop(&self->follower);
    map_destroy(&self->calls, call_view_free);
    map_destroy(&self->queued, free);
    free(self->loaded);
    free(self);
    *self_p = NULL;
}

static arena_t *scratch_of(const updates_t *self)
{
    return self->open->editor->scratch;
}

static void remark(updates_t *self, const char *text)
{
    editor_remark(self->open->editor, self->open->id, text);
}

static void show_text(updates_t *self, const char *kind, const char *message, const char *text)
{
    editor_update(self->open->editor, self->open->id, kind,
                  ",'messageId':%s,'content':{'type':'text','text':%s}", message, text);
}

/* The editor has shown that prompt itself, and hears how its turn ends from the response. */
static bool is_own(updates_t *self, int64_t turn)
{
    return !self->replaying && open_session_prompt(self->open, turn);
}

/* Prompts. */

static void show_prompt(updates_t *self, const event_t *event)
{
    static const char kind[] = "user_message_chunk";
    const prompt_event_t *prompt = &event->prompt;
    open_session_t *open = self->open;
    arena_t *scratch = scratch_of(self);
    const char *message = arena_printf(scratch, "p%" PRId64, event->seq);
    if (!text_equal(prompt->origin, ORIGIN_USER))
        show_text(self, kind, message, arena_printf(scratch, "[from %s]\n", prompt->origin));
    if (prompt->shell)
        show_text(self, kind, message, "!");
    if (*prompt->text)
        show_text(self, kind, message, prompt->text);
    LIST_EACH (attachment, &prompt->attachments) {
        buf_t *out = editor_open_update(open->editor, open->id, kind);
        json_format(out, ",'messageId':%s,'content':", message);
        blocks_put_attachment(out, attachment, open->state->cwd, scratch);
        editor_close_update(open->editor);
    }
}

static size_t size_of(const prompt_event_t *prompt)
{
    size_t size = strlen(prompt->text);
    LIST_EACH (attachment, &prompt->attachments)
        size += strlen(attachment->text ? attachment->text : attachment->data);
    return size;
}

static const char *key_of(const updates_t *self, int64_t turn)
{
    return arena_printf(scratch_of(self), "%" PRId64, turn);
}

/* False if none was kept back for this turn. */
static bool show_queued(updates_t *self, int64_t turn)
{
    const char *key = key_of(self, turn);
    event_t *event = map_get(self->queued, key);
    if (!event)
        return false;
    show_prompt(self, event);
    self->queued_size -= size_of(&event->prompt);
    map_remove(self->queued, key);
    free(event);
    return true;
}

static void on_prompt(updates_t *self, const event_t *event)
{
    size_t size = size_of(&event->prompt);
    if (event->prompt.steer)
        show_queued(self, event->turn);
    else if (is_own(self, event->turn))
        return;
    if (event->prompt.steer || size > QUEUED_SIZE_MAX - self->queued_size) {
        show_prompt(self, event);
    } else {
        map_put(self->queued, key_of(self, event->turn), record_clone(&kind_event, event));
        self->queued_size += size;
    }
}

/* Turns. */

void updates_tell_status(updates_t *self, int64_t turn, turn_status_t status, reason_t reason)
{
    editor_t *editor = self->open->editor;
    if (editor->knows_troupe && !self->replaying)
        jsonrpc_put_notification(editor->out, "_troupe/turn/status",
                                 reason ? "{'sessionId':%s,'turn':%i,'status':%s,'reason':%s}"
                                        : "{'sessionId':%s,'turn':%i,'status':%s}",
                                 self->open->id, turn, enum_name(&kind_turn_status, status),
                                 enum_name(&kind_reason, reason));
}

static void on_started(updates_t *self, const event_t *event)
{
    self->turn = event->turn;
    self->finish = finish_none;
    updates_tell_status(self, event->turn, TURN_RUNNING, reason_none);
}

static void on_interrupted(updates_t *self, const event_t *event)
{
    remark(self, event->turn_interrupted.resumes ? "*Server restarted; continuing*"
                                                 : "*Server restarted*");
}

static void label_end(updates_t *self, const event_t *event)
{
    const turn_ended_event_t *ended = &event->turn_ended;
    bool was_unseen = show_queued(self, event->turn);
    if (ended->status == TURN_FAILED && !is_own(self, event->turn))
        remark(self, arena_printf(scratch_of(self), "*The turn failed:* %s",
                                  ended->message ? ended->message : "no cause was recorded"));
    else if (ended->status == TURN_STOPPED && ended->reason == REASON_BUDGET)
        remark(self, "*Out of budget*");
    else if (ended->status == TURN_STOPPED && event->turn == self->turn)
        remark(self, "*Interrupted*");
    else if (ended->status == TURN_STOPPED && was_unseen)
        remark(self, "*Stopped before it started*");
}

static void on_ended(updates_t *self, const event_t *event)
{
    const turn_ended_event_t *ended = &event->turn_ended;
    label_end(self, event);
    updates_tell_status(self, event->turn, ended->status, ended->reason);
    prompt_t *prompt = open_session_prompt(self->open, event->turn);
    if (prompt && !prompt->end) {
        outcome_t end = {event->turn, ended->status, ended->reason, ended->message};
        prompt->end = record_clone(&kind_outcome, &end);
        prompt->finish = self->finish;
        self->has_ends = true;
    }
}

/* Replies. Each attempt at one is a message with an id of its own. */

static void on_text(updates_t *self, const event_t *event)
{
    show_text(self, "agent_message_chunk", event->text.message, event->text.text);
}

static void on_thought(updates_t *self, const event_t *event)
{
    const char *message = arena_printf(scratch_of(self), "%s-thought", event->text.message);
    show_text(self, "agent_thought_chunk", message, event->text.text);
}

static void on_message_ended(updates_t *self, const event_t *event)
{
    self->finish = event->message_ended.finish;
}

/* An editor cannot be told to drop what it has shown. */
static void on_rewound(updates_t *self, const event_t *event)
{
    const range_list_t *rewound = &event->rewind_ended.rewound;
    if (!event->rewind_ended.failure)
        remark(self, rewound->count ? "*Rewound: the model no longer sees some of the turns above*"
                                    : "*Rewound: the model sees all of the session's turns*");
}

static void on_compacted(updates_t *self, const event_t *event)
{
    (void)event;
    remark(self, "*From here on the model has a summary in place of the conversation so far*");
}

static void on_settings(updates_t *self, const event_t *event)
{
    if (event->settings.settings.model)
        self->open->context_size = event->settings.settings.context;
}

static void on_notice(updates_t *self, const event_t *event)
{
    editor_notice(self->open->editor, self->open->id,
                  event->type == EVENT_NOTICE ? event->notice.text : event->damaged.text);
}

/* What has no row is either of no interest, or is told from the state at the head. */
static show_fn *const rows[EVENT_COUNT] = {
    [EVENT_SETTINGS] = on_settings,
    [EVENT_PROMPT] = on_prompt,
    [EVENT_TURN_STARTED] = on_started,
    [EVENT_TURN_INTERRUPTED] = on_interrupted,
    [EVENT_TURN_ENDED] = on_ended,
    [EVENT_COMPACTED] = on_compacted,
    [EVENT_REWIND_ENDED] = on_rewound,
    [EVENT_TEXT] = on_text,
    [EVENT_THOUGHT] = on_thought,
    [EVENT_MESSAGE_ENDED] = on_message_ended,
    [EVENT_TOOL_CALLED] = call_view_on_called,
    [EVENT_REQUEST_OPENED] = call_view_on_request,
    [EVENT_REQUEST_CLOSED] = call_view_on_answer,
    [EVENT_TOOL_STARTED] = call_view_on_started,
    [EVENT_TOOL_PRINTED] = call_view_on_printed,
    [EVENT_TOOL_FINISHED] = call_view_on_finished,
    [EVENT_NOTICE] = on_notice,
    [EVENT_DAMAGED] = on_notice,
};

/* A load leaves out the turns that had been rewound, and says so once for each run of them. */
static bool leave_out(updates_t *self, const event_t *event)
{
    const session_t *loaded = self->loaded;
    if (!loaded || !event->seq || event->seq > loaded->revision)
        return false;
    LIST_EACH (range, &loaded->rewound)
        if (event->type == EVENT_TURN_ENDED && event->turn == range->last)
            remark(self, range->first == range->last ? "*A turn here has been rewound*"
                                                     : "*Some turns here have been rewound*");
    return event->type == EVENT_REWIND_STARTED || event->type == EVENT_REWIND_ENDED ||
           ranges_contain(&loaded->rewound, event->turn);
}

/* A prompt is answered at the head, after the usage that the state there gives; or sooner, if more
 * is to be shown, which its editor would take for part of that turn. */
void updates_show(updates_t *self, const event_t *event)
{
    if (!rows[event->type] || leave_out(self, event))
        return;
    if (self->has_ends && !self->replaying) {
        self->has_ends = false;
        open_session_answer_prompts(self->open, NULL);
    }
    if (event->type != EVENT_PROMPT && event->type != EVENT_TURN_ENDED && map_count(self->queued))
        show_queued(self, event->turn);
    rows[event->type](self, event);
}
