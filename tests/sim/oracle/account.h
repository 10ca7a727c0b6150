/* The oracle's own account of a session, and the tables of checks that keep it. */
#pragma once

#include "tests/sim/sim.h"

enum { TURN_COUNT_MAX = 64, CALL_COUNT_MAX = 512 };

typedef struct {
    bool woken, started, stopped, ended;
    bool completed; /* by its executor, before the wait for its hooks or its restore point */
    bool hosted;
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

/* Judges an event, which is not yet among the account's, and brings the account up to date. */
typedef void check_fn(account_t *account, const event_t *event);

/* By the event's type: turns.c, replies.c and calls.c. */
extern check_fn *const turn_checks[EVENT_COUNT];
extern check_fn *const reply_checks[EVENT_COUNT];
extern check_fn *const call_checks[EVENT_COUNT];

/* By the id of a call or of its task. */
call_account_t *account_call(account_t *account, const char *id);

static inline const event_t *account_latest(const account_t *account)
{
    return &account->events.items[account->events.count - 1];
}
