/* What events do to a session's script and to the round that awaits its check. These effects come
 * before the turn's own, so a turn that ends is still open here. */
#include "proto/session/fold.h"
#include "proto/session/jobs/job.h"

static void on_stop(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    self->script.stopping |= stop_covers_script(&event->stop, self);
    self->checking.stopped |= stop_covers_check(&event->stop, self);
}

static void on_deleted(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    self->script.stopping = self->script.id;
    self->checking.stopped = self->checking.turn;
}

static void on_turn_started(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    const turn_t *turn = session_current(self);
    if (self->checking.turn)
        self->checking.latest = event->turn;
    /* The last verdict says nothing of what a new prompt does to the files. */
    if (!turn->woken && !turn->compact && turn->check.round <= 1)
        self->checked = (checked_t){0};
}

/* A set-up is part of its turn. */
static void on_turn_ending(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    self->script.stopping |= self->script.kind == SCRIPT_SETUP && self->script.turn == event->turn;
}

static void on_turn_ended(session_t *self, const event_t *event, arena_t *arena)
{
    on_turn_ending(self, event, arena);
    const turn_t *turn = session_turn(self, event->turn);
    checking_t *checking = &self->checking;
    if (turn != session_current(self) || !self->run.started)
        return;
    if (event->turn_ended.status != TURN_COMPLETED) {
        *checking = (checking_t){0};
        return;
    }
    if (turn->check.command) {
        const char *from = self->recording.turn == turn->turn ? self->recording.tree : NULL;
        *checking = (checking_t){turn->check,  turn->turn,           turn->settings,
                                 .from = from, .latest = turn->turn, .stopped = turn->stopped};
    }
    if (checking->turn)
        checking->due = event->time + CHECK_WAIT_MS;
}

static void on_due(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    self->script = event->script_due.script;
}

static void on_started(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    self->script.ledger = event->script_started.ledger;
    self->script.since = event->time;
}

static void on_expired(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    self->script.stopping = self->script.expired = true;
}

static void on_ended(session_t *self, const event_t *event, arena_t *arena)
{
    const script_t *script = &self->script;
    if (event->script_ended.strays)
        *LIST_PUSH(arena, &self->background) = (background_t){.call = script->id,
                                                              .turn = script->turn,
                                                              .ledger = script->ledger,
                                                              .sandbox = script->sandbox,
                                                              .stopping = script->stopping};
    self->script = (script_t){0};
}

static void on_ready(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    self->worktree.ready = true;
    LIST_EACH (turn, &self->turns)
        turn->pending[PREP_SETUP] = false;
}

static void on_checked(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    const check_ended_event_t *ended = &event->check_ended;
    self->checked = (checked_t){ended->job, self->checking.latest, ended->round, .end = ended->end};
    self->checking = (checking_t){0};
}

effect_fn *const fold_job_effects[EVENT_COUNT] = {
    [EVENT_STOP] = on_stop,
    [EVENT_SESSION_DELETED] = on_deleted,
    [EVENT_TURN_STARTED] = on_turn_started,
    [EVENT_TURN_ENDING] = on_turn_ending,
    [EVENT_TURN_CLOSING] = on_turn_ending,
    [EVENT_TURN_ENDED] = on_turn_ended,
    [EVENT_SCRIPT_DUE] = on_due,
    [EVENT_SCRIPT_STARTED] = on_started,
    [EVENT_SCRIPT_EXPIRED] = on_expired,
    [EVENT_SCRIPT_ENDED] = on_ended,
    [EVENT_WORKTREE_READY] = on_ready,
    [EVENT_CHECK_ENDED] = on_checked,
};
