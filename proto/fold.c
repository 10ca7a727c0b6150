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

static const char *if_held(const session_t *self, const event_t *event)
{
    return session_is_held(self) ? if_current(self, event) : "no executor holds the turn";
}

static const char *if_between_calls(const session_t *self, const event_t *event)
{
    return self->calls.count ? "calls still lack their results" : if_held(self, event);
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
    return event->copied || session_awaits_worktree(self) ? if_going_on(self, event)
                                                          : "no worktree waits to be made";
}

static const char *if_unsaved(const session_t *self, const event_t *event)
{
    const turn_t *turn = session_current(self);
    if (!event->copied && (!turn || !turn->unsaved || session_awaits_worktree(self)))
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
    return ends || event->copied ? NULL : "that merge is not under way";
}

static const char *if_clearable(const session_t *self, const event_t *event)
{
    (void)event;
    return session_is_clearable(self) ? NULL : "the session is not waiting to be cleared away";
}

static const char *if_claimable(const session_t *self, const event_t *event)
{
    if (!session_is_claimable(self))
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
    const call_t *call = session_call(self, event->request_opened.call);
    if (!call || call->phase != CALL_NEW || !session_call_is_due(self, call))
        return "the call is not waiting to be judged";
    return if_going_on(self, event);
}

static const char *if_asking(const session_t *self, const event_t *event)
{
    return session_request(self, event->request_closed.request) ? if_current(self, event)
                                                                : "the request is not open";
}

static const char *if_startable(const session_t *self, const event_t *event)
{
    const call_t *call = session_call(self, event->tool_started.call);
    if (!call || call->phase == CALL_STARTED || call->phase == CALL_ASKING ||
        !session_call_is_due(self, call))
        return "the call is not waiting to start";
    return if_going_on(self, event);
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
        .mode = created->mode,
        .worktree = created->worktree,
        .created = event->time,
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
}

static void on_deleted(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    self->deleted = self->halted = true;
    LIST_EACH (turn, &self->turns)
        turn->stopped = true;
    LIST_EACH (running, &self->background)
        running->doomed = true;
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
    self->servers = event->servers_given.hash;
}

static void on_prompt(session_t *self, const event_t *event, arena_t *arena)
{
    const prompt_event_t *prompt = &event->prompt;
    self->turn_count = event->turn;
    *LIST_PUSH(arena, &self->turns) = (turn_t){
        .turn = event->turn,
        .settings = self->settings,
        .shell = prompt->shell,
        .unattended = prompt->unattended,
        .prepare = prompt->prepare,
        .unsaved = prompt->versioned,
        .woken = text_equal(prompt->origin, ORIGIN_TASK),
    };
    if (text_equal(prompt->origin, ORIGIN_USER) || text_equal(prompt->origin, ORIGIN_ANSWER))
        self->halted = false;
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
}

static void on_prepared(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    session_current(self)->prepare = false;
    self->instructed = true;
}

/* A copy has its source's conversation, and no hold on its source's files: so of the events about
 * the workspace, only the turns that a rewind left out mean anything in one. */

static void on_worktree(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    if (!event->copied)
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
    if (event->copied)
        return;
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
    /* One that failed half way can be undone as well. */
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
    self->run.instance = event->turn_started.instance;
    self->run.started = true;
    self->run.until = 0;
    self->epoch++;
    advance(self);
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

static void tally(int64_t *replies, usage_t *usage, dollars_t *cost,
                  const message_ended_event_t *ended)
{
    usage->input = add_tokens(usage->input, ended->usage.input);
    usage->output = add_tokens(usage->output, ended->usage.output);
    usage->cached = add_tokens(usage->cached, ended->usage.cached);
    usage->cache_write = add_tokens(usage->cache_write, ended->usage.cache_write);
    bool known = ended->cost.known && (cost->known || !*replies);
    *cost = (dollars_t){known, known ? cost->value + ended->cost.value : 0};
    ++*replies;
}

static void on_message_ended(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    const message_ended_event_t *ended = &event->message_ended;
    advance(self);
    self->run.interruptions = self->run.failures = 0;
    self->context = add_tokens(add_tokens(0, ended->usage.input), ended->usage.output);
    tally(&self->run.replies, &self->run.usage, &self->run.cost, ended);
    tally(&self->replies, &self->usage, &self->cost, ended);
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
    (void)arena;
    call_t *call = session_call(self, event->request_opened.call);
    call->phase = CALL_ASKING;
    call->request = event->request_opened.request;
    call->kind = event->request_opened.kind;
    call->summary = event->request_opened.summary;
    call->opened = event->seq;
}

/* Any answer but these two is followed at once by the call's result. */
static void on_closed(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    const char *answer = event->request_closed.answer;
    call_t *call = session_request(self, event->request_closed.request);
    bool allowed = text_equal(answer, ANSWER_ALLOW) || text_equal(answer, ANSWER_ALWAYS);
    *call = (call_t){.call = call->call,
                     .name = call->name,
                     .seq = call->seq,
                     .phase = allowed ? CALL_ALLOWED : CALL_NEW};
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
    [EVENT_SESSION_DELETED] = {if_kept, on_deleted},
    [EVENT_SETTINGS] = {NULL, on_settings},
    [EVENT_RULES_GRANTED] = {NULL, on_granted},
    [EVENT_SERVERS_GIVEN] = {if_idle, on_servers},
    [EVENT_PROMPT] = {if_next_turn, on_prompt},
    [EVENT_STOP] = {if_stoppable, on_stop},
    [EVENT_TURN_PREPARED] = {if_unprepared, on_prepared},
    [EVENT_WORKTREE_MADE] = {if_unmade, on_worktree},
    [EVENT_TURN_SAVED] = {if_unsaved, on_saved},
    [EVENT_REWIND_STARTED] = {if_at_rest, on_chore},
    [EVENT_REWIND_ENDED] = {if_rewinding, on_rewound},
    [EVENT_MERGE_STARTED] = {if_at_rest, on_chore},
    [EVENT_MERGE_ENDED] = {if_merging, on_merged},
    [EVENT_WORKSPACE_CLEARED] = {if_clearable, on_cleared},
    [EVENT_TURN_STARTED] = {if_claimable, on_claimed},
    [EVENT_TURN_RESUMED] = {if_claimable, on_claimed},
    [EVENT_TURN_RELEASED] = {if_held, on_released},
    [EVENT_TURN_INTERRUPTED] = {if_held, on_interrupted},
    [EVENT_TURN_ENDING] = {if_going_on, on_ending},
    [EVENT_TURN_ENDED] = {if_endable, on_ended},
    [EVENT_CONTEXT] = {if_between_calls, on_context},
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
    [EVENT_NOTICE] = {if_current, NULL},
    [EVENT_DAMAGED] = {never, NULL},
};

const char *session_objection(const session_t *self, const event_t *event)
{
    if ((self->id == NULL) != (event->type == EVENT_SESSION_CREATED))
        return "a session is created once, before all else";
    return rows[event->type].check ? rows[event->type].check(self, event) : NULL;
}

void session_apply(session_t *self, const event_t *event, arena_t *arena)
{
    assert(!session_objection(self, event) && event->seq > self->revision);
    if (rows[event->type].apply)
        rows[event->type].apply(self, event, arena);
    self->revision = event->seq;
    self->updated = event->time;
}
