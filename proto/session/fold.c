/* The fold's second half: what each type of event changes, once validate.c has accepted it. Here
 * are the events of the session as a whole, of its prompts and of its workspace. */
#include "proto/session/fold.h"

#include "proto/base/text.h"
#include "proto/session/connections.h"
#include "proto/session/forms/questions.h"
#include "proto/session/given.h"
#include "proto/session/jobs/job.h"
#include "proto/session/jobs/time_limit.h"
#include "proto/session/kinds/agent_kind.h"
#include "proto/session/review/review.h"
#include "proto/session/session.h"

#include <assert.h>

enum { TITLE_SIZE_MAX = 80 };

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
        .kind = created->kind,
        .mode = agent_kind_mode(&created->kind, created->mode),
        .effort = created->effort,
        .fallback = created->fallback,
        .worktree = created->worktree,
        .created = event->time,
        .budget = created->budget,
        .parent = created->parent,
        .branch = created->branch,
        .ancestor = created->ancestor,
        .sandbox_chosen = created->sandbox,
        .folders = created->folders,
        .guidance = created->guidance,
    };
    add_all(&self->granted_here, &created->granted, arena);
    add_all(&self->allow, &created->allow, arena);
    add_all(&self->deny, &created->deny, arena);
}

static void on_updated(session_t *self, const event_t *event, arena_t *arena)
{
    const session_updated_event_t *updated = &event->session_updated;
    if (updated->name)
        self->name = updated->name;
    if (updated->title)
        self->title = updated->title;
    self->retitled |= updated->title != NULL;
    if (updated->folders.count || updated->no_folders)
        self->folders = updated->folders;
    if (updated->guidance.text)
        self->guidance = updated->guidance;
    if (updated->model)
        self->model = updated->model;
    if (updated->mode)
        self->mode = agent_kind_mode(&self->kind, updated->mode);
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
    if (self->worktree.seed)
        self->versioned = self->turn_count + 1;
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
    if (text_equal(prompt->origin, ORIGIN_USER) || text_equal(prompt->origin, ORIGIN_ANSWER) ||
        prompt->check.command)
        self->wake_ups_off = false;
    if (prompt->steer && !prompt->screened)
        fold_steer(self);
    if (prompt->steer)
        return;
    self->turn_count = event->turn;
    self->had_servers |= prompt->servers;
    bool sets_up = self->worktree.script && !self->worktree.ready && !prompt->compact;
    bool needs_point = prompt->versioned && !self->parent && !event->copied;
    *LIST_PUSH(arena, &self->turns) = (turn_t){
        .turn = event->turn,
        .settings = self->settings,
        .prompt = event->seq,
        .shell = prompt->shell,
        .compact = prompt->compact,
        .unattended = prompt->unattended,
        .detached = prompt->detached,
        .pending = {[PREP_FOLDER] = prompt->prepare,
                    [PREP_POINT] = needs_point,
                    [PREP_TOOLS] = prompt->servers,
                    [PREP_SETUP] = sets_up && !event->copied},
        /* A later turn's request names the files that have changed, which takes the point. A
         * hosted agent may write without asking. */
        .ahead = needs_point && event->turn == 1 && !prompt->shell && !self->agent,
        .hook_points = prompt->shell ? 0 : self->hook_points,
        .screened = prompt->screened,
        .servers = prompt->servers,
        .woken = event_is_wake_up(event),
        .check = event->copied ? (check_t){0} : prompt->check,
    };
    if (prompt->versioned && !self->versioned && !event->copied)
        self->versioned = event->turn;
    if (!self->title && !text_is_blank(prompt->text))
        self->title =
            text_line(arena, prompt->typed ? prompt->typed : prompt->text, TITLE_SIZE_MAX);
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
        turn->stopped |= stop_covers_turn(stop, turn) ||
                         (turn->woken && (turn != self->turns.items || !self->run.started ||
                                          self->checking.stopped));
    LIST_EACH (running, &self->background)
        running->stopping |= stop->tasks && running->turn <= stop->last;
    LIST_EACH (agent, &self->subagents)
        agent->stopping |= agent->turn >= stop->first && agent->turn <= stop->last;
}

static void on_prepared(session_t *self, const event_t *event, arena_t *arena)
{
    self->instructed = true;
    if (event->turn_prepared.branch && !event->copied)
        self->branch = event->turn_prepared.branch;
    LIST_EACH (source, &event->turn_prepared.sources)
        given_add(self, *source, 0, arena);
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
        self->recording = (recording_t){event->turn, event->turn_saved.tree, self->run.began,
                                        .opened = event->seq};
}

static void on_recorded(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    self->recording.opened = 0;
    self->recording.left = event->turn_recorded.tree;
    if (event->turn == self->informed && !ranges_contain(&self->rewound, event->turn))
        self->seen = event->turn_recorded.tree;
}

static void on_rewinding(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    self->operation = (operation_t){
        .key = event->rewind_started.key,
        .seq = event->seq,
        .time = event->time,
        .last = self->turn_count,
        .goal = event->rewind_started.goal,
    };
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

static void on_cleared(session_t *self, const event_t *event, arena_t *arena)
{
    (void)event, (void)arena;
    self->versioned = 0;
}

static void on_listed(session_t *self, const event_t *event, arena_t *arena)
{
    (void)arena;
    self->listed = event->tools_listed.hash;
    self->deferred |= event->tools_listed.deferred;
}

static effect_fn *const session_effects[EVENT_COUNT] = {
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
    [EVENT_REWIND_STARTED] = on_rewinding,
    [EVENT_REWIND_ENDED] = on_rewound,
    [EVENT_WORKSPACE_CLEARED] = on_cleared,
    [EVENT_TOOLS_LISTED] = on_listed,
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

/* A script or a hosted agent has been working up to any event, so its time is counted up to
 * `updated`. The executor that waits for a set-up is not charged for the same time again. */
static void count_outside_time(session_t *self, const event_t *event)
{
    int64_t worked_ms = event->time - self->updated - event->away_ms;
    self->active_ms += worked_ms > 0 ? worked_ms : 0;
    if (self->run.started)
        self->run.since = event->time;
}

void session_apply(session_t *self, const event_t *event, arena_t *arena)
{
    assert(!session_validate(self, event) && event->seq > self->revision);
    if (session_script_is_timed(self) || (session_hosted_turn_is_timed(self) && !event->copied))
        count_outside_time(self, event);
    else
        count_time(self, event);
    bool was_writing = self->versioned && session_is_writing(self);
    prep_step_t step = event_ends_step(event);
    if (step < PREP_COUNT)
        session_current(self)->pending[step] = false;
    review_apply(self, event);
    effect_fn *const *tables[] = {fold_merge_effects, fold_job_effects,  session_effects,
                                  fold_turn_effects,  fold_call_effects, fold_hook_effects};
    for (size_t i = 0; i < ARRAY_COUNT(tables); i++)
        if (tables[i][event->type])
            tables[i][event->type](self, event, arena);
    connections_forget(self, event);
    questions_forget(self);
    if (was_writing)
        self->wrote = event->seq;
    self->revision = event->seq;
    self->updated = event->time;

    /* Calls and leases belong to the current turn, and requests to that or to a check. An ending
     * turn has no executor. */
    assert(self->turns.count || (!self->calls.count && !self->run.started));
    assert(self->turns.count || self->script.id || !session_is_asking(self));
    assert(!session_has_executor(self) || (self->run.started && !session_is_ending(self)));
}
