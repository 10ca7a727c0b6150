#include "tools/acp/updates.h"

#include "proto/base/text.h"
#include "proto/session/session.h"
#include "tools/acp/blocks.h"
#include "tools/acp/call_view.h"
#include "tools/acp/extras/compaction.h"

#include <inttypes.h>

void updates_destroy(updates_t **self_p)
{
    updates_t *self = *self_p;
    if (!self)
        return;
    follower_stop(&self->follower);
    timeline_free(&self->timeline);
    map_destroy(&self->asked, NULL);
    free(self);
    *self_p = NULL;
}

/* `detail` may be NULL. */
static void remark(updates_t *self, const char *text, const char *detail)
{
    editor_t *editor = self->open->editor;
    self->lacks_reply = false;
    editor_remark(editor, self->open->id,
                  detail ? arena_printf(editor->scratch, "*%s:* %s", text, detail)
                         : arena_printf(editor->scratch, "*%s*", text));
}

static void show_text(updates_t *self, const char *kind, const char *message, const char *text)
{
    editor_update(self->open->editor, self->open->id, kind,
                  ",'messageId':%s,'content':{'type':'text','text':%s}", message, text);
}

/* Whether this editor sent the turn's prompt. If so it has shown the prompt itself, and learns from
 * the response how the turn ends. */
static bool is_own(updates_t *self, int64_t turn)
{
    return !self->replaying && open_session_prompt(self->open, turn);
}

static void show_prompt(updates_t *self, const event_t *event)
{
    static const char kind[] = "user_message_chunk";
    const prompt_event_t *prompt = &event->prompt;
    open_session_t *open = self->open;
    arena_t *scratch = open->editor->scratch;
    const session_t *replayed = self->timeline.replayed;
    /* After a load the editor shows only what was replayed, so it needs even its own earlier
     * prompts. */
    if (!prompt->steer && is_own(self, event->turn) &&
        (!replayed || event->seq > replayed->revision))
        return;
    const char *message = arena_printf(scratch, "p%" PRId64, event->seq);
    if (!text_equal(prompt->origin, ORIGIN_USER))
        show_text(self, kind, message, arena_printf(scratch, "[from %s]\n", prompt->origin));
    if (prompt->shell)
        show_text(self, kind, message, "!");
    if (*prompt->text)
        show_text(self, kind, message, prompt->typed ? prompt->typed : prompt->text);
    LIST_EACH (attachment, &prompt->attachments) {
        buf_t *out = editor_open_update(open->editor, open->id, kind);
        json_format(out, ",'messageId':%s,'content':", message);
        blocks_put_attachment(out, attachment, open->state->cwd, scratch);
        editor_close_update(open->editor);
    }
}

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

static void on_started(updates_t *self, int64_t turn)
{
    const prompt_t *prompt = open_session_prompt(self->open, turn);
    self->started = turn;
    self->finish = finish_none;
    /* CodeCompanion would join this turn's reply to that of the turn before. */
    if (prompt && prompt->has_waited && self->open->editor->is_codecompanion)
        remark(self, "The queued prompt starts", NULL);
    updates_tell_status(self, turn, TURN_RUNNING, reason_none);
}

static void on_ended(updates_t *self, const item_t *item)
{
    const event_t *event = item->event;
    const turn_ended_event_t *ended = &event->turn_ended;
    bool has_failed = ended->status == TURN_FAILED;
    bool never_ran = event->turn != self->started && ended->reason != REASON_BUDGET;
    /* The answer to a prompt has the cause of a failure, unless that answer is a stop reason. */
    bool is_error = has_failed && ended->reason != REASON_REFUSAL && self->finish != FINISH_LENGTH;
    if (item->text && !(is_own(self, event->turn) && (is_error || never_ran)))
        remark(self, item->text, has_failed ? item->detail : NULL);
    updates_tell_status(self, event->turn, ended->status, ended->reason);
    prompt_t *prompt = open_session_prompt(self->open, event->turn);
    if (prompt && !prompt->end) {
        outcome_t end = {event->turn, ended->status, ended->reason, ended->message};
        prompt->end = record_clone(&kind_outcome, &end);
        prompt->finish = self->finish;
        self->has_ends = true;
    }
}

static void draw(updates_t *self, const item_t *item)
{
    editor_t *editor = self->open->editor;
    const event_t *event = item->event;
    switch (item->kind) {
    case ITEM_PROMPT:
        show_prompt(self, event);
        self->lacks_reply = true;
        break;
    case ITEM_TURN_STARTED:
        on_started(self, event->turn);
        break;
    case ITEM_TURN_ENDED:
        on_ended(self, item);
        break;
    case ITEM_TEXT: /* each attempt at a reply is a message with an id of its own */
        self->lacks_reply = false;
        show_text(self, "agent_message_chunk", event->text.message, event->text.text);
        break;
    case ITEM_THOUGHT:
        show_text(self, "agent_thought_chunk",
                  arena_printf(editor->scratch, "%s-thought", event->text.message),
                  event->text.text);
        break;
    case ITEM_PLAN:
        call_view_show_plan(self, item->plan);
        break;
    case ITEM_SETTINGS:
        if (event->settings.settings.model)
            self->open->context_size = event->settings.settings.context;
        break;
    case ITEM_REWOUND: /* an editor cannot be told to drop what it has shown */
        if (self->replaying || !self->open->commands.is_undoing)
            remark(self, item->text, NULL);
        self->open->commands.is_undoing = false;
        break;
    case ITEM_CHECKED:
    case ITEM_COMPACTED:
    case ITEM_TURN_INTERRUPTED:
    case ITEM_LEFT_OUT:
        remark(self, item->text, NULL);
        break;
    case ITEM_NOTICE:
        editor_notice(editor, self->open->id, item->text);
        break;
    default:
        if (item->kind == ITEM_REQUEST_CLOSED)
            map_remove(self->asked, item->request->request);
        if (item->call || item->request)
            call_view_show(self, item);
    }
}

/* A prompt is normally answered at the log's head, after the usage has been sent. If another item
 * comes first, the prompt is answered before it, or the editor would take the item for part of that
 * turn. */
static void on_item(void *context, const item_t *item)
{
    updates_t *self = context;
    if (self->has_ends && !self->replaying) {
        self->has_ends = false;
        open_session_answer_prompts(self->open, NULL);
    }
    if (item->kind != ITEM_REPLY_OVER)
        self->in_reply = item->kind == ITEM_TEXT || item->kind == ITEM_THOUGHT;
    if (!compaction_show(self, item))
        draw(self, item);
}

void updates_add(updates_t *self, const event_t *event)
{
    if (event->type == EVENT_MESSAGE_ENDED)
        self->finish = event->message_ended.finish;
    else if (event->type == EVENT_NOTE || event->type == EVENT_TOOL_CALLED)
        self->finish = finish_none;
    else if (event->type == EVENT_TOOLS_LISTED)
        commands_learn(self->open, event);
    timeline_add(&self->timeline, event);
}

/* CodeCompanion shows nothing after a load until its next prompt. And if the history ends with a
 * prompt, it takes all the earlier prompts for part of the next one, and sends them again. So its
 * replay ends with a remark. */
void updates_end_replay(updates_t *self, const session_t *state)
{
    self->replaying = false;
    if (!self->open->editor->is_codecompanion)
        return;
    if (session_is_waiting(state))
        remark(self, "This session waits for an answer. Send a prompt to see the request.", NULL);
    else if (session_is_busy(state))
        remark(self, "This session is still at work. Send a prompt to follow it.", NULL);
    else if (self->lacks_reply)
        remark(self, "That turn ended with no reply", NULL);
}

updates_t *updates_new(open_session_t *open, bool replays)
{
    updates_t *self = mem_alloc(sizeof *self);
    *self = (updates_t){.open = open, .replaying = replays, .asked = map_new()};
    timeline_init(&self->timeline, replays ? open->state : NULL, on_item, self);
    self->timeline.steers_at_once = true;
    if (!replays && open->state->run.started)
        self->started = self->timeline.turn = session_current(open->state)->turn;
    return self;
}
