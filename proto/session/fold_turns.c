/* The effects of a running turn's events: its leases, replies, subagents, spending and end. */
#include "proto/base/clock.h"
#include "proto/session/fold.h"
#include "proto/session/repeats.h"
#include "proto/session/session.h"

#include <string.h>

enum { RETRY_LATE_MAX_MS = 60 * SECOND_MS };

void fold_advance(session_t *self)
{
    self->position++;
    self->run.text_size = self->run.thought_size = 0;
}

void fold_steer(session_t *self)
{
    self->run.steered = true;
    self->run.steers++;
    self->run.held = false;
    self->run.blocks = 0;
}

static void end_lease(session_t *self)
{
    self->run.instance = NULL;
    self->epoch++;
    fold_advance(self);
}

/* What a subagent does after its parent's turn has ended still counts as that turn's work. */
static void reopen_recording(session_t *self, const event_t *event)
{
    if (self->recording.turn)
        self->recording.opened = event->seq;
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
    fold_advance(self);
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
    fold_advance(self);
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

/* After a loop or a refusal, turns wake-ups off until the user's next prompt, unless such a prompt
 * is queued already. */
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
    fold_advance(self);
    self->repeats.told |= event->note.loop;
}

static void on_context(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    fold_advance(self);
}

static void on_situation(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    fold_advance(self);
    self->informed = event->turn;
}

static void on_steered(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    fold_advance(self);
    self->run.steered = false;
    self->run.steers = 0;
    repeats_reset(&self->repeats);
}

static void on_checked(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    fold_advance(self);
    self->run.budget_checked = self->position;
}

static void on_overflowed(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    fold_advance(self);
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

/* Counts a reply. A copy adds nothing to the session's cost, since its source has paid for it. */
static void on_replied(session_t *self, const event_t *event, const usage_t *usage, dollars_t cost)
{
    fold_advance(self);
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
        fold_advance(self);
        return;
    }
    on_replied(self, event, &ended->usage, ended->cost);
    self->run.unfinished = ended->unfinished ? self->run.unfinished + 1 : 0;
    self->informed = event->turn;
    self->context = add_tokens(add_tokens(0, ended->usage.input), ended->usage.output);
}

/* A discarded reply is paid for, but does not reset the turn's count of failures. */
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

/* A draft does not shorten the conversation, so what is known of its overflows still holds. */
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
    self->given = (given_list_t){0};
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

effect_fn *const fold_turn_effects[EVENT_COUNT] = {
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
    [EVENT_AGENT_STARTED] = on_agent_started,
    [EVENT_AGENT_SPENT] = on_agent_spent,
    [EVENT_AGENT_ENDED] = on_agent_ended,
};
