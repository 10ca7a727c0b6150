#include "actors/registry/session/hooks.h"

#include "actors/registry/session/cascade.h"
#include "proto/base/text.h"
#include "proto/session/arguments.h"
#include "proto/session/hooks.h"
#include "proto/session/occasions.h"
#include "proto/session/tools.h"

enum {
    BLOCK_COUNT_MAX = 8,
    /* A Notification hook that hangs must not make the session's state grow without end. */
    NOTIFICATION_COUNT_MAX = 64,
    REASON_LINE_SIZE_MAX = 1000,
};

/* Opening occasions. */

static bool any_matches(const txn_t *self, const occasion_t *occasion)
{
    event_t event = txn_event(self, occasion->settings);
    if (event.type != EVENT_SETTINGS)
        return false;
    LIST_EACH (hook, &event.settings.settings.hooks)
        if (hook_has_effect(hook) && hook_matches(hook, occasion->point, occasion->subject))
            return true;
    return false;
}

static bool has_room(const session_t *session)
{
    size_t count = 0;
    LIST_EACH (open, &session->occasions)
        count += open->point == HOOK_NOTIFICATION;
    return count < NOTIFICATION_COUNT_MAX;
}

/* False if no hook matches, or if the rest of the transaction has overtaken the cause. */
static bool open_occasion(txn_t *self, const turn_t *turn, occasion_t occasion)
{
    occasion.turn = turn->turn;
    occasion.settings = turn->settings;
    /* A screened prompt waits for a verdict, whatever has become of its settings. */
    bool is_wanted = occasion.point == HOOK_PROMPT ||
                     (turn_has_hooks(turn, occasion.point) && any_matches(self, &occasion));
    return is_wanted && (occasion.point != HOOK_NOTIFICATION || has_room(&self->session)) &&
           !txn_try(self, (event_t){EVENT_HOOK_DUE, .turn = turn->turn, .hook_due = {occasion}});
}

static occasion_t of_call(int64_t cause, hook_point_t point, const call_t *call)
{
    return (occasion_t){cause,
                        point,
                        .subject = tool_hook_name(call->name),
                        .call = call->call,
                        .called = call->seq,
                        .amended = call->hooks.amended,
                        .tool = call->name};
}

static void on_turn_started(txn_t *self, const turn_t *turn, int64_t seq)
{
    const session_t *earlier = &self->earlier;
    if (!earlier->greeted && !earlier->parent && !turn->compact)
        open_occasion(self, turn,
                      (occasion_t){seq, HOOK_SESSION_START,
                                   .subject = earlier->informed ? "resume" : "startup"});
    if (turn->screened)
        open_occasion(self, turn, (occasion_t){turn->prompt, .point = HOOK_PROMPT});
}

/* Whoever has stopped a turn or a check knows that it has ended. */
static bool is_by_user(const event_t *end)
{
    return end->type == EVENT_CHECK_ENDED ? end->check_ended.end == ROUND_STOPPED
                                          : end->turn_ended.reason == REASON_USER;
}

static void examine(txn_t *self, moment_t moment)
{
    const session_t *session = &self->session;
    const turn_t *turn = &moment.turn;
    event_t event = txn_event(self, moment.seq);
    const call_t *call = NULL;
    switch (event.type) {
    case EVENT_TURN_STARTED:
        on_turn_started(self, turn, event.seq);
        break;
    case EVENT_COMPACTED:
        if (!session->parent)
            open_occasion(self, turn,
                          (occasion_t){event.seq, HOOK_SESSION_START, .subject = "compact"});
        break;
    case EVENT_PROMPT:
        if (event.prompt.steer && event.prompt.screened)
            open_occasion(self, turn, (occasion_t){event.seq, .point = HOOK_PROMPT});
        break;
    case EVENT_TOOL_CALLED:
        if ((call = session_call(session, event.tool_called.call)))
            open_occasion(self, turn, of_call(event.seq, HOOK_BEFORE_CALL, call));
        break;
    case EVENT_TOOL_FINISHED:
        if (event.tool_finished.status == RESULT_OK)
            open_occasion(self, turn, of_call(event.seq, HOOK_AFTER_CALL, &moment.call));
        break;
    case EVENT_REQUEST_OPENED:
        open_occasion(self, turn,
                      (occasion_t){event.seq, HOOK_NOTIFICATION, .subject = "permission_prompt"});
        break;
    case EVENT_TURN_ENDED:
    case EVENT_CHECK_ENDED:
        if (!session->parent && !session->turns.count && !session->checking.turn &&
            !is_by_user(&event))
            open_occasion(self, turn,
                          (occasion_t){event.seq, HOOK_NOTIFICATION, .subject = "idle_prompt"});
        break;
    default:
        break;
    }
}

static hook_point_t stop_point(const session_t *session)
{
    return session->parent ? HOOK_SUBAGENT_STOP : HOOK_STOP;
}

static bool open_stop(txn_t *self)
{
    const session_t *session = &self->session;
    const turn_t *turn = session_current(session);
    occasion_t occasion = {session->revision, stop_point(session), .again = session->run.blocks};
    if (session->parent)
        occasion.subject = session->kind.name ? session->kind.name : "general-purpose";
    return !turn->compact && open_occasion(self, turn, occasion);
}

bool hooks_advance(txn_t *self)
{
    const session_t *session = &self->session;
    size_t count = self->events.count;
    while (self->examined_count < self->moments.count)
        examine(self, self->moments.items[self->examined_count++]);
    if (session->run.held && !session_is_ending(session) && !session_current(session)->stopped &&
        !session_awaits_hooks(session) && (session->run.may_end || !open_stop(self)))
        txn_end_turn(self, TURN_COMPLETED, reason_none, NULL);
    return self->events.count > count;
}

bool hooks_hold_turn(txn_t *self)
{
    const session_t *session = &self->session;
    const turn_t *turn = session_current(session);
    return (session_awaits_hooks(session) || turn_has_hooks(turn, stop_point(session))) &&
           !txn_try(self, (event_t){EVENT_TURN_HELD, .turn = turn->turn});
}

/* Verdicts. */

static void notify(txn_t *self, int64_t turn, const char *text)
{
    txn_add(self, (event_t){EVENT_NOTICE, .turn = turn, .notice = {text}});
}

/* "a Stop hook DID: its reason" */
static const char *describe(arena_t *arena, const hook_ended_event_t *ended, const char *did)
{
    const char *reason = text_line(arena, ended->reason ? ended->reason : "", REASON_LINE_SIZE_MAX);
    return arena_printf(arena, "a %s hook %s%s%s", enum_name(&kind_hook_point, ended->point), did,
                        *reason ? ": " : "", reason);
}

/* A hook's input is held to the same schema as a model's. One that does not fit denies the call,
 * since the hook did not want it to run as it was. */
static void check_input(txn_t *self, const occasion_t *occasion, hook_ended_event_t *ended)
{
    arena_t *scratch = self->registry->scratch;
    invocation_t call = {occasion->tool, json_parse_object(scratch, ended->input)};
    const char *fault = call.input ? arguments_normalize(scratch, &call) : "It is no JSON object.";
    if (!fault && !text_equal(call.name, occasion->tool))
        fault = "It is for another tool.";
    ended->input = fault ? NULL : json_text(scratch, call.input);
    if (fault) {
        ended->decision = HOOK_BLOCK;
        ended->reason =
            arena_printf(scratch, "the hook gave it a new input that is invalid. %s", fault);
        return;
    }
    event_t called = txn_event(self, occasion->called);
    if (called.type == EVENT_TOOL_CALLED &&
        json_object_equal(call.input, json_parse_object(scratch, called.tool_called.input)))
        ended->input = NULL;
}

/* Changes the hooks' verdict to the one that is acted on, so that the log says what happened. */
static void settle(txn_t *self, const occasion_t *occasion, hook_ended_event_t *ended)
{
    ended->call = occasion->call;
    if (ended->decision && !enum_is_known(&kind_hook_decision, ended->decision))
        ended->decision = HOOK_HALT;
    if (ended->point != HOOK_BEFORE_CALL || ended->decision >= HOOK_BLOCK)
        ended->input = NULL;
    if (!ended->file.path || !ended->file.before || !ended->file.after ||
        text_equal(ended->file.before, ended->file.after))
        ended->file = (retouch_t){0};
    if (ended->input)
        check_input(self, occasion, ended);
    if (ended->point != stop_point(&self->session) || ended->decision != HOOK_BLOCK ||
        self->session.run.blocks < BLOCK_COUNT_MAX)
        return;
    ended->decision = hook_decision_none;
    notify(self, occasion->turn,
           arena_printf(self->registry->scratch,
                        "Hooks have kept this turn going %d times in a row, so it ends although %s",
                        BLOCK_COUNT_MAX,
                        describe(self->registry->scratch, ended, "would have it go on")));
}

static void deny_call(txn_t *self, const hook_ended_event_t *ended)
{
    txn_finish_call(self, ended->call, RESULT_DENIED,
                    arena_printf(self->registry->scratch,
                                 "Nothing was done: a PreToolUse hook of the user's denied this "
                                 "call%s%s",
                                 ended->reason ? ": " : ".", ended->reason ? ended->reason : ""));
}

const char *hooks_conclude(txn_t *self, event_t event)
{
    arena_t *scratch = self->registry->scratch;
    const session_t *session = &self->session;
    hook_ended_event_t *ended = &event.hook_ended;
    const occasion_t *open = session_occasion(session, ended->cause, ended->point);
    if (!open)
        return "that occasion is not open";
    occasion_t occasion = *open;
    settle(self, &occasion, ended);
    txn_add(self, (event_t){EVENT_HOOK_ENDED, .turn = occasion.turn, .hook_ended = *ended});
    if (ended->decision < HOOK_BLOCK || ended->point == HOOK_NOTIFICATION)
        return NULL;

    if (ended->point == HOOK_BEFORE_CALL)
        deny_call(self, ended);
    if (ended->decision == HOOK_HALT && ended->point == stop_point(session) && session->run.held)
        return NULL; /* it completes in any case */
    if (ended->decision == HOOK_HALT)
        txn_end_turn(self, TURN_FAILED, REASON_HOOK, describe(scratch, ended, "ended it"));
    else if (ended->point == HOOK_PROMPT && ended->cause == session_current(session)->prompt)
        txn_end_turn(self, TURN_FAILED, REASON_HOOK,
                     describe(scratch, ended, "blocked the prompt"));
    else if (ended->point == HOOK_PROMPT)
        notify(self, occasion.turn,
               arena_printf(scratch, "The model does not get that prompt, since %s",
                            describe(scratch, ended, "blocked it")));
    return NULL;
}
