/* The guarantees for set-ups and checks (G47, G48): whatever crashes, none is skipped, none runs
 * twice, and a job goes on for just as long as its check fails. All is read from the log. */
#include "tests/sim/sim.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/session/session.h"

/* How a session stands after its log so far. */
typedef struct {
    const event_t *running; /* the prompt of the turn that has started and not ended */
    const event_t *awaited; /* that of the round which awaits its check */
    const event_t *due;     /* the script that has not ended */
    const event_t *started; /* its start */
    const event_t *verdict; /* a `check.ended` whose next round has not been queued */
    int64_t rested;         /* the time at which the last turn ended */
    int others;             /* tasks and subagents at work */
    bool is_ready;
    bool was_stopped;    /* ever */
    bool was_unconfined; /* likewise */
} standing_t;

static void end_turn(standing_t *now, const event_t *ended)
{
    if (!now->running || now->running->turn != ended->turn)
        return;
    if (ended->turn_ended.status != TURN_COMPLETED)
        now->awaited = NULL;
    else if (now->running->prompt.check.command)
        now->awaited = now->running;
    now->running = NULL;
    now->rested = ended->time;
}

static standing_t standing_of(const event_list_t *log)
{
    standing_t now = {0};
    LIST_EACH (event, log) {
        switch (event->copied ? EVENT_UNKNOWN : event->type) {
        case EVENT_PROMPT:
            now.verdict = event->prompt.check.round > 1 ? NULL : now.verdict;
            break;
        case EVENT_TURN_STARTED:
            now.running = prompt_of(log, event->turn);
            break;
        case EVENT_TURN_ENDED:
            end_turn(&now, event);
            break;
        case EVENT_SCRIPT_DUE:
            now.due = event;
            break;
        case EVENT_SCRIPT_STARTED:
            now.started = event;
            break;
        case EVENT_SCRIPT_ENDED:
            now.due = now.started = NULL;
            break;
        case EVENT_CHECK_ENDED:
            now.awaited = NULL;
            now.verdict = event->check_ended.end == ROUND_AGAIN ? event : NULL;
            break;
        case EVENT_TASK_STARTED:
        case EVENT_AGENT_STARTED:
            now.others++;
            break;
        case EVENT_TASK_ENDED:
        case EVENT_AGENT_ENDED:
            now.others--;
            break;
        default:
            break;
        }
        now.is_ready |= event->type == EVENT_WORKTREE_READY;
        now.was_stopped |= event->type == EVENT_STOP || event->type == EVENT_TURN_INTERRUPTED;
        now.was_unconfined |=
            (event->type == EVENT_SETTINGS &&
             event->settings.settings.sandbox.state == TOGGLE_OFF) ||
            (event->type == EVENT_SESSION_UPDATED && event->session_updated.sandbox == TOGGLE_OFF);
    }
    return now;
}

static const event_t *latest(const event_list_t *log, event_type_t type)
{
    const event_t *found = NULL;
    LIST_EACH (event, log)
        found = event->type == type ? event : found;
    return found;
}

static void check_due(const standing_t *now, const event_t *event)
{
    const script_t *script = &event->script_due.script;
    DEMAND(!now->due, "G47: a session has two scripts at once");
    if (script->kind == SCRIPT_CHECK)
        DEMAND(script->sandbox || now->was_unconfined, "G48: a check is outside the sandbox");
    if (script->folder)
        return;
    if (script->kind == SCRIPT_SETUP) {
        DEMAND(!now->is_ready, "G47: a worktree that is ready is set up again");
        return;
    }
    DEMAND(now->awaited && !now->running, "G48: a check is due that no finished turn awaits");
    DEMAND(!now->others || event->time - now->rested >= 60 * SECOND_MS,
           "G48: a check did not wait for the session's tasks");
}

static void check_ended(const standing_t *now, const event_t *event)
{
    const script_ended_event_t *ended = &event->script_ended;
    sim_effect_t effect =
        keepers_effect(ARENA_CONCAT(world.arena, event->session, ".", ended->script));
    DEMAND(now->due && !effect.running, "G47: a script ended twice, or while it ran");
    if (ended->exit.known) {
        DEMAND(effect.started && effect.code == ended->exit.value,
               "G47: a script's result was made up");
        return;
    }
    bool is_lost =
        effect.lost ||
        (now->started && keepers_boot_number(now->started->script_started.ledger) != world.boot);
    DEMAND(is_lost || now->was_stopped, "G47: a script has no result: %s", ended->output);
    tally.scripts_lost += is_lost;
}

static bool has_succeeded(const event_t *ended)
{
    return ended && ended->script_ended.exit.known && ended->script_ended.exit.value == 0;
}

static void check_verdict(const event_list_t *log, const standing_t *now, const event_t *event)
{
    const check_ended_event_t *ended = &event->check_ended;
    DEMAND(now->awaited && now->awaited->turn == event->turn && !now->due,
           "G48: a round ended twice, or before its check");
    const check_t *check = &now->awaited->prompt.check;
    const event_t *ran = latest(log, EVENT_SCRIPT_ENDED);
    DEMAND(ended->round == check->round && ended->job == check->job, "G48: rounds are miscounted");
    if (ended->end == ROUND_STOPPED) {
        DEMAND(now->was_stopped, "G10: a check that nobody stopped ended as stopped");
        tally.checks_stopped++;
        return;
    }
    DEMAND(ran && ran->seq == event->seq - 1 && has_succeeded(ran) == (ended->end == ROUND_PASSED),
           "G48: a round's verdict is not its check's");
    DEMAND(ended->end == ROUND_PASSED ||
               (ended->end == ROUND_LAST) == (check->round == check->rounds_max),
           "G48: a job does not end at its last round");
    tally.checks_passed += ended->end == ROUND_PASSED;
    tally.rounds += ended->end == ROUND_AGAIN;
    tally.jobs_stuck += ended->end == ROUND_UNCHANGED || ended->end == ROUND_LAST;
}

void jobs_judge(const event_list_t *log, const event_t *event)
{
    if (event_is_piece(event) || !log->count)
        return;
    standing_t now = standing_of(log);
    DEMAND(!now.verdict || event->type == EVENT_SETTINGS ||
               (event->type == EVENT_PROMPT &&
                event->prompt.check.round == now.verdict->check_ended.round + 1),
           "G48: a failed check was not followed by the next round");
    switch (event->type) {
    case EVENT_PROMPT:
        DEMAND(event->prompt.check.round <= 1 || now.verdict, "G48: a round came with no cause");
        break;
    case EVENT_TURN_STARTED:
        DEMAND(!now.due && (!now.awaited || event_is_wake_up(prompt_of(log, event->turn))),
               "G48: a turn did not wait for a check");
        break;
    case EVENT_REWIND_STARTED:
    case EVENT_MERGE_STARTED:
        DEMAND(!now.due && !now.awaited, "G48: a rewind or a merge did not wait for a check");
        break;
    case EVENT_TURN_SAVED:
    case EVENT_TOOL_CALLED:
        DEMAND(now.is_ready || !log->items->session_created.worktree.script ||
                   prompt_of(log, event->turn)->prompt.compact,
               "G47: a turn went to work before its set-up had succeeded");
        break;
    case EVENT_WORKTREE_READY:
        DEMAND(has_succeeded(latest(log, EVENT_SCRIPT_ENDED)), "G47: a failed set-up was let pass");
        tally.setups++;
        break;
    case EVENT_SCRIPT_DUE:
        check_due(&now, event);
        break;
    case EVENT_SCRIPT_ENDED:
        check_ended(&now, event);
        break;
    case EVENT_CHECK_ENDED:
        check_verdict(log, &now, event);
        break;
    default:
        break;
    }
}

void jobs_check_effect(const event_list_t *log, const char *script)
{
    const event_t *started = standing_of(log).started;
    DEMAND(started && text_equal(started->script_started.script, script),
           "G47: %s took effect before its start was on disk", script);
}

int64_t jobs_awaiting_check(const event_list_t *log)
{
    const event_t *awaited = standing_of(log).awaited;
    return awaited ? awaited->prompt.check.job : 0;
}

bool jobs_are_done(const event_list_t *log)
{
    standing_t now = standing_of(log);
    return !now.awaited && !now.due && !now.verdict;
}
