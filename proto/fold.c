/* One row for each type of event: when it may come, and what it changes. */
#include "proto/base/text.h"
#include "proto/session.h"

#include <assert.h>
#include <string.h>

enum { TITLE_SIZE_MAX = 80 };

typedef const char *check_fn(const session_t *self, const event_t *event);
typedef void apply_fn(session_t *self, const event_t *event, arena_t *arena);

/* When an event may come. Each check gives the objection, or NULL. */

static const char *never(const session_t *self, const event_t *event)
{
    (void)self, (void)event;
    return "it is no event of the log";
}

static const char *if_idle(const session_t *self, const event_t *event)
{
    (void)event;
    return self->turns.count ? "a turn is open" : NULL;
}

static const char *if_kept(const session_t *self, const event_t *event)
{
    (void)event;
    return self->deleted ? "the session has been deleted" : NULL;
}

static const char *if_output_spent(const session_t *self, const event_t *event)
{
    (void)event;
    return session_output_is_spent(self) ? NULL
                                         : "the session's output is not waiting to be cleared";
}

static const char *if_next_turn(const session_t *self, const event_t *event)
{
    return event->turn == self->turn_count + 1 ? if_kept(self, event)
                                               : "it is not for the next turn";
}

static const char *if_current(const session_t *self, const event_t *event)
{
    const turn_t *turn = session_current(self);
    return turn && turn->turn == event->turn ? NULL : "its turn is not the current one";
}

static const char *if_going_on(const session_t *self, const event_t *event)
{
    return session_is_ending(self) ? "its turn is ending" : if_current(self, event);
}

static const char *if_promptable(const session_t *self, const event_t *event)
{
    if (!event->prompt.steer)
        return if_next_turn(self, event);
    const turn_t *turn = session_current(self);
    return self->run.started && !turn->shell && !turn->compact ? if_going_on(self, event)
                                                               : "no turn can be steered";
}

/* A hosted agent cannot be held in mid-turn, and what it does must still be logged. */
static const char *if_unpaused(const session_t *self, const event_t *event)
{
    return self->paused && !session_is_relayed(self) ? "the session is paused"
                                                     : if_going_on(self, event);
}

static const char *if_paused(const session_t *self, const event_t *event)
{
    (void)event;
    return self->paused ? NULL : "the session is not paused";
}

static const char *if_held(const session_t *self, const event_t *event)
{
    return session_is_held(self) || session_is_relayed(self) ? if_current(self, event)
                                                             : "no executor holds the turn";
}

static const char *if_between_calls(const session_t *self, const event_t *event)
{
    return self->calls.count && !session_is_hosted(self) ? "calls still lack their results"
                                                         : if_held(self, event);
}

static const char *if_stoppable(const session_t *self, const event_t *event)
{
    const char *task = event->stop.task;
    return !task || session_task(self, task) ? NULL : "the task is not running";
}

static const char *if_unprepared(const session_t *self, const event_t *event)
{
    const turn_t *turn = session_current(self);
    return turn && turn->prepare ? if_going_on(self, event) : "no turn waits to be prepared";
}

static const char *if_unmade(const session_t *self, const event_t *event)
{
    return session_awaits_worktree(self) ? if_going_on(self, event)
                                         : "no worktree waits to be made";
}

static const char *if_unsaved(const session_t *self, const event_t *event)
{
    const turn_t *turn = session_current(self);
    if (!turn || !turn->unsaved || session_awaits_worktree(self))
        return "no turn waits for a restore point";
    return if_going_on(self, event);
}

static const char *if_at_rest(const session_t *self, const event_t *event)
{
    if (self->chore.key)
        return "a rewind or a merge is under way";
    return self->deleted ? if_kept(self, event) : if_idle(self, event);
}

static const char *if_rewinding(const session_t *self, const event_t *event)
{
    bool ends = !self->chore.merge && text_equal(self->chore.key, event->rewind_ended.key);
    return ends || event->copied ? NULL : "that rewind is not under way";
}

static const char *if_merging(const session_t *self, const event_t *event)
{
    bool ends = self->chore.merge && text_equal(self->chore.key, event->merge_ended.key);
    return ends ? NULL : "that merge is not under way";
}

static const char *if_clearable(const session_t *self, const event_t *event)
{
    (void)event;
    return session_is_clearable(self) ? NULL : "the session is not waiting to be cleared away";
}

static const char *if_unlisted(const session_t *self, const event_t *event)
{
    const turn_t *turn = session_current(self);
    return turn && turn->unlisted ? if_going_on(self, event) : "no turn waits for its tools";
}

static const char *if_claimable(const session_t *self, const event_t *event)
{
    if (!session_may_go_on(self))
        return "the turn cannot be claimed now";
    if (self->run.started != (event->type == EVENT_TURN_RESUMED))
        return "a turn starts once, and then resumes";
    return if_current(self, event);
}

static const char *if_endable(const session_t *self, const event_t *event)
{
    const turn_t *turn = session_turn(self, event->turn);
    if (!turn || event->turn_ended.status < TURN_COMPLETED)
        return "it ends no open turn";
    return turn == session_current(self) && self->calls.count ? "calls still lack their results"
                                                              : NULL;
}

static const char *if_continuing(const session_t *self, const event_t *event)
{
    int64_t have = event->type == EVENT_TEXT ? self->run.text_size : self->run.thought_size;
    return event->text.offset == have ? if_between_calls(self, event)
                                      : "it does not continue the reply";
}

static const char *if_new_call(const session_t *self, const event_t *event)
{
    if (!event->tool_called.call || session_call(self, event->tool_called.call))
        return "the call has no id of its own";
    return if_held(self, event);
}

static const char *if_askable(const session_t *self, const event_t *event)
{
    if (event->request_opened.agent)
        return session_request(self, event->request_opened.request) ? "it is open already" : NULL;
    const call_t *call = session_call(self, event->request_opened.call);
    /* Some hosted agents say that a call is in progress before they ask. */
    bool may_ask =
        call && (session_is_hosted(self) ? call->phase != CALL_ASKING : call->phase == CALL_NEW);
    if (!may_ask || !session_call_is_due(self, call))
        return "the call is not waiting to be judged";
    return if_unpaused(self, event);
}

static const char *if_asking(const session_t *self, const event_t *event)
{
    const call_t *call = session_request(self, event->request_closed.request);
    if (!call)
        return "the request is not open";
    return call->agent ? NULL : if_current(self, event);
}

static const char *if_startable(const session_t *self, const event_t *event)
{
    const call_t *call = session_call(self, event->tool_started.call);
    if (!call || call->phase == CALL_STARTED || call->phase == CALL_ASKING ||
        !session_call_is_due(self, call))
        return "the call is not waiting to start";
    return if_unpaused(self, event);
}

static const char *if_finishable(const session_t *self, const event_t *event)
{
    const call_t *call = session_call(self, event->tool_finished.call);
    return call && call->phase != CALL_ASKING ? if_current(self, event)
                                              : "the call is not waiting for its result";
}

static const char *if_new_task(const session_t *self, const event_t *event)
{
    const call_t *call = session_call(self, event->task_started.call);
    if (!call || call->phase != CALL_STARTED || session_background(self, call->call))
        return "its call is not running";
    return if_current(self, event);
}

static const char *if_task_runs(const session_t *self, const event_t *event)
{
    bool ends = event->task_ended.status != TASK_RUNNING;
    return ends && session_task(self, event->task_ended.task) ? NULL : "it ends no running task";
}

static const char *if_strays_run(const session_t *self, const event_t *event)
{
    const background_t *running = session_background(self, event->strays_ended.call);
    return running && !running->task ? NULL : "the call left nothing running";
}

static const char *if_new_agent(const session_t *self, const event_t *event)
{
    const call_t *call = session_call(self, event->agent_started.call);
    if (!call || call->phase != CALL_STARTED || session_agent(self, event->agent_started.agent))
        return "its call is not running";
    return if_going_on(self, event);
}

static const char *if_agent_works(const session_t *self, const event_t *event)
{
    return session_agent(self, event->agent_ended.agent) ? NULL : "it ends no subagent at work";
}

/* What an event changes. */

static void add_all(str_list_t *list, const str_list_t *more, arena_t *arena)
{
    LIST_EACH (item, more)
        str_list_add(list, *item, arena);
}

static void on_created(session_t *self, const event_t *event, arena_t *arena)
{
    const session_created_event_t *created = &event->session_created;
    *self = (session_t){
        .id = event->session,
        .name = created->name,
        .cwd = created->cwd,
        .root = created->root,
        .model = created->model,
        .agent = created->agent,
        .mode = created->mode,
        .worktree = created->worktree,
        .created = event->time,
        .budget = created->budget,
        .parent = created->parent,
    };
    add_all(&self->allow, &created->allow, arena);
    add_all(&self->deny, &created->deny, arena);
}

static void on_updated(session_t *self, const event_t *event, arena_t *arena)
{
    const session_updated_event_t *updated = &event->session_updated;
    if (updated->model)
        self->model = updated->model;
    if (updated->mode)
        self->mode = updated->mode;
    add_all(&self->allow, &updated->allow, arena);
    add_all(&self->deny, &updated->deny, arena);
    if (updated->budget.cost.known)
        self->budget.cost = updated->budget.cost;
    if (updated->budget.time_ms.known)
        self->budget.time_ms = updated->budget.time_ms;
}

static void on_paused(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    self->paused = event->type == EVENT_SESSION_PAUSED;
    self->pause_ends = self->paused ? event->session_paused.until : 0;
    self->unpauses += !self->paused;
}

static void on_copied(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    self->model = event->session_copied.model;
}

static void on_deleted(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    self->deleted = self->halted = true;
    self->pause_ends = 0;
    LIST_EACH (agent, &self->agents)
        agent->doomed = true;
    LIST_EACH (turn, &self->turns)
        turn->stopped = true;
    LIST_EACH (running, &self->background)
        running->doomed = true;
}

static void on_files_cleared(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    self->cleared = true;
}

static void on_settings(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    self->settings = event->seq;
}

static void on_granted(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    self->granted = event->rules_granted.rules;
}

static void on_servers(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    if (!event->copied)
        self->servers = event->servers_given.hash;
}

static void on_prompt(session_t *self, const event_t *event, arena_t *arena)
{
    const prompt_event_t *prompt = &event->prompt;
    if (text_equal(prompt->origin, ORIGIN_USER) || text_equal(prompt->origin, ORIGIN_ANSWER))
        self->halted = false;
    self->run.steered |= prompt->steer;
    if (prompt->steer)
        return;
    self->turn_count = event->turn;
    *LIST_PUSH(arena, &self->turns) = (turn_t){
        .turn = event->turn,
        .settings = self->settings,
        .prompt = event->seq,
        .shell = prompt->shell,
        .compact = prompt->compact,
        .unattended = prompt->unattended,
        .prepare = prompt->prepare,
        .unsaved = prompt->versioned && !self->parent,
        .servers = prompt->servers,
        .unlisted = prompt->servers,
        .woken = text_equal(prompt->origin, ORIGIN_TASK) ||
                 (text_equal(prompt->origin, ORIGIN_AGENT) && event->turn > 1),
    };
    if (prompt->versioned && !self->versioned && !event->copied)
        self->versioned = event->turn;
    if (!self->title && !text_is_blank(prompt->text))
        self->title = text_line(arena, prompt->text, TITLE_SIZE_MAX);
}

static void on_stop(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    const stop_event_t *stop = &event->stop;
    if (stop->task) {
        session_task(self, stop->task)->doomed = true;
        return;
    }
    self->halted = true;
    /* A wake-up that is still queued would revive what the user has just stopped. */
    LIST_EACH (turn, &self->turns)
        turn->stopped |= (turn->turn >= stop->first && turn->turn <= stop->last) ||
                         (turn->woken && (turn != self->turns.items || !self->run.started));
    LIST_EACH (running, &self->background)
        running->doomed |= stop->tasks && running->turn <= stop->last;
    LIST_EACH (agent, &self->agents)
        agent->doomed |= agent->turn >= stop->first && agent->turn <= stop->last;
}

static void on_prepared(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    session_current(self)->prepare = false;
    self->instructed = true;
}

static void on_worktree(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    self->worktree.base = event->worktree_made.base;
}

static void on_saved(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    session_current(self)->unsaved = false;
}

static void on_chore(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    self->chore = (chore_t){.seq = event->seq, .time = event->time, .last = self->turn_count};
    self->chore.merge = event->type == EVENT_MERGE_STARTED;
    self->chore.key = self->chore.merge ? event->merge_started.key : event->rewind_started.key;
    if (!self->chore.merge)
        self->chore.goal = event->rewind_started.goal;
}

static void on_rewound(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    const rewind_ended_event_t *ended = &event->rewind_ended;
    /* One that failed half way can be undone as well. A copy has no hold on its source's files. */
    if (!event->copied && (!ended->failure || ended->saved)) {
        self->undo =
            (goal_t){ended->saved, self->chore.goal.chat && !ended->failure, self->rewound};
        self->undo_last = self->chore.last;
    }
    self->rewound = ended->rewound;
    self->chore = (chore_t){0};
}

static void on_merged(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    self->chore = (chore_t){0};
}

static void on_cleared(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    self->versioned = 0;
}

static void on_listed(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    session_current(self)->unlisted = false;
    self->listed = event->tools_listed.hash;
}

/* What the holder sent for the position before this one no longer counts. */
static void advance(session_t *self)
{
    self->position++;
    self->run.text_size = self->run.thought_size = 0;
}

static void let_go(session_t *self)
{
    self->run.instance = NULL;
    self->epoch++;
    advance(self);
}

static void on_claimed(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    self->executor = event->turn_started.executor;
    self->run.instance = session_is_hosted(self) ? NULL : event->turn_started.instance;
    self->run.started = true;
    self->run.until = 0;
    self->run.since = event->time;
    self->epoch++;
    advance(self);
}

static void on_hosting(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    self->hosting = event->type == EVENT_HOSTING_STARTED && !event->copied;
}

static void on_released(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    let_go(self);
    self->run.until = event->turn_released.until;
    self->run.failures += event->turn_released.reason == REASON_RETRY;
}

static void on_interrupted(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    let_go(self);
    self->run.interruptions++;
}

static void doom_strays(session_t *self, int64_t turn, turn_status_t status)
{
    LIST_EACH (running, &self->background)
        running->doomed |= status == TURN_STOPPED && !running->task && running->turn == turn;
}

static void on_ending(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    const turn_ending_event_t *ending = &event->turn_ending;
    let_go(self);
    self->run.ending = (outcome_t){event->turn, ending->status, ending->reason, ending->message};
    self->run.until = event->time + ENDING_GRACE_MS;
    LIST_EACH (agent, &self->agents)
        agent->doomed |= !agent->background;
    doom_strays(self, event->turn, ending->status);
}

static void on_ended(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    const turn_ended_event_t *ended = &event->turn_ended;
    turn_t *turn = session_turn(self, event->turn);
    if (turn == session_current(self)) {
        let_go(self);
        self->run = (run_t){0};
    }
    LIST_DROP(&self->turns, turn);
    doom_strays(self, event->turn, ended->status);
    if (event->turn > self->last.turn)
        self->last = (outcome_t){event->turn, ended->status, ended->reason, ended->message};
}

static void on_context(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    advance(self);
}

static void on_steered(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    advance(self);
    self->run.steered = false;
}

static void on_checked(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    advance(self);
    self->run.cleared = self->position;
}

static void on_overflowed(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    advance(self);
    self->run.overflowed = true;
    self->run.overflows += event->overflowed.summarising;
}

static void on_piece(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    int64_t *size = event->type == EVENT_TEXT ? &self->run.text_size : &self->run.thought_size;
    *size += (int64_t)strlen(event->text.text);
}

/* Counts come from a provider, and a wild one must not make the sum too large to be stored. */
static int64_t add_tokens(int64_t sum, int64_t more)
{
    return more > 0 && more <= INT32_MAX ? sum + more : sum;
}

static void add_usage(usage_t *sum, const usage_t *more)
{
    sum->input = add_tokens(sum->input, more->input);
    sum->output = add_tokens(sum->output, more->output);
    sum->cached = add_tokens(sum->cached, more->cached);
    sum->cache_write = add_tokens(sum->cache_write, more->cache_write);
}

static void add_cost(int64_t *replies, dollars_t *sum, dollars_t more)
{
    bool known = more.known && (sum->known || !*replies);
    *sum = (dollars_t){known, known ? sum->value + more.value : 0};
    ++*replies;
}

static void spend(session_t *self, dollars_t cost)
{
    if (cost.known)
        self->spent = (dollars_t){true, self->spent.value + cost.value};
}

/* A copy has been paid for in the session that it comes from. */
static void on_replied(session_t *self, const event_t *event, const usage_t *usage, dollars_t cost)
{
    advance(self);
    self->run.interruptions = self->run.failures = self->run.overflows = 0;
    self->run.overflowed = false;
    self->run.compacted = event->type == EVENT_COMPACTED;
    add_usage(&self->run.usage, usage);
    add_cost(&self->run.replies, &self->run.cost, cost);
    if (event->copied)
        return;
    add_usage(&self->usage, usage);
    add_cost(&self->replies, &self->cost, cost);
    spend(self, cost);
}

static void on_message_ended(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    const message_ended_event_t *ended = &event->message_ended;
    /* A hosted agent gives its usage and cost for a whole turn, with the last reply. */
    if (self->agent && !ended->finish) {
        advance(self);
        return;
    }
    on_replied(self, event, &ended->usage, ended->cost);
    self->context = add_tokens(add_tokens(0, ended->usage.input), ended->usage.output);
}

static void on_compacted(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    on_replied(self, event, &event->compacted.usage, event->compacted.cost);
    self->context = 0;
    self->instructed = false;
}

static void on_agent_started(session_t *self, const event_t *event, arena_t *arena)
{
    const agent_started_event_t *started = &event->agent_started;
    *LIST_PUSH(arena, &self->agents) =
        (agent_t){started->agent, started->call, event->turn, started->background, false};
}

static void on_agent_spent(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    const agent_spent_event_t *spent = &event->agent_spent;
    if (event->copied)
        return;
    if (spent->cost.known || spent->unpriced)
        add_cost(&self->replies, &self->cost, spent->unpriced ? (dollars_t){0} : spent->cost);
    spend(self, spent->cost);
    self->active_ms += spent->active_ms;
}

static void on_agent_ended(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    LIST_DROP(&self->agents, session_agent(self, event->agent_ended.agent));
}

static void on_called(session_t *self, const event_t *event, arena_t *arena)
{
    advance(self);
    self->call_count++;
    *LIST_PUSH(arena, &self->calls) = (call_t){
        .call = event->tool_called.call,
        .name = event->tool_called.name,
        .seq = event->seq,
        .phase = CALL_NEW,
    };
}

static void on_opened(session_t *self, const event_t *event, arena_t *arena)
{
    const request_opened_event_t *opened = &event->request_opened;
    call_t *call =
        opened->agent ? LIST_PUSH(arena, &self->relayed) : session_call(self, opened->call);
    if (opened->agent)
        *call = (call_t){.call = opened->call, .name = "agent", .agent = opened->agent};
    call->phase = CALL_ASKING;
    call->request = opened->request;
    call->kind = opened->kind;
    call->summary = opened->summary;
    call->opened = event->seq;
}

/* Any answer but these two is followed at once by the call's result. */
static void on_closed(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    const char *answer = event->request_closed.answer;
    call_t *call = session_request(self, event->request_closed.request);
    if (call->agent) {
        LIST_DROP(&self->relayed, call);
        return;
    }
    bool allowed = text_equal(answer, ANSWER_ALLOW) || text_equal(answer, ANSWER_ALWAYS);
    *call = (call_t){.call = call->call,
                     .name = call->name,
                     .seq = call->seq,
                     .ledger = call->ledger,
                     .phase = call->ledger ? CALL_STARTED
                              : allowed    ? CALL_ALLOWED
                                           : CALL_NEW};
}

static void on_started(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    call_t *call = session_call(self, event->tool_started.call);
    call->phase = CALL_STARTED;
    call->ledger = event->tool_started.ledger;
}

static void on_finished(session_t *self, const event_t *event, arena_t *arena)
{
    call_t *call = session_call(self, event->tool_finished.call);
    if (event->tool_finished.strays && !session_background(self, call->call))
        *LIST_PUSH(arena, &self->background) =
            (background_t){.call = call->call, .turn = event->turn, .ledger = call->ledger};
    LIST_DROP(&self->calls, call);
}

static void on_task_started(session_t *self, const event_t *event, arena_t *arena)
{
    const call_t *call = session_call(self, event->task_started.call);
    /* The user stopped the turn before hearing of this task, and so could not have spared it. */
    *LIST_PUSH(arena, &self->background) = (background_t){
        call->call, event->task_started.task, event->turn, call->ledger, session_is_ending(self)};
}

static void on_task_ended(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    background_t *running = session_task(self, event->task_ended.task);
    if (event->task_ended.strays)
        running->task = NULL;
    else
        LIST_DROP(&self->background, running);
}

static void on_strays_ended(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    LIST_DROP(&self->background, session_background(self, event->strays_ended.call));
}

static const struct {
    check_fn *check; /* NULL: at any time */
    apply_fn *apply; /* NULL: it changes only the revision */
} rows[EVENT_COUNT] = {
    [EVENT_UNKNOWN] = {never, NULL},
    [EVENT_SESSION_CREATED] = {NULL, on_created},
    [EVENT_SESSION_UPDATED] = {NULL, on_updated},
    [EVENT_SESSION_COPIED] = {if_idle, on_copied},
    [EVENT_SESSION_DELETED] = {if_kept, on_deleted},
    [EVENT_FILES_CLEARED] = {if_output_spent, on_files_cleared},
    [EVENT_SETTINGS] = {NULL, on_settings},
    [EVENT_RULES_GRANTED] = {NULL, on_granted},
    [EVENT_SERVERS_GIVEN] = {if_idle, on_servers},
    [EVENT_SESSION_PAUSED] = {if_kept, on_paused},
    [EVENT_SESSION_UNPAUSED] = {if_paused, on_paused},
    [EVENT_PROMPT] = {if_promptable, on_prompt},
    [EVENT_STOP] = {if_stoppable, on_stop},
    [EVENT_TURN_PREPARED] = {if_unprepared, on_prepared},
    [EVENT_WORKTREE_MADE] = {if_unmade, on_worktree},
    [EVENT_TURN_SAVED] = {if_unsaved, on_saved},
    [EVENT_REWIND_STARTED] = {if_at_rest, on_chore},
    [EVENT_REWIND_ENDED] = {if_rewinding, on_rewound},
    [EVENT_MERGE_STARTED] = {if_at_rest, on_chore},
    [EVENT_MERGE_ENDED] = {if_merging, on_merged},
    [EVENT_WORKSPACE_CLEARED] = {if_clearable, on_cleared},
    [EVENT_TOOLS_LISTED] = {if_unlisted, on_listed},
    [EVENT_HOSTING_STARTED] = {NULL, on_hosting},
    [EVENT_HOSTING_ENDED] = {NULL, on_hosting},
    [EVENT_TURN_STARTED] = {if_claimable, on_claimed},
    [EVENT_TURN_RESUMED] = {if_claimable, on_claimed},
    [EVENT_TURN_RELEASED] = {if_held, on_released},
    [EVENT_TURN_INTERRUPTED] = {if_held, on_interrupted},
    [EVENT_TURN_ENDING] = {if_going_on, on_ending},
    [EVENT_TURN_ENDED] = {if_endable, on_ended},
    [EVENT_TURN_STEERED] = {if_between_calls, on_steered},
    [EVENT_BUDGET_CHECKED] = {if_between_calls, on_checked},
    [EVENT_CONTEXT] = {if_between_calls, on_context},
    [EVENT_OVERFLOWED] = {if_between_calls, on_overflowed},
    [EVENT_IMAGES_DROPPED] = {if_between_calls, NULL},
    [EVENT_COMPACTED] = {if_between_calls, on_compacted},
    [EVENT_TEXT] = {if_continuing, on_piece},
    [EVENT_THOUGHT] = {if_continuing, on_piece},
    [EVENT_MESSAGE_ENDED] = {if_between_calls, on_message_ended},
    [EVENT_TOOL_CALLED] = {if_new_call, on_called},
    [EVENT_REQUEST_OPENED] = {if_askable, on_opened},
    [EVENT_REQUEST_CLOSED] = {if_asking, on_closed},
    [EVENT_TOOL_STARTED] = {if_startable, on_started},
    [EVENT_TOOL_FINISHED] = {if_finishable, on_finished},
    [EVENT_STRAYS_ENDED] = {if_strays_run, on_strays_ended},
    [EVENT_TASK_STARTED] = {if_new_task, on_task_started},
    [EVENT_TASK_ENDED] = {if_task_runs, on_task_ended},
    [EVENT_AGENT_STARTED] = {if_new_agent, on_agent_started},
    [EVENT_AGENT_SPENT] = {NULL, on_agent_spent},
    [EVENT_AGENT_ENDED] = {if_agent_works, on_agent_ended},
    [EVENT_NOTICE] = {if_current, NULL},
    [EVENT_TOOL_PRINTED] = {never, NULL},
    [EVENT_DAMAGED] = {never, NULL},
};

const char *session_objection(const session_t *self, const event_t *event)
{
    if ((self->id == NULL) != (event->type == EVENT_SESSION_CREATED))
        return "a session is created once, before all else";
    return rows[event->type].check ? rows[event->type].check(self, event) : NULL;
}

/* Time counts while a turn is held, so a wait for a person is left out. What the holder logs shows
 * that it was at work all along. A hold that ends may have outlasted its host. */
static void count_time(session_t *self, const event_t *event)
{
    bool counts = event->type == EVENT_BUDGET_CHECKED || event->type == EVENT_MESSAGE_ENDED ||
                  event->type == EVENT_COMPACTED || event_may_end_hold(event);
    if (!counts || !session_is_held(self) || event->copied)
        return;
    int64_t worked_ms = event->time - self->run.since - event->away_ms;
    self->active_ms += worked_ms > 0 ? worked_ms : 0;
    self->run.since = event->time;
}

void session_apply(session_t *self, const event_t *event, arena_t *arena)
{
    assert(!session_objection(self, event) && event->seq > self->revision);
    count_time(self, event);
    if (rows[event->type].apply)
        rows[event->type].apply(self, event, arena);
    self->revision = event->seq;
    self->updated = event->time;
}
