/* What events do to a session's occasions and notifications, which are the work of `hooks`. These
 * effects come last. A copy has no occasions, so the `hook.ended` that it keeps change nothing. */
#include "proto/base/text.h"
#include "proto/session/fold.h"
#include "proto/session/occasions.h"
#include "proto/session/session.h"
#include "proto/session/tools.h"

static void on_settings(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    self->notifies = event->settings.settings.notifies && !self->parent;
    self->hook_points = 0;
    /* A hosted agent runs its own hooks, and only its requests and its turns' ends are known. */
    LIST_EACH (hook, &event->settings.settings.hooks)
        if (hook_has_effect(hook) && (!self->agent || hook->point == HOOK_NOTIFICATION))
            self->hook_points |= INT64_C(1) << hook->point;
}

static void on_turn_started(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    const turn_t *turn = session_current(self);
    self->greeted |= turn_has_hooks(turn, HOOK_SESSION_START) && !turn->compact;
}

static void on_held(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    fold_advance(self);
    self->run.held = true;
    self->run.may_end = false;
}

static void on_due(session_t *self, const event_t *event, arena_t *arena)
{
    *LIST_PUSH(arena, &self->occasions) = event->hook_due.occasion;
}

static void on_started(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    const hook_started_event_t *started = &event->hook_started;
    occasion_t *occasion = session_occasion(self, started->cause, started->point);
    occasion->ledger = started->ledger;
    occasion->file = started->file;
}

static void on_ended(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    const hook_ended_event_t *ended = &event->hook_ended;
    occasion_t *occasion = session_occasion(self, ended->cause, ended->point);
    if (!occasion)
        return;
    if (ended->point == HOOK_BEFORE_CALL) {
        session_call(self, occasion->call)->hooks =
            (hook_verdict_t){ended->decision, ended->reason, ended->input ? event->seq : 0};
    } else if (ended->point == HOOK_PROMPT) {
        if (ended->decision < HOOK_BLOCK && ended->cause != session_current(self)->prompt)
            fold_steer(self);
    } else if (ended->point == HOOK_STOP || ended->point == HOOK_SUBAGENT_STOP) {
        bool blocks = ended->decision == HOOK_BLOCK;
        self->run.may_end = !blocks;
        self->run.held &= !blocks;
        self->run.blocks += blocks;
    } else if (ended->file.after) {
        self->retouched = ended->file;
    }
    LIST_DROP(&self->occasions, occasion);
}

static void on_call_started(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    if (tool_named(session_call(self, event->tool_started.call)->name)->act == ACT_EDIT)
        self->retouched = (retouch_t){0};
}

static bool is_void(const session_t *self, const occasion_t *occasion)
{
    if (occasion->point == HOOK_NOTIFICATION)
        return self->deleted;
    return session_is_ending(self) || !session_turn(self, occasion->turn) ||
           (occasion->point == HOOK_BEFORE_CALL && !session_call(self, occasion->call));
}

/* Drops the occasions that have nothing left to decide, which ends their hooks. */
static void drop_void(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    for (size_t i = self->occasions.count; i-- > 0;) {
        occasion_t *occasion = &self->occasions.items[i];
        if (!is_void(self, occasion))
            continue;
        self->greeted &= occasion->point != HOOK_SESSION_START ||
                         text_equal(occasion->subject, "compact"); /* the next turn tries again */
        LIST_DROP(&self->occasions, occasion);
    }
}

static void on_notification_due(session_t *self, const event_t *event, arena_t *arena)
{
    const notification_due_event_t *due = &event->notification_due;
    *LIST_PUSH(arena, &self->notifications) = (notification_t){
        event->seq, event->time, due->request, due->title, due->text, due->wait_ms};
}

static void on_notification_ended(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    LIST_DROP(&self->notifications, session_notification(self, event->notification_ended.id));
}

static void on_request_closed(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    for (size_t i = self->notifications.count; i-- > 0;)
        if (text_equal(self->notifications.items[i].request, event->request_closed.request))
            LIST_DROP(&self->notifications, &self->notifications.items[i]);
}

static void on_prompt(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    for (size_t i = self->notifications.count; i-- > 0;) {
        notification_t *unsent = &self->notifications.items[i];
        if (event_is_wake_up(event) && unsent->wait_ms && !unsent->request)
            LIST_DROP(&self->notifications, unsent);
    }
}

static void on_deleted(session_t *self, const event_t *event, arena_t *arena)
{
    self->notifies = false;
    self->notifications = (notification_list_t){0};
    drop_void(self, event, arena);
}

effect_fn *const fold_hook_effects[EVENT_COUNT] = {
    [EVENT_SETTINGS] = on_settings,
    [EVENT_TURN_STARTED] = on_turn_started,
    [EVENT_TURN_HELD] = on_held,
    [EVENT_HOOK_DUE] = on_due,
    [EVENT_HOOK_STARTED] = on_started,
    [EVENT_HOOK_ENDED] = on_ended,
    [EVENT_TOOL_STARTED] = on_call_started,
    [EVENT_TOOL_FINISHED] = drop_void,
    [EVENT_TURN_ENDING] = drop_void,
    [EVENT_TURN_CLOSING] = drop_void,
    [EVENT_TURN_ENDED] = drop_void,
    [EVENT_NOTIFICATION_DUE] = on_notification_due,
    [EVENT_NOTIFICATION_ENDED] = on_notification_ended,
    [EVENT_PROMPT] = on_prompt,
    [EVENT_REQUEST_CLOSED] = on_request_closed,
    [EVENT_SESSION_DELETED] = on_deleted,
};
