/* Events from the other actors. Nothing is taken on trust: an executor must name the session's
 * epoch and position, and each event must pass validation. A repeat fails both, and so is
 * harmless. */
#include "actors/registry/db/catalog.h"
#include "actors/registry/db/disk.h"
#include "actors/registry/db/log.h"
#include "actors/registry/db/vault_refs.h"
#include "actors/registry/handlers/handlers.h"
#include "actors/registry/handlers/rewind_merge.h"
#include "actors/registry/session/hooks.h"
#include "actors/registry/session/save.h"
#include "actors/registry/session/scripts.h"
#include "proto/base/text.h"
#include "proto/session/arguments.h"
#include "proto/session/jobs/job.h"
#include "proto/session/jobs/time_limit.h"
#include "proto/session/kinds/agent_kind.h"
#include "proto/session/occasions.h"
#include "store/home/vault.h"

#include <inttypes.h>

/* Sums of prices are not exact, and rounding must not hide that a limit has been met. */
#define DOLLARS_SLACK 1e-9

/* Saves the transaction and acknowledges, or refuses with the validation error. */
static void save_or_refuse(txn_t *txn, const envelope_t *in, const char *invalid)
{
    peer_t *peer = txn->registry->peer;
    if (invalid) {
        peer_refuse(peer, &in->header, REFUSAL_STALE, "%s", invalid);
        return;
    }
    txn_save(txn);
    peer_done(peer, &in->header);
}

static int read_turn(txn_t *txn, const turn_t *turn, settings_t *settings, secrets_t *secrets,
                     err_t *err)
{
    registry_t *self = txn->registry;
    if (!catalog_settings(self, turn->settings, settings))
        return err_set(err, SETTINGS_DAMAGED);
    const char *name = vault_refs_name(self, txn->session.id, turn->turn, NULL);
    return vault_get(self->scratch, self->actor->home, name, secrets, err);
}

void on_lease_request(void *context, const envelope_t *in)
{
    registry_t *self = context;
    const claim_msg_t *asked = &in->msg.claim;
    session_t found;
    if (!catalog_need_session(self, in, asked->session, &found))
        return;
    txn_t txn;
    txn_begin(&txn, self, &found);
    const session_t *session = &txn.session;
    const turn_t *turn = session_current(session);
    bool repeats = session->epoch == asked->epoch + 1 &&
                   text_equal(session->executor, in->header.from) &&
                   text_equal(session->run.instance, asked->instance);
    bool may_take =
        !asked->unoffered && session->epoch == asked->epoch && session_is_leasable(session);
    if (!turn || turn->turn != asked->turn || !(repeats || may_take)) {
        save_or_refuse(&txn, in, "that turn is not to be had in that epoch");
        return;
    }
    /* Checked only now, so that a lease on a rolled-back prompt is refused as stale. */
    if (!disk_has_room(self, in))
        return;

    settings_t settings;
    secrets_t secrets;
    err_t err;
    if (read_turn(&txn, turn, &settings, &secrets, &err) != 0) {
        txn_end_turn(&txn, TURN_FAILED, REASON_ERROR, err.text);
        txn_save(&txn);
        save_or_refuse(&txn, in, err.text);
        return;
    }
    if (!repeats) {
        txn_sync_granted(&txn);
        txn_add(&txn,
                (event_t){session->run.started ? EVENT_TURN_RESUMED : EVENT_TURN_STARTED,
                          .turn = turn->turn, .turn_started = {in->header.from, asked->instance}});
        txn_save(&txn);
    }
    /* An executor runs no command or server, and may be on another machine. */
    secrets.env = secrets.keys = (str_list_t){0};
    secrets.servers = (server_list_t){0};
    secrets.agent = (server_t){0};
    secrets.notifier = (notifier_t){0};
    secrets.hooks = (hook_command_list_t){0};
    agent_kind_route(&settings, &secrets);
    settings.kinds = (agent_kind_list_t){0};
    claimed_msg_t grant = {asked->epoch + 1, settings,
                           catalog_is_cost_limited_above(self, *session)};
    peer_reply(self->peer, &in->header, &(msg_t){MSG_CLAIMED, .claimed = grant}, &secrets);
}

/* Puts the call into the tools' own words, and keeps beside it what the model wrote, if that
 * differs. Gives its input. */
static json_object *normalize(arena_t *arena, tool_called_event_t *called)
{
    invocation_t call = {text_line(arena, called->name, NAME_SIZE_MAX),
                         json_parse_object(arena, called->input)};
    const char *name = call.name;
    const char *input = call.input ? json_text(arena, call.input) : "{}";
    if (!called->fault)
        called->fault = arguments_normalize(arena, &call);
    called->name = call.name;
    called->input = call.input ? json_text(arena, call.input) : "{}";
    called->model_name = text_equal(name, called->name) ? NULL : name;
    called->model_input = text_equal(input, called->input) ? NULL : input;
    return call.input;
}

/* Faults a call of a tool that the subagent's kind lacks, unless the user typed the command. */
static void refuse_lacking_tool(const txn_t *txn, tool_called_event_t *called)
{
    const session_t *session = &txn->session;
    if (!session_current(session)->shell && !agent_kind_has_tool(&session->kind, called->name))
        called->fault = arena_printf(txn->registry->scratch,
                                     "Nothing was done: this subagent has no tool named \"%s\". Go "
                                     "on with the tools that you are offered.",
                                     called->name);
}

/* A call that cannot work is logged as the model made it, and gets its error at the end of the
 * step. */
static const char *add_call(txn_t *txn, event_t event)
{
    arena_t *scratch = txn->registry->scratch;
    tool_called_event_t *called = &event.tool_called;
    if (txn->session.calls.count >= REPLY_CALL_COUNT_MAX)
        return "a reply has too many calls";
    json_object *input = normalize(scratch, called);
    refuse_lacking_tool(txn, called);
    if (!called->fault && text_equal(called->name, "bash") && json_flag(input, "background") &&
        txn->session.background.count >= TASK_COUNT_MAX)
        called->fault = arena_printf(scratch,
                                     "This call was not run: this session is at its limit of %d "
                                     "background tasks. End some with task_kill first.",
                                     TASK_COUNT_MAX);
    called->call = session_next_call(&txn->session, scratch);
    return txn_try(txn, event);
}

static void fail_faulty_calls(txn_t *txn)
{
    for (size_t i = 0, count = txn->events.count; i < count; i++) {
        event_t event = txn->events.items[i];
        if (event.type == EVENT_TOOL_CALLED && event.tool_called.fault &&
            session_call(&txn->session, event.tool_called.call))
            txn_finish_call(txn, event.tool_called.call, RESULT_ERROR, event.tool_called.fault);
    }
}

/* Why a session can start no request, or NULL. */
static const char *check_limits(const txn_t *txn, const session_t *payer, int64_t unsaved_ms)
{
    arena_t *scratch = txn->registry->scratch;
    const budget_t *budget = &payer->budget;
    const run_t *run = &txn->session.run;
    if (budget->cost.known && payer->spent.value + DOLLARS_SLACK >= budget->cost.value)
        return arena_printf(scratch,
                            "session %s has spent $%g of its $%g; go on with a higher --max-cost",
                            payer->id, payer->spent.value, budget->cost.value);
    if (budget->cost.known && run->replies && !run->cost.known)
        return "the provider did not say what a reply used, so the limit on cost cannot be kept; "
               "choose another model, or a new session with --max-time";
    return session_overrun(payer, unsaved_ms, scratch);
}

/* Adds a `budget.checked`, and ends the turn if this session or one above it has spent its budget.
 * The check is the registry's, since no executor sees the sessions above a subagent. */
static const char *check_budget(txn_t *txn, event_t checked)
{
    const char *invalid = txn_try(txn, checked);
    if (invalid)
        return invalid;
    /* The sessions above are charged for this transaction's time only once it is saved. */
    int64_t unsaved_ms = txn->session.active_ms - txn->earlier.active_ms;
    session_t payer = txn->session;
    const char *cause = check_limits(txn, &payer, 0);
    while (!cause && payer.parent &&
           catalog_session(txn->registry, payer.parent, &payer) == ROW_FOUND)
        cause = check_limits(txn, &payer, unsaved_ms);
    if (cause)
        txn_end_turn(txn, TURN_STOPPED, REASON_BUDGET, cause);
    return NULL;
}

static const char *add_step_event(txn_t *txn, event_t event)
{
    const session_t *session = &txn->session;
    if (!event_is(&event, BY_EXECUTOR))
        return "an executor cannot log that";
    if (!session_has_executor(session))
        return "the step goes on after the turn was let go";
    event.turn = session_current(session)->turn;
    const char *message = session_message(session, txn->registry->scratch);
    switch (event.type) {
    case EVENT_TEXT:
    case EVENT_THOUGHT: {
        int64_t have =
            event.type == EVENT_TEXT ? session->run.text_size : session->run.thought_size;
        event.text.message = message;
        return event.text.offset > have || event_continues(&event, have) ? txn_try(txn, event)
                                                                         : NULL;
    }
    case EVENT_MESSAGE_ENDED:
        event.message_ended.message = message;
        return txn_try(txn, event);
    case EVENT_TOOL_CALLED:
        return add_call(txn, event);
    case EVENT_BUDGET_CHECKED:
        return check_budget(txn, event);
    case EVENT_TURN_ENDED:
        if (event.turn_ended.status < TURN_COMPLETED)
            return "that is no way for a turn to end";
        if (event.turn_ended.status == TURN_COMPLETED && session->run.steered)
            return NULL; /* a steer came as the model was finishing */
        if (event.turn_ended.status == TURN_COMPLETED && hooks_hold_turn(txn))
            return NULL;
        txn_end_turn(txn, event.turn_ended.status, event.turn_ended.reason,
                     event.turn_ended.message);
        return NULL;
    default:
        return txn_try(txn, event);
    }
}

void on_step(void *context, const envelope_t *in)
{
    const step_msg_t *step = &in->msg.step;
    txn_t txn;
    if (!txn_open(&txn, context, in, step->session))
        return;
    if (txn.session.epoch != step->epoch || txn.session.position != step->position ||
        !text_equal(txn.session.executor, in->header.from)) {
        save_or_refuse(&txn, in, "the turn has moved on from that epoch and position");
        return;
    }
    LIST_EACH (event, &step->events) {
        const char *invalid = add_step_event(&txn, *event);
        if (invalid) {
            peer_refuse(txn.registry->peer, &in->header, REFUSAL_INVALID, "%s", invalid);
            return;
        }
    }
    fail_faulty_calls(&txn);
    /* Without the rules in its settings no call can be judged, and the turn would wait for ever. */
    if (txn.session.calls.count && !session_is_ending(&txn.session) &&
        !catalog_settings(context, session_current(&txn.session)->settings, &(settings_t){0}))
        txn_end_turn(&txn, TURN_FAILED, REASON_ERROR, SETTINGS_DAMAGED);
    if (session_is_asking(&txn.session))
        txn_release(&txn, REASON_REQUEST);
    save_or_refuse(&txn, in, NULL);
}

static void wake_for_task(txn_t *txn, const task_ended_event_t *ended)
{
    registry_t *self = txn->registry;
    task_row_t row;
    log_need_task(self, NULL, txn->session.id, ended->task, &row);

    buf_t text = {0};
    buf_printf(&text, "Background task %s (%s) ", ended->task,
               text_line(self->scratch, row.command ? row.command : "", COMMAND_START_SIZE));
    if (ended->status == TASK_LOST)
        buf_puts(&text, "was lost, as when the machine restarts. Its outcome is unknown.");
    else if (ended->exit.known)
        buf_printf(&text, "has ended with exit status %" PRId64 ".", ended->exit.value);
    else
        buf_puts(&text, "has ended.");
    if (!text_is_blank(ended->output))
        buf_printf(&text, " The end of its output:\n%s", ended->output);
    txn_wake(txn, ORIGIN_TASK, ended->task, buf_finish(&text, self->scratch));
}

static const char *end_task(txn_t *txn, event_t event)
{
    const background_t *running = session_task(&txn->session, event.task_ended.task);
    bool is_awaited =
        session_call(&txn->session, event.task_ended.call) && !session_is_ending(&txn->session);
    bool wakes =
        running && !running->stopping && event.task_ended.status != TASK_KILLED && !is_awaited;
    event.turn = running ? running->turn : 0;
    const char *invalid = txn_try(txn, event);
    if (wakes && !invalid)
        wake_for_task(txn, &event.task_ended);
    return invalid;
}

/* Fails the current turn. A capability may ask for that only while the turn waits to be
 * prepared. */
static const char *fail_preparation(txn_t *txn, const event_t *event)
{
    event_t awaited = {.type = session_awaits_worktree(&txn->session) ? EVENT_WORKTREE_MADE
                                                                      : EVENT_TURN_PREPARED,
                       .turn = event->turn};
    const char *invalid = session_validate(&txn->session, &awaited);
    if (!invalid)
        txn_end_turn(txn, TURN_FAILED, REASON_ERROR, event->turn_ending.message);
    return invalid;
}

static bool terms_changed_since(txn_t *txn, const call_t *call)
{
    for (event_t event = {0};
         catalog_event_before(txn->registry, txn->session.id, &event) && event.seq > call->seq;)
        if (event.type == EVENT_SESSION_UPDATED &&
            (event.session_updated.mode || event.session_updated.sandbox))
            return true;
    return false;
}

/* The mode or the sandbox's setting may have changed while a verdict was on its way. A command then
 * starts no less confined than it would have after the change. In `plan` a verdict that is up to
 * date stands, since bubblewrap may not work here. */
static const char *start_call(txn_t *txn, event_t event)
{
    registry_t *self = txn->registry;
    const session_t *session = &txn->session;
    const call_t *call = session_call(session, event.tool_started.call);
    confinement_t *confinement = &event.tool_started.sandbox;
    bool is_too_free = call && (session->mode == MODE_AUTO
                                    ? !*confinement
                                    : session->mode == MODE_PLAN && call->phase == CALL_NEW &&
                                          terms_changed_since(txn, call));
    settings_t settings;
    if (!is_too_free || !text_equal(call->name, "bash") || session_current(session)->shell ||
        !catalog_settings(self, session_current(session)->settings, &settings) ||
        !session_is_sandboxed(session, &settings))
        return txn_try(txn, event);
    event_t called = txn_called(txn, call);
    if (called.type != EVENT_TOOL_CALLED ||
        !json_flag(json_parse_object(self->scratch, called.tool_called.input), "unsandboxed"))
        *confinement = session->mode == MODE_AUTO ? CONFINED_TO_WORKSPACE : CONFINED_READ_ONLY;
    return txn_try(txn, event);
}

static const char *add_report_event(txn_t *txn, event_t event)
{
    if (!event_is(&event, BY_CAPABILITY))
        return "a capability cannot log that";
    switch (event.type) {
    case EVENT_REQUEST_OPENED:
        event.request_opened.agent = NULL;
        return txn_open_request(txn, event);
    case EVENT_REQUEST_CLOSED:
        return txn_withdraw_question(txn, &event.request_closed);
    case EVENT_TOOL_STARTED:
        return start_call(txn, event);
    case EVENT_HOOK_ENDED:
        return hooks_conclude(txn, event);
    case EVENT_SCRIPT_STARTED:
        event.turn = txn->session.script.turn;
        return txn_try(txn, event);
    case EVENT_SCRIPT_ENDED:
        return scripts_conclude(txn, event);
    case EVENT_TURN_SAVED:
    case EVENT_TURN_RECORDED:
        return txn_add_point(txn, event);
    case EVENT_TASK_ENDED:
        return end_task(txn, event);
    case EVENT_REWIND_ENDED:
        return operations_end_rewind(txn, event);
    case EVENT_TURN_ENDING:
        return fail_preparation(txn, &event);
    default:
        return txn_try(txn, event);
    }
}

/* The turn of the occasion that a report is about, or 0. All of such a report is of that turn. */
static int64_t occasion_turn(const session_t *session, const report_msg_t *report)
{
    const occasion_t *occasion = NULL;
    LIST_EACH (event, &report->events) {
        if (event->type == EVENT_HOOK_STARTED)
            occasion =
                session_occasion(session, event->hook_started.cause, event->hook_started.point);
        else if (event->type == EVENT_HOOK_ENDED)
            occasion = session_occasion(session, event->hook_ended.cause, event->hook_ended.point);
    }
    return occasion ? occasion->turn : 0;
}

void on_report(void *context, const envelope_t *in)
{
    const report_msg_t *report = &in->msg.report;
    txn_t txn;
    if (!txn_open(&txn, context, in, report->session))
        return;
    const call_t *call = report->unstarted ? session_call(&txn.session, report->unstarted) : NULL;
    const char *invalid = call && call->phase == CALL_STARTED ? "the call has started" : NULL;
    int64_t turn = occasion_turn(&txn.session, report);
    for (size_t i = 0; i < report->events.count && !invalid; i++) {
        event_t event = report->events.items[i];
        event.turn = turn ? turn : event.turn;
        invalid = add_report_event(&txn, event);
    }
    save_or_refuse(&txn, in, invalid);
}

/* Why an interrupted turn may not go on, or NULL. */
static const char *check_resume(txn_t *txn)
{
    settings_t settings;
    if (!catalog_settings(txn->registry, session_current(&txn->session)->settings, &settings))
        return SETTINGS_DAMAGED;
    if (settings.no_resume)
        return "a restart cut this turn, and the config has \"resume\": false; send a prompt to go "
               "on";
    if (txn->session.run.interruptions < INTERRUPTION_COUNT_MAX)
        return NULL;
    return arena_printf(txn->registry->scratch,
                        "restarts cut this turn %d times in a row, and it may be their cause; see "
                        "`troupe status`, and send a prompt to go on",
                        INTERRUPTION_COUNT_MAX + 1);
}

void on_revoke(void *context, const envelope_t *in)
{
    txn_t txn;
    if (!txn_open(&txn, context, in, in->msg.revoke.session))
        return;
    const session_t *session = &txn.session;
    if (session->epoch != in->msg.revoke.epoch || !session_has_executor(session)) {
        save_or_refuse(&txn, in, "nobody holds that epoch");
        return;
    }
    const char *problem = check_resume(&txn);
    txn_add(&txn, (event_t){EVENT_TURN_INTERRUPTED, .turn = session_current(session)->turn,
                            .turn_interrupted = {REASON_RESTART, !problem}});
    if (problem)
        txn_end_turn(&txn, TURN_FAILED, REASON_RESTART, problem);
    save_or_refuse(&txn, in, NULL);
}

void on_expire(void *context, const envelope_t *in)
{
    txn_t txn;
    if (!txn_open(&txn, context, in, in->msg.expire.session))
        return;
    const session_t *session = &txn.session;
    bool ending = session_has_deadline(session) && session->run.ending.turn == in->msg.expire.turn;
    if (ending)
        txn_expire_turn(&txn);
    scripts_expire(&txn);
    /* Saving orders a check whose time has come. */
    bool is_timed = ending || session->script.id || session->checking.turn;
    save_or_refuse(&txn, in, is_timed ? NULL : "that turn is not ending");
}
