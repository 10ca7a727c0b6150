#include "proto/session/merging/merging.h"

#include "proto/base/text.h"
#include "proto/session/fold.h"
#include "proto/session/jobs/job.h"

enum { SHOWN_SIZE_MAX = 16 * KIB };

bool merge_pass_is_due(const session_t *session)
{
    const operation_t *merge = &session->operation;
    return merge->merge && !session->script.folder && (merge->failure || !merge->trial.next);
}

const operation_t *merge_under_way(const session_t *session)
{
    if (session->resolving.key)
        return &session->resolving;
    return session->operation.merge ? &session->operation : NULL;
}

bool stop_covers_merge(const stop_event_t *stop, const session_t *session)
{
    const operation_t *merge = merge_under_way(session);
    return merge && (merge->terms.check || merge->terms.resolve) && !merge->failure &&
           !stop->task && stop->first <= merge->last && stop->last >= merge->last;
}

const char *merge_validate(const session_t *session, const event_t *event)
{
    const operation_t *merge = &session->operation;
    const operation_t *waiting = &session->resolving;
    bool goes_on = merge_pass_is_due(session) && !merge->failure;
    bool is_valid;
    switch (event->type) {
    case EVENT_MERGE_STAGED:
        is_valid = goes_on && merge->terms.check &&
                   text_equal(merge->key, event->merge_staged.key) &&
                   !text_equal(merge->trial.tree, event->merge_staged.tree);
        break;
    case EVENT_MERGE_CONFLICTED:
        is_valid = goes_on && merge->terms.resolve && !session->deleted &&
                   text_equal(merge->key, event->merge_conflicted.key);
        break;
    case EVENT_MERGE_RESUMED:
        is_valid = waiting->key && text_equal(waiting->key, event->merge_resumed.key) &&
                   !merge->key && !session->run.started;
        break;
    default:
        is_valid = (merge->merge && text_equal(merge->key, event->merge_ended.key)) ||
                   (waiting->key && text_equal(waiting->key, event->merge_ended.key));
    }
    return is_valid ? NULL : "that merge is not under way, or not at that step";
}

/* Effects. These come first, so a script or a turn that ends is still in the state. */

static void fail(operation_t *merge, const event_t *event, const char *failure)
{
    if (merge->failure)
        return;
    merge->failure = failure;
    merge->seq = event->seq;
}

static void cancel(session_t *self, const event_t *event, const char *why)
{
    operation_t *merge = self->resolving.key ? &self->resolving : &self->operation;
    merge->stopped = true;
    fail(merge, event, why);
    LIST_EACH (turn, &self->turns)
        turn->stopped |= turn->turn == self->resolving.turn;
}

static void on_started(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    const merge_started_event_t *started = &event->merge_started;
    self->operation = (operation_t){
        .key = started->key,
        .seq = event->seq,
        .time = event->time,
        .last = self->turn_count,
        .merge = true,
        .no_verify = started->no_verify,
        .terms = started->terms,
        .account = started->account,
        .settings = self->settings,
    };
}

static void on_stop(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    if (stop_covers_merge(&event->stop, self))
        cancel(self, event, "it was stopped");
}

static void on_deleted(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    if (stop_covers_merge(&(stop_event_t){.last = self->turn_count}, self))
        cancel(self, event, "the session was deleted");
}

static void on_staged(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    trial_t *trial = &self->operation.trial;
    *trial = (trial_t){event->merge_staged.folder, event->merge_staged.tree,
                       self->worktree.script ? SCRIPT_SETUP : SCRIPT_CHECK, trial->number + 1};
}

/* A line, and below it the output. */
static const char *describe_failure(arena_t *arena, const script_t *script,
                                    const script_ended_event_t *ended)
{
    const char *line = arena_printf(arena, "on the merged files, the %s `%s` %s",
                                    script->kind == SCRIPT_SETUP ? "set-up" : "check",
                                    text_line(arena, script->command, COMMAND_START_SIZE),
                                    script_failure(arena, ended));
    return text_is_blank(ended->output)
               ? line
               : ARENA_CONCAT(
                     arena, line, "\n",
                     text_excerpt(arena, ended->output, SHOWN_SIZE_MAX, "`troupe log` has more"));
}

static void on_script_ended(session_t *self, const event_t *event, arena_t *arena)
{
    const script_t *script = &self->script;
    const script_ended_event_t *ended = &event->script_ended;
    operation_t *merge = &self->operation;
    if (!script->folder || !merge->merge)
        return;
    if (!script_has_succeeded(script, ended))
        fail(merge, event, describe_failure(arena, script, ended));
    else
        merge->trial.next = script->kind == SCRIPT_SETUP ? SCRIPT_CHECK : script_kind_none;
    merge->seq = event->seq;
}

static void on_conflicted(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    operation_t *merge = &self->resolving;
    *merge = self->operation;
    merge->seq = event->seq;
    merge->conflicts++;
    merge->turn = self->turn_count + 1; /* the registry adds its prompt next */
    merge->trial = (trial_t){.number = merge->trial.number};
    self->operation = (operation_t){0};
    self->wake_ups_off = false;
}

static void on_turn_ended(session_t *self, const event_t *event, arena_t *arena)
{
    const turn_ended_event_t *ended = &event->turn_ended;
    operation_t *merge = &self->resolving;
    if (!merge->key || merge->turn != event->turn)
        return;
    merge->turn = 0;
    merge->stopped |= ended->status == TURN_STOPPED && ended->reason != REASON_BUDGET;
    if (ended->status != TURN_COMPLETED)
        fail(merge, event,
             arena_printf(arena, "the turn that was to settle the conflict %s%s%s",
                          ended->status == TURN_FAILED ? "failed" : "was stopped",
                          ended->message ? ": " : "", ended->message ? ended->message : ""));
}

static void on_resumed(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    self->operation = self->resolving;
    self->operation.seq = event->seq;
    self->resolving = (operation_t){0};
}

static void on_ended(session_t *self, const event_t *event, arena_t *arena)
{
    const operation_t *merge = merge_under_way(self);
    const char *failure = event->merge_ended.failure;
    turn_status_t failed = event->merge_ended.stopped ? TURN_STOPPED : TURN_FAILED;
    self->last_merge = (outcome_t){
        merge && merge->conflicts ? self->turn_count : 0, failure ? failed : TURN_COMPLETED,
        .message = failure ? arena_copy(arena, failure, strcspn(failure, "\n")) : NULL};
    self->script.stopping |= self->script.folder != NULL;
    self->operation = self->resolving = (operation_t){0};
}

effect_fn *const fold_merge_effects[EVENT_COUNT] = {
    [EVENT_MERGE_STARTED] = on_started,     [EVENT_STOP] = on_stop,
    [EVENT_SESSION_DELETED] = on_deleted,   [EVENT_MERGE_STAGED] = on_staged,
    [EVENT_SCRIPT_ENDED] = on_script_ended, [EVENT_MERGE_CONFLICTED] = on_conflicted,
    [EVENT_TURN_ENDED] = on_turn_ended,     [EVENT_MERGE_RESUMED] = on_resumed,
    [EVENT_MERGE_ENDED] = on_ended,
};
