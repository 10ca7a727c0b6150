/* The guarantees for prompts, leases, stops and the ends of turns. */
#include "tests/sim/oracle/account.h"

#include "proto/base/text.h"

static void on_updated(account_t *account, const event_t *event)
{
    if (!event->session_updated.granted.count || account != account->root)
        return;
    DEMAND(account->keeps_rule, "G25: a session got a rule from no answer, or twice from one");
    account->keeps_rule = false;
    tally.session_rules++;
}

static void on_paused(account_t *account, const event_t *event)
{
    account->paused = event->type == EVENT_SESSION_PAUSED;
    tally.pauses += account->paused;
}

static void on_prompt(account_t *account, const event_t *event)
{
    const char *origin = event->prompt.origin;
    bool by_user = text_equal(origin, ORIGIN_USER) || text_equal(origin, ORIGIN_ANSWER);
    bool is_round = text_equal(origin, ORIGIN_CHECK) || text_equal(origin, ORIGIN_MERGE);
    LIST_EACH (earlier, &account->events)
        DEMAND(earlier->type != EVENT_PROMPT || is_round ||
                   !text_equal(earlier->prompt.text, event->prompt.text) ||
                   text_equal(origin, ORIGIN_ANSWER),
               "G1: \"%s\" was accepted twice", event->prompt.text);
    account->halted &= !by_user && !is_round;
    if (event->prompt.steer) {
        DEMAND(event->turn == account->running, "G2: a steer joined a turn that is not running");
        account->steered |= !event->prompt.screened;
        tally.steers++;
        return;
    }
    DEMAND(event->turn == ++account->turn_count, "G2: turns are not numbered in order");
    account->turns[event->turn].job = event->prompt.check.job;
    if (by_user || is_round || event->turn == 1)
        return;
    account->turns[event->turn].woken = true;
    tally.wake_ups++;
    event_type_t cause = account_latest(account)->type;
    DEMAND(!account->halted, "G10: a session that the user had stopped was woken");
    DEMAND(cause == EVENT_TASK_ENDED || cause == EVENT_AGENT_ENDED || cause == EVENT_SETTINGS,
           "G17: a wake-up came with no cause");
}

static void on_steered(account_t *account, const event_t *event)
{
    account->steered = false;
    account->turns[event->turn].stuck_count = 0;
}

static void on_agent(account_t *account, const event_t *event)
{
    account->open_agents += event->type == EVENT_AGENT_STARTED ? 1 : -1;
}

static bool is_covered(const event_t *stop, int64_t turn)
{
    return turn && turn >= stop->stop.first && turn <= stop->stop.last;
}

static void on_stop(account_t *account, const event_t *event)
{
    account->halted = true;
    bool ends_check = is_covered(event, jobs_awaiting_check(&account->events));
    for (int64_t turn = 1; turn <= account->turn_count; turn++)
        account->turns[turn].stopped |=
            is_covered(event, turn) ||
            turn == merges_turn_stopped(&account->events, &event->stop) ||
            is_covered(event, account->turns[turn].job) ||
            (account->turns[turn].woken && (!account->turns[turn].started || ends_check));
    if (account->turns[account->running].stopped)
        account->lessee = NULL;
}

static void on_claimed(account_t *account, const event_t *event)
{
    turn_account_t *turn = &account->turns[event->turn];
    DEMAND(!account->lessee, "G2: a turn was leased while one was running");
    DEMAND(!account->paused, "G29: a paused session ran a turn");
    DEMAND(!turn->stopped && !account->ending, "G10: a stopped turn was revived");
    DEMAND(turn->started == (event->type == EVENT_TURN_RESUMED),
           "G9: a turn started twice, or never");
    for (int64_t earlier = 1; earlier < event->turn; earlier++)
        DEMAND(account->turns[earlier].ended, "G2: a turn ran before an earlier one had ended");
    turn->started = true;
    turn->hosted = text_equal(event->turn_started.executor, NAME_AGENTS);
    account->running = event->turn;
    account->lessee = event->turn_started.instance;
    account->leased = event->seq;
}

static void on_let_go(account_t *account, const event_t *event)
{
    if (account->turns[event->turn].hosted)
        return; /* it keeps its lease when its agent dies */
    DEMAND(account->lessee, "G9, G11: a turn with no lease was cut or released");
    account->lessee = NULL;
    if (event->type == EVENT_TURN_RELEASED) {
        tally.retries += event->turn_released.reason == REASON_RETRY;
        return;
    }
    tally.interrupted++;
    account->ending = !event->turn_interrupted.resumes;
    DEMAND(++account->interruptions <= INTERRUPTION_COUNT_MAX || account->ending,
           "G12: a turn goes on past the ceiling");
}

static void on_closing(account_t *account, const event_t *event)
{
    turn_account_t *turn = &account->turns[event->turn];
    turn->completed =
        (account->lessee || turn->completed) && event->turn_closing.status == TURN_COMPLETED;
    account->lessee = NULL;
}

static void on_held(account_t *account, const event_t *event)
{
    account->turns[event->turn].completed = account->lessee;
}

static void on_hook_ended(account_t *account, const event_t *event)
{
    const hook_ended_event_t *ended = &event->hook_ended;
    account->ending |= ended->decision == HOOK_HALT;
    LIST_EACH (prompt, &account->events)
        if (prompt->seq == ended->cause && ended->point == HOOK_PROMPT)
            account->steered |= prompt->prompt.steer && ended->decision < HOOK_BLOCK;
}

static void on_fell_back(account_t *account, const event_t *event)
{
    turn_account_t *turn = &account->turns[event->turn];
    DEMAND(account->lessee && turn->fell_back == event->turn_fell_back.circling,
           "a turn moved to the model that it was on");
    turn->fell_back = !turn->fell_back;
    tally.fallbacks++;
}

/* After a refusal or a loop nothing wakes the session, unless a person's prompt is waiting. */
static void halt(account_t *account)
{
    for (int64_t turn = 1; turn <= account->turn_count; turn++)
        if (!account->turns[turn].ended && !account->turns[turn].woken)
            return;
    account->halted = true;
    for (int64_t turn = 1; turn <= account->turn_count; turn++)
        account->turns[turn].stopped |= !account->turns[turn].ended;
}

static void on_ended(account_t *account, const event_t *event)
{
    turn_account_t *turn = &account->turns[event->turn];
    const turn_ended_event_t *end = &event->turn_ended;
    turn->ended = true;
    for (const call_account_t *call = account->calls; call < account->calls + CALL_COUNT_MAX;
         call++)
        DEMAND(call->turn != event->turn || call->finished,
               "G4: a turn ended with a call that has no result");
    DEMAND(end->status != TURN_COMPLETED || !account->steered, "G2: a steer was never heard");
    tally.out_of_budget += end->reason == REASON_BUDGET;
    DEMAND(end->status != TURN_STOPPED ||
               (end->reason == REASON_BUDGET ? account->root->exhausted > 0 : turn->stopped),
           "G10: a turn that nobody stopped ended as stopped");
    DEMAND(end->status != TURN_COMPLETED || account->lessee || turn->completed,
           "G15: a turn was completed by nobody's executor");
    bool halts = end->reason == REASON_REFUSAL || end->reason == REASON_LOOP;
    if (halts)
        halt(account);
    tally.loops += end->reason == REASON_LOOP;
    tally.refusals += end->reason == REASON_REFUSAL;
    DEMAND(end->status != TURN_FAILED || halts || turn->hosted || end->reason == REASON_HOOK ||
               (end->reason == REASON_RESTART
                    ? account->ending
                    : strstr(end->message, "gave up after") || strstr(end->message, "unfinished") ||
                          strstr(end->message, "the command") ||
                          strstr(end->message, "the set-up") || strstr(end->message, "too long")),
           "a turn failed: %s", end->message);
    tally.completed += end->status == TURN_COMPLETED;
    tally.stopped += end->status == TURN_STOPPED;
    if (event->turn == account->running) {
        account->running = account->interruptions = 0;
        account->lessee = NULL;
        account->ending = account->steered = false;
    }
}

check_fn *const turn_checks[EVENT_COUNT] = {
    [EVENT_SESSION_UPDATED] = on_updated,
    [EVENT_SESSION_PAUSED] = on_paused,
    [EVENT_SESSION_UNPAUSED] = on_paused,
    [EVENT_TURN_STEERED] = on_steered,
    [EVENT_AGENT_STARTED] = on_agent,
    [EVENT_AGENT_ENDED] = on_agent,
    [EVENT_PROMPT] = on_prompt,
    [EVENT_STOP] = on_stop,
    [EVENT_TURN_STARTED] = on_claimed,
    [EVENT_TURN_RESUMED] = on_claimed,
    [EVENT_TURN_RELEASED] = on_let_go,
    [EVENT_TURN_INTERRUPTED] = on_let_go,
    [EVENT_TURN_FELL_BACK] = on_fell_back,
    [EVENT_TURN_CLOSING] = on_closing,
    [EVENT_TURN_HELD] = on_held,
    [EVENT_HOOK_ENDED] = on_hook_ended,
    [EVENT_TURN_ENDED] = on_ended,
};
