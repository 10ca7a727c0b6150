/* The fold: what a session's events add up to, and what may happen next. It is pure. The registry
 * runs it over each event that it appends, and every other process decides from the result. */
#pragma once

#include "proto/wire/types.h"

/* Why this event cannot come next, or NULL if it can. */
const char *session_validate(const session_t *self, const event_t *event);

/* Folds in a valid event. The state borrows the event's strings, and grows in the arena. */
void session_apply(session_t *self, const event_t *event, arena_t *arena);

/* The turn that runs, or is next to; NULL if none is open. */
turn_t *session_current(const session_t *self);

/* Each finds an open turn, call or request, or a running subagent or task; or gives NULL. */
turn_t *session_turn(const session_t *self, int64_t turn);
call_t *session_call(const session_t *self, const char *call);
call_t *session_request(const session_t *self, const char *request); /* a subagent's too */
subagent_t *session_subagent(const session_t *self, const char *agent);
background_t *session_task(const session_t *self, const char *task);
background_t *session_background(const session_t *self, const char *call);

/* It has had no prompt, and has no name or worktree. An editor makes such a session each time it
 * opens a chat, so lists leave them out. */
bool session_is_unused(const session_t *self);

/* A turn is open, a round awaits its check, or a script runs: some job is not over. */
bool session_is_busy(const session_t *self);

/* Its script is running, and counts toward --max-time. A merge's is no work of the session's. */
bool session_script_is_timed(const session_t *self);

bool session_has_executor(const session_t *self);
bool session_is_ending(const session_t *self);

/* The calls and connections that wait for an answer, its subagents' too; and whether there are
 * any. */
call_list_t session_requests(const session_t *self, arena_t *arena);
bool session_is_waiting(const session_t *self);

/* Whether any of those is the session's own; and how many of its own are for hosts. */
bool session_is_asking(const session_t *self);
size_t session_host_request_count(const session_t *self);

/* Whether any of those is of this open turn, or of a subagent that it started. */
bool session_turn_is_waiting(const session_t *self, int64_t turn);

/* The session is deleted, and its output folder can now be removed. */
bool session_output_is_spent(const session_t *self);

/* The current turn has not started, and waits for a check or for a script's end. */
bool session_turn_is_held_up(const session_t *self);

/* The current turn is not leased, and waits for nothing but the time `run.until`. */
bool session_may_go_on(const session_t *self);

/* The time at which the current turn asks its model again, if it waits for that. */
maybe_t session_retry_at(const session_t *self);

/* Whether the current turn is a hosted agent's; and whether it is also running. Such a turn is
 * never leased: it is bound to the agent's keeper, so no request releases it and no actor's death
 * cuts it. */
bool session_is_hosted(const session_t *self);
bool session_hosted_turn_is_running(const session_t *self);

/* An executor may lease the current turn, once the time `run.until` has come. */
bool session_is_leasable(const session_t *self);

/* The turn's work can begin: no step of its preparation is pending, but perhaps the restore point
 * of a turn that goes `ahead`. */
bool turn_is_prepared(const turn_t *turn);

/* The current turn's restore point is still to come, so nothing may write for that turn. */
bool session_lacks_point(const session_t *self);

/* Likewise, and its model has been asked. The turn then ends only once it has the point, unless the
 * user stops it. */
bool session_is_ahead_of_point(const session_t *self);

/* The step is pending for the current turn, which is not ending, and those before it are done. */
bool session_step_is_due(const session_t *self, prep_step_t step);

/* The step of a preparation that this event ends; PREP_COUNT if there is none. */
prep_step_t event_ends_step(const event_t *event);

/* The session's worktree is still to be made, so nothing else can be done for its turn. */
bool session_awaits_worktree(const session_t *self);

/* The session may be changing files: by a started call, a subagent or a hosted agent. Background
 * commands do not count. */
bool session_is_writing(const session_t *self);

/* A restore point is due: the one that a turn starts from, after its worktree if that is still to
 * be made; or the one at which the changes of `recording.turn` end. */
bool session_awaits_point(const session_t *self);
bool session_awaits_recording(const session_t *self);

/* The current turn is ending, and does so at the time `run.until` whatever it still waits for. Only
 * a stop cuts short the wait for a restore point. */
bool session_has_deadline(const session_t *self);

/* The session is deleted and nothing of it runs, but its restore points or its worktree are
 * left. */
bool session_is_clearable(const session_t *self);

/* The top of the session's checkout: its worktree, or else its root. */
NEVER_NULL const char *session_top(const session_t *self);

/* The folder in which the user started the session, which is outside its worktree. */
NEVER_NULL const char *session_origin(const session_t *self);

/* The branch of a worktree session with this name, or else id. */
NEVER_NULL char *session_branch(arena_t *arena, const char *name);

bool ranges_contain(const range_list_t *ranges, int64_t turn);

/* The turns that are left out of the conversation: the rewound ones, and then the refused. */
range_list_t session_left_out(const session_t *self, arena_t *arena);

/* The call's time has come: reads run side by side, as subagents do, and any other call runs
 * alone, in order. */
bool session_call_is_due(const session_t *self, const call_t *call);

/* The hooks of this open occasion have started, or may start now. */
bool session_occasion_is_due(const session_t *self, const occasion_t *occasion);

role_t session_call_owner(const session_t *self, const call_t *call);

/* Whether an actor of this role has anything to do, or to wait for, in this session. */
bool session_needs(const session_t *self, role_t role);

/* "idle", "queued", "running", "waiting" or "paused". */
const char *session_status(const session_t *self);

/* Whether the sandbox is on for a turn with these settings; with NULL, for the latest prompt. */
bool session_is_sandboxed(const session_t *self, const settings_t *settings);

/* The session whose /tmp and network this one has: its own, unless it is a subagent. */
NEVER_NULL const char *session_sandbox_owner(const session_t *self);

/* What a mode allows, in words for the user. */
NEVER_NULL const char *session_mode_meaning(session_mode_t mode);

size_t session_task_count(const session_t *self);

/* The id of the reply that may be streaming now. Each attempt has its own. */
NEVER_NULL char *session_message(const session_t *self, arena_t *arena);

NEVER_NULL char *session_next_call(const session_t *self, arena_t *arena);

/* The id of the task that a call starts, and the other way round. */
NEVER_NULL char *session_task_of_call(arena_t *arena, const char *call);
NEVER_NULL char *session_call_of_task(arena_t *arena, const char *task);

/* Whether this answer to a permission lets the call, or the connection, go ahead. */
bool answer_allows(const char *answer);

bool event_is_piece(const event_t *event);

/* Whether this prompt reports the end of a task or a subagent. A subagent's first prompt has the
 * origin `agent` too, but is its job. */
bool event_is_wake_up(const event_t *prompt);

/* Cuts from a piece what a reader with `have` bytes of its text has already. False if nothing is
 * left, or if it would leave a gap. */
bool event_continues(event_t *piece, int64_t have);
