/* The fold's second half: what each type of event changes, once validate.c has accepted it. */
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/session/connections.h"
#include "proto/session/repeats.h"
#include "proto/session/session.h"

#include <assert.h>
#include <string.h>

enum { TITLE_SIZE_MAX = 80, RETRY_LATE_MAX_MS = 60 * SECOND_MS };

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
        .effort = created->effort,
        .fallback = created->fallback,
        .worktree = created->worktree,
        .created = event->time,
        .budget = created->budget,
        .parent = created->parent,
        .branch = created->branch,
        .ancestor = created->ancestor,
        .sandbox_chosen = created->sandbox,
    };
    add_all(&self->granted_here, &created->granted, arena);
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
    if (updated->effort)
        self->effort = updated->effort;
    if (updated->fallback.count)
        self->fallback = updated->fallback;
    if (updated->sandbox)
        self->sandbox_chosen = updated->sandbox;
    add_all(&self->granted_here, &updated->granted, arena);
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
    self->run.failing_since = 0; /* a pause is no part of an outage */
}

static void on_copied(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    self->model = event->session_copied.model;
    self->seen = event->session_copied.seen;
}

static void on_deleted(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    self->deleted = self->wake_ups_off = true;
    self->forced = event->session_deleted.force;
    self->pause_ends = 0;
    LIST_EACH (agent, &self->subagents)
        agent->stopping = true;
    LIST_EACH (turn, &self->turns)
        turn->stopped = true;
    LIST_EACH (running, &self->background)
        running->stopping = true;
}

static void on_files_cleared(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    self->files_cleared = true;
}

static void on_settings(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    self->settings = event->seq;
    self->sandbox_set = event->settings.settings.sandbox.state;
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
        self->wake_ups_off = false;
    self->run.steered |= prompt->steer;
    self->run.steers += prompt->steer;
    if (prompt->steer)
        return;
    self->turn_count = event->turn;
    self->had_servers |= prompt->servers;
    *LIST_PUSH(arena, &self->turns) = (turn_t){
        .turn = event->turn,
        .settings = self->settings,
        .prompt = event->seq,
        .shell = prompt->shell,
        .compact = prompt->compact,
        .unattended = prompt->unattended,
        .detached = prompt->detached,
        .pending = {[PREP_FOLDER] = prompt->prepare,
                    [PREP_POINT] = prompt->versioned && !self->parent,
                    [PREP_TOOLS] = prompt->servers},
        .servers = prompt->servers,
        .woken = event_is_wake_up(event),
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
        session_task(self, stop->task)->stopping = true;
        return;
    }
    self->wake_ups_off = true;
    /* A wake-up that is still queued would revive what the user has just stopped. */
    LIST_EACH (turn, &self->turns)
        turn->stopped |= (turn->turn >= stop->first && turn->turn <= stop->last) ||
                         (turn->woken && (turn != self->turns.items || !self->run.started));
    LIST_EACH (running, &self->background)
        running->stopping |= stop->tasks && running->turn <= stop->last;
    LIST_EACH (agent, &self->subagents)
        agent->stopping |= agent->turn >= stop->first && agent->turn <= stop->last;
}

static void on_prepared(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    self->instructed = true;
}

static void on_worktree(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    self->worktree.base = event->worktree_made.base;
}

static void on_moved(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    self->cwd = event->worktree_moved.cwd;
    self->root = event->worktree_moved.root;
    self->worktree = event->worktree_moved.worktree;
}

static void on_saved(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    if (event->turn_saved.branch)
        self->branch = event->turn_saved.branch;
    if (event->turn_saved.paired)
        self->recording =
            (recording_t){event->turn, event->turn_saved.tree, self->run.began, event->seq};
}

static void on_recorded(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    self->recording.opened = 0;
    if (event->turn == self->informed && !ranges_contain(&self->rewound, event->turn))
        self->seen = event->turn_recorded.tree;
}

/* What a subagent does after its parent's turn has ended still counts as that turn's work. */
static void reopen_recording(session_t *self, const event_t *event)
{
    if (self->recording.turn)
        self->recording.opened = event->seq;
}

static void on_operation(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    self->operation =
        (operation_t){.seq = event->seq, .time = event->time, .last = self->turn_count};
    self->operation.merge = event->type == EVENT_MERGE_STARTED;
    self->operation.key =
        self->operation.merge ? event->merge_started.key : event->rewind_started.key;
    if (self->operation.merge)
        self->operation.no_verify = event->merge_started.no_verify;
    else
        self->operation.goal = event->rewind_started.goal;
}

static void on_rewound(session_t *self, const event_t *event, arena_t *arena)
{
    const rewind_ended_event_t *ended = &event->rewind_ended;
    const goal_t *goal = &self->operation.goal;
    /* A rewind that failed half way can be undone too. A fork cannot undo its source's rewind. */
    if (!event->copied && (!ended->failure || ended->saved)) {
        self->undo = (goal_t){ended->saved, goal->chat && !ended->failure, self->rewound,
                              .reverted = self->reverted};
        if (ended->saved && ended->restored)
            *LIST_PUSH(arena, &self->undo.changesets) =
                (changeset_t){ended->saved, .to = ended->restored};
        self->undo_last = self->operation.last;
    }
    if (goal->tree && !ended->failure)
        self->reverted = goal->reverted;
    if (ended->seen)
        self->seen = ended->seen;
    self->rewound = ended->rewound;
    self->operation = (operation_t){0};
}

static void on_merged(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    self->operation = (operation_t){0};
}

static void on_cleared(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    self->versioned = 0;
}

static void on_listed(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    self->listed = event->tools_listed.hash;
}

/* Moves to the next position, so that what the executor sent for the last one is refused. */
static void advance(session_t *self)
{
    self->position++;
    self->run.text_size = self->run.thought_size = 0;
}

static void end_lease(session_t *self)
{
    self->run.instance = NULL;
    self->epoch++;
    advance(self);
}

static void on_leased(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    self->executor = event->turn_started.executor;
    self->run.instance = session_is_hosted(self) ? NULL : event->turn_started.instance;
    if (!self->run.started)
        self->run.began = event->seq;
    if (!self->run.started && !session_current(self)->woken && !session_current(self)->compact)
        repeats_reset(&self->repeats);
    if (!self->run.started && self->subagents.count)
        reopen_recording(self, event);
    /* The time for which the host was down or asleep is no part of an outage. */
    int64_t late_ms = event->time - self->run.until;
    if (self->run.failing_since && self->run.until && late_ms > RETRY_LATE_MAX_MS)
        self->run.failing_since += late_ms;
    self->run.started = true;
    self->run.until = 0;
    self->run.retry_cause = NULL;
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
    end_lease(self);
    self->run.until = event->turn_released.until;
    self->run.retry_cause = event->turn_released.cause;
    if (event->turn_released.reason != REASON_RETRY || event->turn_released.unsent)
        return;
    self->run.failures++;
    if (!self->run.failing_since)
        self->run.failing_since = event->time;
}

static void on_fell_back(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    const turn_fell_back_event_t *moved = &event->turn_fell_back;
    run_t *run = &self->run;
    advance(self);
    if (moved->outage && !run->left_in_outage.known)
        run->left_in_outage = (maybe_t){true, run->fallback};
    run->went_back = moved->fallback < run->fallback && !moved->circling;
    run->circling |= moved->circling;
    run->fallback = moved->fallback;
    if (!run->circling)
        run->failures = run->failing_since = 0;
}

static void on_interrupted(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    end_lease(self);
    self->run.interruptions++;
}

static void stop_strays(session_t *self, int64_t turn, turn_status_t status)
{
    LIST_EACH (running, &self->background)
        running->stopping |= status == TURN_STOPPED && !running->task && running->turn == turn;
}

static void on_ending(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    const turn_ending_event_t *ending = &event->turn_ending;
    const turn_closing_event_t *closing = &event->turn_closing;
    bool closes = event->type == EVENT_TURN_CLOSING;
    end_lease(self);
    if (!session_is_ending(self))
        self->run.until = event->time + ENDING_GRACE_MS;
    self->run.ending =
        closes ? (outcome_t){event->turn, closing->status, closing->reason, closing->message}
               : (outcome_t){event->turn, ending->status, ending->reason, ending->message};
    self->run.closing |= closes;
    LIST_EACH (agent, &self->subagents)
        agent->stopping |= !agent->background;
    stop_strays(self, event->turn, self->run.ending.status);
}

/* Nothing wakes the session until a person speaks, unless one has a prompt in the queue already. */
static void halt(session_t *self)
{
    repeats_reset(&self->repeats);
    LIST_EACH (turn, &self->turns)
        if (!turn->woken)
            return;
    self->wake_ups_off = true;
    LIST_EACH (turn, &self->turns)
        turn->stopped = true;
}

static void add_refused(range_list_t *refused, int64_t turn, arena_t *arena)
{
    if (refused->count && refused->items[refused->count - 1].last == turn - 1) {
        refused->items[refused->count - 1].last = turn;
        return;
    }
    if (refused->count == REWOUND_COUNT_MAX)
        LIST_DROP(refused, refused->items);
    *LIST_PUSH(arena, refused) = (range_t){turn, turn};
}

static void on_ended(session_t *self, const event_t *event, arena_t *arena)
{
    const turn_ended_event_t *ended = &event->turn_ended;
    turn_t *turn = session_turn(self, event->turn);
    if (turn == session_current(self)) {
        end_lease(self);
        self->run = (run_t){0};
    }
    LIST_DROP(&self->turns, turn);
    stop_strays(self, event->turn, ended->status);
    if (event->turn > self->last.turn)
        self->last = (outcome_t){event->turn, ended->status, ended->reason, ended->message};
    if (ended->reason == REASON_REFUSAL)
        add_refused(&self->refused, event->turn, arena);
    if (ended->reason == REASON_REFUSAL || ended->reason == REASON_LOOP)
        halt(self);
    /* Only a person can prompt it next, so its state need not keep the count. */
    if (!self->turns.count && !self->background.count && !self->subagents.count)
        self->repeats = (repeats_t){0};
}

static void on_note(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    advance(self);
    self->repeats.told |= event->note.loop;
}

static void on_context(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    advance(self);
}

static void on_situation(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    advance(self);
    self->informed = event->turn;
}

static void on_steered(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    advance(self);
    self->run.steered = false;
    self->run.steers = 0;
    repeats_reset(&self->repeats);
}

static void on_checked(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    advance(self);
    self->run.budget_checked = self->position;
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
    self->run.failing_since = 0;
    self->run.overflowed = self->run.circling = false;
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
    self->run.unfinished = ended->unfinished ? self->run.unfinished + 1 : 0;
    self->informed = event->turn;
    self->context = add_tokens(add_tokens(0, ended->usage.input), ended->usage.output);
}

/* It is no reply of the turn's, so the tries at getting one go on being counted. */
static void on_discarded(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    const message_discarded_event_t *discarded = &event->message_discarded;
    spend(self, discarded->cost);
    if (discarded->estimated)
        return;
    add_usage(&self->run.usage, &discarded->usage);
    add_usage(&self->usage, &discarded->usage);
    if (!discarded->cost.known)
        return;
    add_cost(&(int64_t){self->run.replies}, &self->run.cost, discarded->cost);
    add_cost(&self->replies, &self->cost, discarded->cost);
}

/* The conversation is as long as it was, so what is known of its overflows still holds. */
static void on_drafted(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    const run_t before = self->run;
    on_replied(self, event, &event->summary_drafted.usage, event->summary_drafted.cost);
    self->run.overflowed = before.overflowed;
    self->run.overflows = before.overflows;
}

static void on_compacted(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    on_replied(self, event, &event->compacted.usage, event->compacted.cost);
    self->context = 0;
    self->instructed = false;
    /* The provider's cache is lost here in any case, so AGENTS.md is read again before the next
     * request. A summary without `kept` is from a build that did not wait for that. */
    turn_t *turn = session_current(self);
    turn->pending[PREP_FOLDER] |= event->compacted.kept.known && !turn->compact;
}

static void on_agent_started(session_t *self, const event_t *event, arena_t *arena)
{
    const agent_started_event_t *started = &event->agent_started;
    *LIST_PUSH(arena, &self->subagents) =
        (subagent_t){started->agent, started->call, event->turn, started->background, false};
}

static void on_agent_spent(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    const agent_spent_event_t *spent = &event->agent_spent;
    if (event->copied)
        return;
    if ((spent->cost.known && !spent->estimated) || spent->unpriced)
        add_cost(&self->replies, &self->cost, spent->unpriced ? (dollars_t){0} : spent->cost);
    spend(self, spent->cost);
    self->active_ms += spent->active_ms;
}

static void on_agent_ended(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    LIST_DROP(&self->subagents, session_subagent(self, event->agent_ended.agent));
    reopen_recording(self, event);
}

static void on_called(session_t *self, const event_t *event, arena_t *arena)
{
    advance(self);
    self->call_count++;
    call_t *call = LIST_PUSH(arena, &self->calls);
    *call = (call_t){
        .call = event->tool_called.call,
        .name = event->tool_called.name,
        .seq = event->seq,
        .phase = CALL_NEW,
    };
    repeats_on_called(self, call, event);
}

static void on_opened(session_t *self, const event_t *event, arena_t *arena)
{
    const request_opened_event_t *opened = &event->request_opened;
    call_t *call = opened->agent  ? LIST_PUSH(arena, &self->subagent_calls)
                   : opened->host ? connections_add(self, event, arena)
                                  : session_call(self, opened->call);
    if (opened->agent)
        *call = (call_t){.call = opened->call, .name = "agent", .agent = opened->agent};
    call->phase = CALL_ASKING;
    call->request = opened->request;
    call->kind = opened->kind;
    call->summary = opened->summary;
    call->opened = event->seq;
    call->host = opened->host;
}

/* An answer that does not allow a call is followed at once by its result. */
static void on_closed(session_t *self, const event_t *event, arena_t *arena)
{
    const char *answer = event->request_closed.answer;
    call_t *call = session_request(self, event->request_closed.request);
    if (call->agent) {
        LIST_DROP(&self->subagent_calls, call);
        return;
    }
    /* A person who answers in words has spoken; one who only allows a call has not. */
    if (answer && (call->kind == REQUEST_QUESTION || event->request_closed.text))
        repeats_reset(&self->repeats);
    if (call->host) {
        connections_on_closed(call, &event->request_closed, arena);
        return;
    }
    *call = (call_t){.call = call->call,
                     .name = call->name,
                     .seq = call->seq,
                     .ledger = call->ledger,
                     .digest = call->digest,
                     .waits_from = call->waits_from,
                     .phase = call->ledger            ? CALL_STARTED
                              : answer_allows(answer) ? CALL_ALLOWED
                                                      : CALL_NEW};
}

static void on_started(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    call_t *call = session_call(self, event->tool_started.call);
    call->phase = CALL_STARTED;
    call->ledger = event->tool_started.ledger;
    call->sandbox = event->tool_started.sandbox;
    if (call->waits_from)
        call->waits_from = event->time;
}

static void on_finished(session_t *self, const event_t *event, arena_t *arena)
{
    call_t *call = session_call(self, event->tool_finished.call);
    if (event->tool_finished.strays && !session_background(self, call->call))
        *LIST_PUSH(arena, &self->background) = (background_t){.call = call->call,
                                                              .turn = event->turn,
                                                              .ledger = call->ledger,
                                                              .sandbox = call->sandbox};
    repeats_on_finished(self, call, event, arena);
    LIST_DROP(&self->calls, call);
}

static void on_task_started(session_t *self, const event_t *event, arena_t *arena)
{
    const call_t *call = session_call(self, event->task_started.call);
    repeats_on_task_started(&self->repeats, event->task_started.task);
    /* The user stopped the turn before hearing of this task, and so could not have spared it. */
    *LIST_PUSH(arena, &self->background) =
        (background_t){call->call,    event->task_started.task, event->turn, call->ledger,
                       call->sandbox, session_is_ending(self)};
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

/* An event with no row changes only the revision. */
static void (*const effects[EVENT_COUNT])(session_t *self, const event_t *event, arena_t *arena) = {
    [EVENT_SESSION_CREATED] = on_created,
    [EVENT_SESSION_UPDATED] = on_updated,
    [EVENT_SESSION_COPIED] = on_copied,
    [EVENT_SESSION_DELETED] = on_deleted,
    [EVENT_FILES_CLEARED] = on_files_cleared,
    [EVENT_SETTINGS] = on_settings,
    [EVENT_RULES_GRANTED] = on_granted,
    [EVENT_SERVERS_GIVEN] = on_servers,
    [EVENT_SESSION_PAUSED] = on_paused,
    [EVENT_SESSION_UNPAUSED] = on_paused,
    [EVENT_PROMPT] = on_prompt,
    [EVENT_STOP] = on_stop,
    [EVENT_TURN_PREPARED] = on_prepared,
    [EVENT_WORKTREE_MADE] = on_worktree,
    [EVENT_WORKTREE_MOVED] = on_moved,
    [EVENT_TURN_SAVED] = on_saved,
    [EVENT_TURN_RECORDED] = on_recorded,
    [EVENT_REWIND_STARTED] = on_operation,
    [EVENT_REWIND_ENDED] = on_rewound,
    [EVENT_MERGE_STARTED] = on_operation,
    [EVENT_MERGE_ENDED] = on_merged,
    [EVENT_WORKSPACE_CLEARED] = on_cleared,
    [EVENT_TOOLS_LISTED] = on_listed,
    [EVENT_HOSTING_STARTED] = on_hosting,
    [EVENT_HOSTING_ENDED] = on_hosting,
    [EVENT_TURN_STARTED] = on_leased,
    [EVENT_TURN_RESUMED] = on_leased,
    [EVENT_TURN_RELEASED] = on_released,
    [EVENT_TURN_FELL_BACK] = on_fell_back,
    [EVENT_TURN_INTERRUPTED] = on_interrupted,
    [EVENT_TURN_ENDING] = on_ending,
    [EVENT_TURN_CLOSING] = on_ending,
    [EVENT_TURN_ENDED] = on_ended,
    [EVENT_TURN_STEERED] = on_steered,
    [EVENT_BUDGET_CHECKED] = on_checked,
    [EVENT_CONTEXT] = on_context,
    [EVENT_NOTE] = on_note,
    [EVENT_NOTE_HELD] = on_context,
    [EVENT_SITUATION] = on_situation,
    [EVENT_OVERFLOWED] = on_overflowed,
    [EVENT_SUMMARY_DRAFTED] = on_drafted,
    [EVENT_COMPACTED] = on_compacted,
    [EVENT_TEXT] = on_piece,
    [EVENT_THOUGHT] = on_piece,
    [EVENT_MESSAGE_ENDED] = on_message_ended,
    [EVENT_MESSAGE_DISCARDED] = on_discarded,
    [EVENT_TOOL_CALLED] = on_called,
    [EVENT_REQUEST_OPENED] = on_opened,
    [EVENT_REQUEST_CLOSED] = on_closed,
    [EVENT_TOOL_STARTED] = on_started,
    [EVENT_TOOL_FINISHED] = on_finished,
    [EVENT_STRAYS_ENDED] = on_strays_ended,
    [EVENT_TASK_STARTED] = on_task_started,
    [EVENT_TASK_ENDED] = on_task_ended,
    [EVENT_AGENT_STARTED] = on_agent_started,
    [EVENT_AGENT_SPENT] = on_agent_spent,
    [EVENT_AGENT_ENDED] = on_agent_ended,
};

/* Counts working time. It runs while a turn is leased, so a wait for a person is left out. An event
 * from the executor shows that it worked since the last one, less the event's `away_ms`. */
static void count_time(session_t *self, const event_t *event)
{
    if (!session_has_executor(self))
        return;
    self->run.since += event->away_ms;
    if (!event_is(event, COUNTS_TIME | ENDS_LEASE) || event->copied)
        return;
    int64_t worked_ms = event->time - self->run.since;
    self->active_ms += worked_ms > 0 ? worked_ms : 0;
    self->run.since = event->time;
}

void session_apply(session_t *self, const event_t *event, arena_t *arena)
{
    assert(!session_validate(self, event) && event->seq > self->revision);
    count_time(self, event);
    bool was_writing = self->versioned && session_is_writing(self);
    prep_step_t step = event_ends_step(event);
    if (step < PREP_COUNT)
        session_current(self)->pending[step] = false;
    if (effects[event->type])
        effects[event->type](self, event, arena);
    connections_forget(self, event);
    if (was_writing)
        self->wrote = event->seq;
    self->revision = event->seq;
    self->updated = event->time;

    /* Calls, requests and leases belong to the current turn, and an ending turn has no executor. */
    assert(self->turns.count ||
           (!self->calls.count && !self->run.started && !session_is_asking(self)));
    assert(!session_has_executor(self) || (self->run.started && !session_is_ending(self)));
}
