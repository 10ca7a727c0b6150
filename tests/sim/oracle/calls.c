/* The guarantees for calls, their requests, and background tasks. */
#include "tests/sim/oracle/account.h"

#include "proto/base/text.h"

call_account_t *account_call(account_t *account, const char *id)
{
    long number = strtol(id + 1, NULL, 10);
    DEMAND(number > 0 && number < CALL_COUNT_MAX, "there is a call or task named %s", id);
    return &account->calls[number];
}

static sim_effect_t effect_of(const event_t *event, const char *id)
{
    return keepers_effect(arena_printf(world.arena, "%s.c%s", event->session, id + 1));
}

static void on_called(account_t *account, const event_t *event)
{
    call_account_t *call = account_call(account, event->tool_called.call);
    DEMAND((account->lessee || account->turns[event->turn].hosted) && !call->turn,
           "G15: a call was made twice, or by nobody's executor");
    int *stuck_count = &account->turns[event->turn].stuck_count;
    *stuck_count = text_equal(event->tool_called.name, "stuck") ? *stuck_count + 1 : 0;
    DEMAND(*stuck_count <= 8, "a loop goes on past its eighth call");
    call->turn = event->turn;
    call->reads_task = text_equal(event->tool_called.name, "task_output");
}

static void on_opened(account_t *account, const event_t *event)
{
    if (event->request_opened.host || event->request_opened.step)
        return;
    call_account_t *call = account_call(account, event->request_opened.call);
    DEMAND(!call->asked, "G11: a call was asked about twice");
    call->asked = call->asking = true;
    call->request = event->request_opened.request;
}

static void on_closed(account_t *account, const event_t *event)
{
    const char *answer = event->request_closed.answer;
    if (answer && event->request_closed.text) /* a person has spoken */
        account->turns[account->running].stuck_count = 0;
    LIST_EACH (earlier, &account->events)
        DEMAND(earlier->type != EVENT_REQUEST_CLOSED ||
                   !text_equal(earlier->request_closed.request, event->request_closed.request),
               "G11: a request was closed twice");
    account->root->keeps_rule |= text_equal(answer, ANSWER_SESSION);
    call_account_t *asker = NULL;
    for (call_account_t *call = account->calls; call < account->calls + CALL_COUNT_MAX; call++)
        if (text_equal(call->request, event->request_closed.request))
            asker = call;
    if (!asker)
        return;
    /* A rule that another answer has made lets the call be judged again. */
    const event_t *cause = account_latest(account);
    const turn_account_t *turn = &account->turns[event->turn];
    bool is_ruled =
        !answer && (cause->type == EVENT_RULES_GRANTED ||
                    (cause->type == EVENT_SESSION_UPDATED && cause->session_updated.granted.count));
    DEMAND(answer || is_ruled || turn->stopped || turn->hosted || account->ending,
           "G11: a request was withdrawn for no cause");
    asker->asked = !is_ruled;
    asker->asking = false;
    asker->allowed = answer && !text_equal(answer, ANSWER_DENY);
}

static void on_started(account_t *account, const event_t *event)
{
    call_account_t *call = account_call(account, event->tool_started.call);
    /* A hosted agent can be held only at the calls for which it asks. */
    bool is_free = account->turns[event->turn].hosted && !call->asked;
    DEMAND(is_free || !account->paused, "G29: a paused session started a call");
    DEMAND(!call->started && !call->finished, "G8: a call was started twice");
    DEMAND(is_free || (!account->turns[event->turn].stopped && call->asked == call->allowed),
           "G10: a stopped or declined call was started");
    call->started = true;
    call->boot = keepers_boot_number(event->tool_started.ledger);
}

static void on_finished(account_t *account, const event_t *event)
{
    call_account_t *call = account_call(account, event->tool_finished.call);
    sim_effect_t effect = effect_of(event, event->tool_finished.call);
    result_t status = event->tool_finished.status;
    bool cut = account->turns[event->turn].stopped || account->ending;
    DEMAND(!call->finished, "G4: a call got two results");
    call->finished = true;
    DEMAND(!call->tells_end || cut ||
               (status == RESULT_OK && !strstr(event->tool_finished.output, "is running")),
           "G17: a task's end was told neither by a wake-up nor by task_output");
    if (!call->started || call->boot < 0 || call->reads_task)
        return;
    tally.unknown += status == RESULT_UNKNOWN;
    if (status == RESULT_UNKNOWN)
        DEMAND(effect.lost || call->boot != world.boot || cut,
               "G8: a result that could be known is unknown");
    else if (status == RESULT_OK)
        DEMAND(effect.started && (!effect.running || call->is_task), "G8: a result was made up");
    else
        DEMAND(status == RESULT_CANCELLED && cut && !effect.running,
               "G8: a command's result is wrong: %s", event->tool_finished.output);
}

static void on_task_started(account_t *account, const event_t *event)
{
    call_account_t *call = account_call(account, event->task_started.task);
    DEMAND(!call->is_task && effect_of(event, event->task_started.task).started,
           "G17: a task started twice, or never");
    call->is_task = true;
    account->open_tasks++;
}

static void on_task_ended(account_t *account, const event_t *event)
{
    call_account_t *call = account_call(account, event->task_ended.task);
    sim_effect_t effect = effect_of(event, event->task_ended.task);
    DEMAND(call->is_task && !call->task_ended && !effect.running,
           "G17: a task ended twice, or while it ran");
    DEMAND(event->task_ended.status != TASK_LOST || effect.lost,
           "G18: a task that was not lost is said to be");
    call->task_ended = true;
    if (event->task_ended.call)
        account_call(account, event->task_ended.call)->tells_end = true;
    account->open_tasks--;
}

check_fn *const call_checks[EVENT_COUNT] = {
    [EVENT_TOOL_CALLED] = on_called,     [EVENT_REQUEST_OPENED] = on_opened,
    [EVENT_REQUEST_CLOSED] = on_closed,  [EVENT_TOOL_STARTED] = on_started,
    [EVENT_TOOL_FINISHED] = on_finished, [EVENT_TASK_STARTED] = on_task_started,
    [EVENT_TASK_ENDED] = on_task_ended,
};
