/* The guarantees, checked on each event as it reaches the disk. It keeps its own account of each
 * session, and does not use the fold, which is one of the things on trial. */
#include "tests/sim/sim.h"

#include "proto/base/text.h"

#include <inttypes.h>

enum { TURN_COUNT_MAX = 64, CALL_COUNT_MAX = 512 };

typedef struct {
    bool woken, started, stopped, ended;
    bool completed; /* by its executor, before the wait for its hooks or its restore point */
    bool fell_back;
    int64_t job;     /* the first turn of its job, if it has a check */
    int stuck_count; /* of its latest calls, with no steer between */
} turn_account_t;

typedef struct {
    int64_t turn;
    int boot;
    const char *request;
    bool asking, asked, allowed, started, finished, is_task, task_ended;
    bool reads_task, tells_end; /* a task_output, and one that stands in for a wake-up */
} call_account_t;

typedef struct account {
    struct account *root; /* itself, unless it is a subagent */
    event_list_t events;
    turn_account_t turns[TURN_COUNT_MAX];
    call_account_t calls[CALL_COUNT_MAX];
    int64_t turn_count;
    int64_t running;    /* the turn that has started and not ended */
    const char *lessee; /* its executor's instance */
    int64_t leased;     /* the seq of that lease */
    bool ending;
    bool halted;
    bool paused;
    bool steered;
    double dollars_left; /* of a root; 0 if it has no limit */
    int64_t exhausted;   /* the seq at which none were left */
    int64_t checked;     /* the seq of the last `budget.checked` */
    int open_agents;
    int interruptions;
    int open_tasks;
    bool keeps_rule; /* of a root: it or a subagent has just had the answer `session` */
    const char *text;
} account_t;

static map_t *accounts;
static bool purging;
static int64_t head;
static int root_count;

static call_account_t *call_of(account_t *account, const char *id)
{
    long number = strtol(id + 1, NULL, 10);
    DEMAND(number > 0 && number < CALL_COUNT_MAX, "there is a call or task named %s", id);
    return &account->calls[number];
}

static sim_effect_t effect_of(const event_t *event, const char *id)
{
    return keepers_effect(arena_printf(world.arena, "%s.c%s", event->session, id + 1));
}

static const event_t *previous(const account_t *account)
{
    return &account->events.items[account->events.count - 1];
}

static void on_created(account_t *account, const event_t *event)
{
    const char *parent = event->session_created.parent;
    account->root = parent ? ((account_t *)map_get(accounts, parent))->root : account;
    account->dollars_left = event->session_created.budget.cost.value;
    tally.subagents += parent != NULL;
    bool is_fork = account->events.count; /* announced after its copied events */
    DEMAND(parent || is_fork || ++root_count <= SESSION_COUNT,
           "G1: a repeated prompt made a second session");
}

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
    DEMAND(event->turn == ++account->turn_count && event->turn < TURN_COUNT_MAX,
           "G2: turns are not numbered in order");
    account->turns[event->turn].job = event->prompt.check.job;
    if (by_user || is_round || event->turn == 1)
        return;
    account->turns[event->turn].woken = true;
    tally.wake_ups++;
    event_type_t cause = previous(account)->type;
    DEMAND(!account->halted, "G10: a session that the user had stopped was woken");
    DEMAND(cause == EVENT_TASK_ENDED || cause == EVENT_AGENT_ENDED || cause == EVENT_SETTINGS,
           "G17: a wake-up came with no cause");
}

static void on_steered(account_t *account, const event_t *event)
{
    account->steered = false;
    account->turns[event->turn].stuck_count = 0;
}

static void on_checked(account_t *account, const event_t *event)
{
    account->checked = event->seq;
}

static void spend(account_t *root, const event_t *event, double dollars)
{
    if (root->dollars_left > 0 && (root->dollars_left -= dollars) <= 0)
        root->exhausted = event->seq;
}

static void on_discarded(account_t *account, const event_t *event)
{
    spend(account->root, event, event->message_discarded.cost.value);
}

/* Each reply costs a dollar. */
static void pay(account_t *account, const event_t *event)
{
    account_t *root = account->root;
    DEMAND(!root->exhausted || (account->checked && account->checked < root->exhausted),
           "G30: a request was made with the budget spent");
    account->checked = account->interruptions = 0;
    tally.compactions += event->type == EVENT_COMPACTED;
    spend(root, event, 1);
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
    account->running = event->turn;
    account->lessee = event->turn_started.instance;
    account->leased = event->seq;
}

static void on_let_go(account_t *account, const event_t *event)
{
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
    DEMAND(end->status != TURN_FAILED || halts || end->reason == REASON_HOOK ||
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

static bool tells_of_stop(const event_t *event)
{
    return event->type == EVENT_NOTE && strstr(event->note.text, "The user stopped");
}

/* A stop is told again only if the turn that was told has been rewound or refused. */
static void on_note(account_t *account, const event_t *event)
{
    bool is_due = false;
    LIST_EACH (earlier, &account->events) {
        reason_t reason = earlier->type == EVENT_TURN_ENDED ? earlier->turn_ended.reason : 0;
        if (reason == REASON_USER || reason == REASON_REFUSAL ||
            earlier->type == EVENT_REWIND_ENDED)
            is_due = true;
        else if (tells_of_stop(earlier))
            is_due = false;
    }
    DEMAND(is_due || !tells_of_stop(event), "the model was told twice of one stop");
}

static void on_text(account_t *account, const event_t *event)
{
    const char *before = event->text.offset ? account->text : "";
    DEMAND((int64_t)strlen(before) == event->text.offset, "the pieces of a reply do not join");
    account->text = arena_printf(world.arena, "%s%s", before, event->text.text);
    const sim_reply_t *reply = model_reply(account->text);
    DEMAND(reply && text_starts(reply->text, account->text), "G15: no reply began \"%s\"",
           account->text);
    DEMAND(text_equal(reply->instance, account->lessee) && reply->asked_after >= account->leased,
           "G15: a reply from an earlier epoch was logged");
}

static void on_message_ended(account_t *account, const event_t *event)
{
    const sim_reply_t *reply = account->text ? model_reply(account->text) : NULL;
    DEMAND(account->lessee && reply && text_equal(reply->text, account->text),
           "G9, G15: a reply ended that is not whole");
    DEMAND(text_equal(event->message_ended.model,
                      account->turns[event->turn].fell_back ? "sim/spare" : "sim/model"),
           "a reply came from the wrong model");
    tally.unfinished += event->message_ended.unfinished;
    account->text = NULL;
    pay(account, event);
}

static void on_called(account_t *account, const event_t *event)
{
    call_account_t *call = call_of(account, event->tool_called.call);
    DEMAND(account->lessee && !call->turn, "G15: a call was made twice, or by nobody's executor");
    int *stuck_count = &account->turns[event->turn].stuck_count;
    *stuck_count = text_equal(event->tool_called.name, "stuck") ? *stuck_count + 1 : 0;
    DEMAND(*stuck_count <= 8, "a loop goes on past its eighth call");
    call->turn = event->turn;
    call->reads_task = text_equal(event->tool_called.name, "task_output");
}

static void on_opened(account_t *account, const event_t *event)
{
    if (event->request_opened.host)
        return;
    call_account_t *call = call_of(account, event->request_opened.call);
    DEMAND(!call->asked, "G11: a call was asked about twice");
    call->asked = call->asking = true;
    call->request = event->request_opened.request;
}

static void on_closed(account_t *account, const event_t *event)
{
    const char *answer = event->request_closed.answer;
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
    const event_t *cause = previous(account);
    bool is_ruled =
        !answer && (cause->type == EVENT_RULES_GRANTED ||
                    (cause->type == EVENT_SESSION_UPDATED && cause->session_updated.granted.count));
    DEMAND(answer || is_ruled || account->turns[event->turn].stopped || account->ending,
           "G11: a request was withdrawn for no cause");
    asker->asked = !is_ruled;
    asker->asking = false;
    asker->allowed = answer && !text_equal(answer, ANSWER_DENY);
}

static void on_started(account_t *account, const event_t *event)
{
    call_account_t *call = call_of(account, event->tool_started.call);
    DEMAND(!account->paused, "G29: a paused session started a call");
    DEMAND(!call->started && !call->finished, "G8: a call was started twice");
    DEMAND(!account->turns[event->turn].stopped && call->asked == call->allowed,
           "G10: a stopped or declined call was started");
    call->started = true;
    call->boot = text_starts(event->tool_started.ledger, "boot-")
                     ? (int)strtol(event->tool_started.ledger + 5, NULL, 10)
                     : -1;
}

static void on_finished(account_t *account, const event_t *event)
{
    call_account_t *call = call_of(account, event->tool_finished.call);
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
        DEMAND(effect.starts == 1 && (!effect.running || call->is_task),
               "G8: a result was made up");
    else
        DEMAND(status == RESULT_CANCELLED && cut && !effect.running,
               "G8: a command's result is wrong: %s", event->tool_finished.output);
}

static void on_task_started(account_t *account, const event_t *event)
{
    call_account_t *call = call_of(account, event->task_started.task);
    DEMAND(!call->is_task && effect_of(event, event->task_started.task).starts == 1,
           "G17: a task started twice, or never");
    call->is_task = true;
    account->open_tasks++;
}

static void on_task_ended(account_t *account, const event_t *event)
{
    call_account_t *call = call_of(account, event->task_ended.task);
    sim_effect_t effect = effect_of(event, event->task_ended.task);
    DEMAND(call->is_task && !call->task_ended && !effect.running,
           "G17: a task ended twice, or while it ran");
    DEMAND(event->task_ended.status != TASK_LOST || effect.lost,
           "G18: a task that was not lost is said to be");
    call->task_ended = true;
    if (event->task_ended.call)
        call_of(account, event->task_ended.call)->tells_end = true;
    account->open_tasks--;
}

/* A Notification hook holds nothing. A notice may be of how one has fared. */
/* A round's check asks for hosts in the name of its turn. */
static bool is_of_checks_request(const event_list_t *log, const event_t *event)
{
    const event_t *script = NULL;
    LIST_EACH (earlier, log)
        if (earlier->type == EVENT_SCRIPT_DUE || earlier->type == EVENT_SCRIPT_ENDED)
            script = earlier;
    return (event->type == EVENT_REQUEST_OPENED || event->type == EVENT_REQUEST_CLOSED) && script &&
           script->type == EVENT_SCRIPT_DUE && script->turn == event->turn;
}

static bool may_follow_end(const event_t *event)
{
    return event->type == EVENT_TASK_ENDED || event->type == EVENT_TURN_RECORDED ||
           event->type == EVENT_SCRIPT_DUE || event->type == EVENT_SCRIPT_STARTED ||
           event->type == EVENT_SCRIPT_ENDED || event->type == EVENT_CHECK_ENDED ||
           (event->type == EVENT_HOOK_DUE && event->hook_due.occasion.point == HOOK_NOTIFICATION) ||
           (event->type == EVENT_HOOK_STARTED && event->hook_started.point == HOOK_NOTIFICATION) ||
           (event->type == EVENT_HOOK_ENDED && event->hook_ended.point == HOOK_NOTIFICATION) ||
           (event->type == EVENT_NOTICE && strstr(event->notice.text, "Notification hook"));
}

static void judge(const event_t *event)
{
    static void (*const checks[EVENT_COUNT])(account_t *, const event_t *) = {
        [EVENT_SESSION_CREATED] = on_created,
        [EVENT_SESSION_UPDATED] = on_updated,
        [EVENT_SESSION_PAUSED] = on_paused,
        [EVENT_SESSION_UNPAUSED] = on_paused,
        [EVENT_TURN_STEERED] = on_steered,
        [EVENT_BUDGET_CHECKED] = on_checked,
        [EVENT_SUMMARY_DRAFTED] = pay,
        [EVENT_COMPACTED] = pay,
        [EVENT_MESSAGE_DISCARDED] = on_discarded,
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
        [EVENT_NOTE] = on_note,
        [EVENT_TEXT] = on_text,
        [EVENT_MESSAGE_ENDED] = on_message_ended,
        [EVENT_TOOL_CALLED] = on_called,
        [EVENT_REQUEST_OPENED] = on_opened,
        [EVENT_REQUEST_CLOSED] = on_closed,
        [EVENT_TOOL_STARTED] = on_started,
        [EVENT_TOOL_FINISHED] = on_finished,
        [EVENT_TASK_STARTED] = on_task_started,
        [EVENT_TASK_ENDED] = on_task_ended,
    };
    account_t *account = map_get(accounts, event->session);
    if (!account)
        map_put(accounts, event->session, account = arena_alloc(world.arena, sizeof *account));
    DEMAND(!account->turns[event->turn].ended || may_follow_end(event) ||
               is_of_checks_request(&account->events, event),
           "G3: seq %" PRId64 " comes after the end of its turn", event->seq);
    if (checks[event->type] && !event->copied)
        checks[event->type](account, event);
    if (!event->copied) {
        workspace_judge(&account->events, event);
        connections_judge(&account->events, event);
        hooks_judge(&account->events, event);
        jobs_judge(&account->events, event);
        merges_judge(&account->events, event);
        notifications_judge(&account->events, event);
    }
    *LIST_PUSH(world.arena, &account->events) = *event;
}

/* A wake-up is in the same commit as its task's end, so here it is either there or missing. */
static void check_wake_up(const event_t *last)
{
    const account_t *account = map_get(accounts, last->session);
    bool was_stopped = account->halted;
    LIST_EACH (event, &account->events)
        was_stopped |= event->type == EVENT_STOP || event->type == EVENT_TURN_ENDING;
    DEMAND(last->type != EVENT_TASK_ENDED || was_stopped || last->task_ended.call,
           "G17: a task's end woke nobody");
}

/* The stop of a turn reaches its subagents in the same commit. */
static void check_subagent(const account_t *account)
{
    const turn_account_t *job = &account->turns[1];
    if (!account->root || account == account->root || job->ended || job->stopped)
        return;
    const event_t *created = account->events.items;
    const account_t *parent = map_get(accounts, created->session_created.parent);
    int64_t turn = 0;
    LIST_EACH (event, &parent->events) {
        if (event->type == EVENT_AGENT_STARTED &&
            text_equal(event->agent_started.agent, created->session))
            turn = event->turn;
        DEMAND(!turn || event->type != EVENT_STOP || turn < event->stop.first ||
                   turn > event->stop.last,
               "G10: a subagent outlives the stop of its turn");
    }
}

void oracle_read(store_t *store)
{
    event_t event = {0};
    for (event_t next; store_get(store, store_key(world.arena, "log/", head + 1), &kind_event,
                                 &next, world.arena) == ROW_FOUND;
         event = next) {
        DEMAND(next.seq == ++head, "seq does not count the log");
        if (world.tracing) {
            buf_t line = {0};
            record_put_json(&line, &kind_event, &next);
            trace("LOG %.300s", buf_finish(&line, world.arena));
        }
        judge(&next);
    }
    purging = store_next(store, "gone/", NULL, world.arena);
    if (event.type)
        check_wake_up(&event);
    MAP_EACH (account_t, account, accounts, world.arena)
        check_subagent(account);
}

void oracle_check_effect(const char *id)
{
    const char *dot = strchr(id, '.');
    account_t *account = map_get(accounts, arena_copy(world.arena, id, (size_t)(dot - id)));
    if (account && dot[1] == 's') {
        jobs_check_effect(&account->events, dot + 1);
        return;
    }
    DEMAND(account && call_of(account, dot + 1)->started,
           "G8: %s took effect before its start was on disk", id);
}

const event_list_t *oracle_events(const char *session)
{
    static const event_list_t none;
    const account_t *account = map_get(accounts, session);
    return account ? &account->events : &none;
}

int64_t oracle_head(void)
{
    return head;
}

bool oracle_is_at_rest(void)
{
    MAP_EACH (account_t, account, accounts, world.arena) {
        for (int64_t turn = 1; turn <= account->turn_count; turn++)
            if (!account->turns[turn].ended)
                return false;
        if (account->open_tasks || account->open_agents || !jobs_are_done(&account->events) ||
            !merges_are_done(&account->events))
            return false;
    }
    return !purging;
}

void oracle_start(void)
{
    accounts = map_new();
    head = root_count = 0;
}

void oracle_stop(void)
{
    map_destroy(&accounts, NULL);
}
