/* The guarantees, checked on each event as it reaches the disk. It keeps its own account of each
 * session, and does not use the fold, which is among the things that it checks. */
#include "tests/sim/oracle/account.h"

#include "actors/registry/db/catalog.h"
#include "proto/base/text.h"
#include "tests/sim/streams/streams.h"

#include <inttypes.h>

static map_t *accounts;
static bool purging;
static int64_t head;
static int root_count;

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

/* Whether the event may come after the end of its turn. No turn waits for a Notification hook, or
 * for the notice that one has failed. */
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
    static check_fn *const *const tables[] = {turn_checks, reply_checks, call_checks};
    account_t *account = map_get(accounts, event->session);
    if (!account)
        map_put(accounts, event->session, account = arena_alloc(world.arena, sizeof *account));
    DEMAND(event->turn < TURN_COUNT_MAX, "a session has more turns than the oracle has room for");
    DEMAND(!account->turns[event->turn].ended || may_follow_end(event) ||
               is_of_checks_request(&account->events, event),
           "G3: seq %" PRId64 " comes after the end of its turn", event->seq);
    if (!event->copied) {
        if (event->type == EVENT_SESSION_CREATED)
            on_created(account, event);
        for (size_t i = 0; i < ARRAY_COUNT(tables); i++)
            if (tables[i][event->type])
                tables[i][event->type](account, event);
        workspace_judge(&account->events, event);
        connections_judge(&account->events, event);
        hooks_judge(&account->events, event);
        jobs_judge(&account->events, event);
        merges_judge(&account->events, event);
        notifications_judge(&account->events, event);
        streams_judge(&account->events, event);
    }
    *LIST_PUSH(world.arena, &account->events) = *event;
}

/* A wake-up is in the same commit as its task's end, so no commit leaves that end as a session's
 * latest event, unless the session was stopped or a call has told of the end. */
static void check_wake_up(const account_t *account)
{
    const event_t *last = account_latest(account);
    if (last->type != EVENT_TASK_ENDED || last->copied)
        return;
    bool was_stopped = account->halted;
    LIST_EACH (event, &account->events)
        was_stopped |= event->type == EVENT_STOP || event->type == EVENT_TURN_ENDING;
    DEMAND(was_stopped || last->task_ended.call, "G17: a task's end woke nobody");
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
    event_t event;
    while (store_get(store, store_key(world.arena, PREFIX_LOG, head + 1), &kind_event, &event,
                     world.arena) == ROW_FOUND) {
        DEMAND(event.seq == ++head, "seq does not count the log");
        if (world.tracing) {
            buf_t line = {0};
            record_put_json(&line, &kind_event, &event);
            trace("LOG %.300s", buf_finish(&line, world.arena));
        }
        judge(&event);
    }
    purging = store_next(store, PREFIX_GONE, NULL, world.arena);
    MAP_EACH (account_t, account, accounts, world.arena) {
        check_wake_up(account);
        check_subagent(account);
    }
}

void oracle_check_effect(const char *id)
{
    const char *dot = strchr(id, '.');
    account_t *account = map_get(accounts, arena_copy(world.arena, id, (size_t)(dot - id)));
    if (account && dot[1] == 's') {
        jobs_check_effect(&account->events, dot + 1);
        return;
    }
    DEMAND(account && account_call(account, dot + 1)->started,
           "G8: %s took effect before its start was on disk", id);
}

const event_list_t *oracle_events(const char *session)
{
    static const event_list_t none;
    const account_t *account = map_get(accounts, session);
    return account ? &account->events : &none;
}

const session_created_event_t *creation_of(const event_list_t *log)
{
    LIST_EACH (event, log)
        if (event->type == EVENT_SESSION_CREATED)
            return &event->session_created;
    return NULL;
}

const event_t *prompt_of(const event_list_t *log, int64_t turn)
{
    LIST_EACH (event, log)
        if (event->type == EVENT_PROMPT && event->turn == turn)
            return event;
    violated("turn %" PRId64 " has no prompt", turn);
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
    return !purging && streams_are_done();
}

bool oracle_is_stopped_or_ended(const char *session, int64_t turn)
{
    const account_t *account = map_get(accounts, session);
    return account->turns[turn].stopped || account->turns[turn].ended;
}

bool oracle_is_cut(const char *session, int64_t turn)
{
    const account_t *account = map_get(accounts, session);
    return oracle_is_stopped_or_ended(session, turn) || account->ending;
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
