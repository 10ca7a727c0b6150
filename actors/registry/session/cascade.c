#include "actors/registry/session/cascade.h"

#include "actors/registry/db/catalog.h"
#include "actors/registry/db/points.h"
#include "actors/registry/db/vault_refs.h"
#include "actors/registry/db/writers.h"
#include "proto/base/text.h"
#include "proto/session/jobs/job.h"
#include "proto/session/merging/merging.h"
#include "proto/session/occasions.h"
#include "proto/session/rule.h"
#include "proto/session/tools.h"

enum { NAMES_SIZE_MAX = 2000 };

static int64_t current_turn(const txn_t *self)
{
    return session_current(&self->session)->turn;
}

void txn_finish_call(txn_t *self, const char *call, result_t status, const char *output)
{
    txn_add(self, (event_t){EVENT_TOOL_FINISHED, .turn = current_turn(self),
                            .tool_finished = {.call = call, .status = status, .output = output}});
}

static void add_end(txn_t *self, outcome_t end)
{
    run_t run = end.turn == current_turn(self) ? self->session.run : (run_t){0};
    txn_add(self,
            (event_t){EVENT_TURN_ENDED, .turn = end.turn,
                      .turn_ended = {end.status, end.reason, end.message, run.usage, run.cost}});
}

/* Adds a notice of the large files that the user has not been told of yet, and leaves only those
 * in `large`. */
static void tell_of_large(txn_t *txn, str_list_t *large)
{
    registry_t *self = txn->registry;
    const turn_t *turn = session_current(&txn->session);
    str_list_t all = *large;
    *large = (str_list_t){0};
    LIST_EACH (path, &all)
        if (turn && !points_has_told(self, txn->session.id, *path))
            *LIST_PUSH(self->scratch, large) = *path;
    if (!large->count)
        return;
    const char *text = arena_printf(
        self->scratch,
        "Restore points leave out untracked files over %d MiB, and any over %d MiB, so a rewind "
        "cannot bring back: %s",
        POINT_UNTRACKED_SIZE_MAX / MIB, POINT_FILE_SIZE_MAX / MIB,
        text_line(self->scratch, str_list_join(large, ", ", self->scratch), NAMES_SIZE_MAX));
    txn_add(txn, (event_t){EVENT_NOTICE, .turn = turn->turn, .notice = {text}});
}

const char *txn_add_point(txn_t *self, event_t event)
{
    const char *invalid = session_validate(&self->session, &event);
    if (invalid)
        return invalid;
    if (event.type == EVENT_TURN_SAVED) {
        event.turn_saved.paired = true;
        tell_of_large(self, &event.turn_saved.large);
    } else {
        event.turn_recorded.shared = writers_during(self->registry, &self->session);
        tell_of_large(self, &event.turn_recorded.large);
    }
    return txn_try(self, event);
}

/* Logs where a turn's changes end, if that takes no new restore point: it has written nothing, or
 * nobody could use the point. */
static bool record_without_point(txn_t *self)
{
    const session_t *session = &self->session;
    const recording_t *recording = &session->recording;
    bool wrote = session->wrote > recording->since || session_is_writing(session);
    if (!recording->opened || (wrote && recording->tree && !session->deleted))
        return false;
    txn_add_point(self, (event_t){EVENT_TURN_RECORDED, .turn = recording->turn,
                                  .turn_recorded.tree = wrote ? NULL : recording->tree});
    return true;
}

/* Ends the current turn, whose calls all have results; or has it wait for its tasks' requests and
 * its restore points. */
static void end_or_close(txn_t *self, outcome_t end)
{
    const recording_t *recording = &self->session.recording;
    txn_withdraw_midway(self, false);
    if (!session_is_asking(&self->session) && !session_is_ahead_of_point(&self->session) &&
        (!recording->opened || recording->turn != end.turn || record_without_point(self)))
        add_end(self, end);
    else if (!self->session.run.closing)
        txn_add(self, (event_t){EVENT_TURN_CLOSING, .turn = end.turn,
                                .turn_closing = {end.status, end.reason, end.message}});
}

static void cancel_unstarted_calls(txn_t *self)
{
    const call_list_t *calls = &self->session.calls;
    for (size_t i = 0; i < calls->count;) {
        call_t call = calls->items[i];
        if (call.phase == CALL_ASKING)
            txn_withdraw(self, call.request);
        /* A hosted agent does not say when each call starts. */
        if (call.phase == CALL_STARTED ||
            (session_is_hosted(&self->session) && call.phase != CALL_ASKING))
            i++;
        else
            txn_finish_call(self, call.call, RESULT_CANCELLED, OUTCOME_CANCELLED);
    }
}

void txn_end_turn(txn_t *self, turn_status_t status, reason_t reason, const char *message)
{
    int64_t turn = current_turn(self);
    txn_withdraw_midway(self, status != TURN_COMPLETED || self->session.calls.count);
    cancel_unstarted_calls(self);
    if (self->session.calls.count || session_hosted_turn_is_running(&self->session))
        txn_add(self, (event_t){EVENT_TURN_ENDING, .turn = turn,
                                .turn_ending = {status, reason ? reason : REASON_ERROR, message}});
    else
        end_or_close(self, (outcome_t){turn, status, reason, message});
}

void txn_close_turn(txn_t *self, outcome_t end)
{
    const session_t *session = &self->session;
    txn_withdraw_midway(self, true);
    cancel_unstarted_calls(self);
    while (session->calls.count)
        txn_finish_call(self, session->calls.items->call, RESULT_UNKNOWN, OUTCOME_UNKNOWN);
    end_or_close(self, session_is_ending(session) ? session->run.ending : end);
}

void txn_expire_turn(txn_t *self)
{
    const session_t *session = &self->session;
    txn_close_turn(self, session->run.ending);
    if (session_has_deadline(session))
        add_end(self, session->run.ending);
}

/* A stop that would change nothing is a repeat, and is not logged. */
static bool has_effect(const session_t *session, const stop_event_t *stop)
{
    if (stop_covers_merge(stop, session))
        return true;
    LIST_EACH (turn, &session->turns)
        if (!turn->stopped && stop_covers_turn(stop, turn))
            return true;
    if ((!session->checking.stopped && stop_covers_check(stop, session)) ||
        (!session->script.stopping && stop_covers_script(stop, session)))
        return true;
    LIST_EACH (agent, &session->subagents)
        if (!agent->stopping && agent->turn >= stop->first && agent->turn <= stop->last)
            return true;
    LIST_EACH (running, &session->background) {
        if (stop->tasks && !running->stopping && running->turn <= stop->last)
            return true;
        if (running->task && !session->wake_ups_off && stop->last >= session->turn_count)
            return true;
    }
    return false;
}

bool txn_stop(txn_t *self, stop_event_t stop)
{
    return has_effect(&self->session, &stop) && !txn_try(self, (event_t){EVENT_STOP, .stop = stop});
}

static bool end_stopped_turn(txn_t *self)
{
    LIST_EACH (turn, &self->session.turns) {
        if (!turn->stopped)
            continue;
        /* A wake-up that was queued behind a loop or a refusal ends as that turn did. */
        outcome_t end = self->session.last;
        if (!turn->woken || (end.reason != REASON_LOOP && end.reason != REASON_REFUSAL) ||
            self->session.run.started)
            end = (outcome_t){.status = TURN_STOPPED, .reason = REASON_USER};
        end.turn = turn->turn;
        if (turn == session_current(&self->session))
            txn_end_turn(self, end.status, end.reason, end.message);
        else
            add_end(self, end);
        return true;
    }
    return false;
}

bool txn_advance(txn_t *self)
{
    const session_t *session = &self->session;
    bool was_ending = session_is_ending(session);
    txn_withdraw_midway(self, false);
    if (was_ending && !session->calls.count && !session_hosted_turn_is_running(session))
        end_or_close(self, session->run.ending);
    return (was_ending ? !session_is_ending(session) : end_stopped_turn(self)) ||
           (session_awaits_recording(session) && record_without_point(self));
}

void txn_sync_granted(txn_t *self)
{
    arena_t *scratch = self->registry->scratch;
    str_list_t rules = catalog_granted(self->registry, self->session.root);
    str_list_t kept = {0};
    int64_t turn = self->session.turns.count ? current_turn(self) : 0;
    LIST_EACH (rule, &rules) {
        if (rule_is_for_any_script(scratch, *rule))
            txn_try(self, (event_t){EVENT_NOTICE, .turn = turn,
                                    .notice = {rule_dropped_notice(scratch, *rule)}});
        else
            *LIST_PUSH(scratch, &kept) = *rule;
    }
    bool is_lost = !rules.count && catalog_granted_is_damaged(self->registry, self->session.root);
    if (is_lost)
        txn_try(self, (event_t){EVENT_NOTICE, .turn = turn,
                                .notice = {"This folder's `always` rules were damaged on disk, so "
                                           "what they allowed will be asked again."}});
    if (is_lost || kept.count < rules.count)
        catalog_put_granted(self->registry, self->session.root, &kept);
    if (!str_list_equal(&kept, &self->session.granted))
        txn_add(self, (event_t){EVENT_RULES_GRANTED, .rules_granted = {kept}});
}

void txn_use_settings(txn_t *self, const settings_t *settings)
{
    settings_t latest;
    if (!catalog_settings(self->registry, self->session.settings, &latest) ||
        !record_equal(&kind_settings, &latest, settings))
        txn_add(self, (event_t){EVENT_SETTINGS, .settings = {*settings}});
}

/* Whether UserPromptSubmit hooks see a prompt. They see none of the host's own. */
static bool is_screened(const prompt_event_t *prompt, int64_t hook_points)
{
    return turn_has_hooks(&(turn_t){.hook_points = hook_points}, HOOK_PROMPT) && !prompt->shell &&
           !prompt->compact && !text_equal(prompt->origin, ORIGIN_TASK) &&
           !text_equal(prompt->origin, ORIGIN_AGENT) && prompt->check.round <= 1;
}

int64_t txn_queue(txn_t *self, prompt_event_t prompt, const settings_t *settings,
                  const char *secrets)
{
    const session_t *session = &self->session;
    const turn_t *current = session_current(session);
    prompt.screened = current && is_screened(&prompt, current->hook_points);
    event_t steer = {EVENT_PROMPT, .turn = current ? current->turn : 0, .prompt = prompt};
    if (prompt.steer && !txn_try(self, steer))
        return steer.turn;
    prompt.steer = false;

    txn_use_settings(self, settings);

    /* The folder of a turn that has to wait may be gone by the time that it starts. */
    prompt.prepare =
        !prompt.shell && (prompt.prepare || !session->instructed || session->turns.count);
    prompt.servers = !prompt.shell && !session->agent && (settings->servers || session->servers);
    prompt.screened = is_screened(&prompt, session->hook_points);
    bool lacks_worktree = session->worktree.branch && !session->worktree.base;
    prompt.versioned = (!prompt.compact || lacks_worktree) &&
                       (prompt.versioned || session->versioned || session->worktree.folder);
    int64_t turn = session->turn_count + 1;
    if (prompt.check.round == 1)
        prompt.check.job = turn;
    txn_add(self, (event_t){EVENT_PROMPT, .turn = turn, .prompt = prompt});
    vault_refs_add(self->registry, session->id, session_turn(session, turn), secrets);
    return turn;
}

void txn_queue_like(txn_t *self, prompt_event_t prompt, int64_t turn)
{
    turn_t like;
    settings_t settings;
    const char *secrets = vault_refs_name(self->registry, self->session.id, turn, &like);
    prompt.unattended = like.unattended;
    prompt.detached = like.detached && turn != VAULT_REF_OF_WAKE_UP;
    if (secrets && catalog_settings(self->registry, like.settings, &settings)) {
        txn_queue(self, prompt, &settings, secrets);
        return;
    }
    int64_t next = self->session.turn_count + 1;
    txn_add(self, (event_t){EVENT_PROMPT, .turn = next, .prompt = prompt});
    add_end(self, (outcome_t){next, TURN_FAILED, REASON_ERROR, SETTINGS_DAMAGED});
}

void txn_wake(txn_t *self, const char *origin, const char *source, const char *text)
{
    if (!self->session.wake_ups_off &&
        vault_refs_name(self->registry, self->session.id, VAULT_REF_OF_WAKE_UP, NULL))
        txn_queue_like(self, (prompt_event_t){.text = text, .origin = origin, .source = source},
                       VAULT_REF_OF_WAKE_UP);
}
