/* Queries on a session's state. The fold itself is in validate.c and fold*.c. */
#include "proto/session/session.h"

#include "proto/base/text.h"
#include "proto/session/occasions.h"
#include "proto/session/tools.h"
#include "proto/wire/limits.h"

#include <inttypes.h>
#include <string.h>

static const struct {
    role_t role;
    event_type_t end;
    unsigned after; /* a bit for each step that must be done first */
} steps[] = {
#define AS_ROW(step, key, ...) [step] = {__VA_ARGS__},
    PREPARATION_STEPS(AS_ROW)};

turn_t *session_current(const session_t *self)
{
    return self->turns.count ? self->turns.items : NULL;
}

turn_t *session_turn(const session_t *self, int64_t turn)
{
    LIST_EACH (open, &self->turns)
        if (open->turn == turn)
            return open;
    return NULL;
}

call_t *session_call(const session_t *self, const char *call)
{
    LIST_EACH (open, &self->calls)
        if (text_equal(open->call, call))
            return open;
    return NULL;
}

call_t *session_request(const session_t *self, const char *request)
{
    LIST_EACH (open, &self->calls)
        if (open->phase == CALL_ASKING && text_equal(open->request, request))
            return open;
    LIST_EACH (open, &self->connections)
        if (open->phase == CALL_ASKING && text_equal(open->request, request))
            return open;
    LIST_EACH (open, &self->questions)
        if (open->phase == CALL_ASKING && text_equal(open->request, request))
            return open;
    LIST_EACH (open, &self->subagent_calls)
        if (text_equal(open->request, request))
            return open;
    return NULL;
}

subagent_t *session_subagent(const session_t *self, const char *agent)
{
    LIST_EACH (working, &self->subagents)
        if (text_equal(working->agent, agent))
            return working;
    return NULL;
}

background_t *session_task(const session_t *self, const char *task)
{
    LIST_EACH (running, &self->background)
        if (running->task && text_equal(running->task, task))
            return running;
    return NULL;
}

background_t *session_background(const session_t *self, const char *call)
{
    LIST_EACH (running, &self->background)
        if (text_equal(running->call, call))
            return running;
    return NULL;
}

bool session_is_unused(const session_t *self)
{
    return !self->turn_count && !self->name && !self->worktree.branch;
}

bool session_is_busy(const session_t *self)
{
    return self->turns.count || self->checking.turn || self->script.id;
}

bool session_script_is_timed(const session_t *self)
{
    return self->script.ledger && !self->script.folder && !session_is_asking(self);
}

bool session_has_executor(const session_t *self)
{
    return self->run.instance;
}

bool session_is_ending(const session_t *self)
{
    return self->run.ending.status;
}

size_t session_host_request_count(const session_t *self)
{
    size_t count = 0;
    LIST_EACH (connection, &self->connections)
        count += connection->phase == CALL_ASKING;
    return count;
}

bool session_is_asking(const session_t *self)
{
    LIST_EACH (call, &self->calls)
        if (call->phase == CALL_ASKING)
            return true;
    LIST_EACH (question, &self->questions)
        if (question->phase == CALL_ASKING)
            return true;
    return session_host_request_count(self);
}

call_list_t session_requests(const session_t *self, arena_t *arena)
{
    call_list_t asking = {0};
    LIST_EACH (call, &self->calls)
        if (call->phase == CALL_ASKING)
            *LIST_PUSH(arena, &asking) = *call;
    LIST_EACH (connection, &self->connections)
        if (connection->phase == CALL_ASKING)
            *LIST_PUSH(arena, &asking) = *connection;
    LIST_EACH (question, &self->questions)
        if (question->phase == CALL_ASKING)
            *LIST_PUSH(arena, &asking) = *question;
    LIST_PUSH_ALL(arena, &asking, &self->subagent_calls);
    return asking;
}

bool session_is_waiting(const session_t *self)
{
    return self->subagent_calls.count || session_is_asking(self);
}

bool session_turn_is_waiting(const session_t *self, int64_t turn)
{
    LIST_EACH (agent, &self->subagents)
        LIST_EACH (call, &self->subagent_calls)
            if (agent->turn == turn && text_equal(agent->call, call->call))
                return true;
    if (self->script.id && !self->run.started)
        return session_is_asking(self) && self->script.turn == turn;
    return session_is_asking(self) && self->turns.items->turn == turn;
}

bool session_output_is_spent(const session_t *self)
{
    return self->deleted && !self->files_cleared && !session_is_busy(self) &&
           !self->background.count;
}

bool session_turn_is_held_up(const session_t *self)
{
    const turn_t *turn = session_current(self);
    return turn && !self->run.started && (self->script.id || (self->checking.turn && !turn->woken));
}

bool session_may_go_on(const session_t *self)
{
    LIST_EACH (agent, &self->subagents)
        if (!agent->background)
            return false;
    return self->turns.count && !session_has_executor(self) && !session_is_ending(self) &&
           !session_is_asking(self) && !self->paused && !self->operation.key &&
           !session_turn_is_held_up(self);
}

bool session_is_leasable(const session_t *self)
{
    return session_may_go_on(self) && !session_is_hosted(self);
}

maybe_t session_retry_at(const session_t *self)
{
    bool waits = self->run.until && !session_is_ending(self);
    return (maybe_t){waits, waits ? self->run.until : 0};
}

bool session_is_hosted(const session_t *self)
{
    const turn_t *turn = session_current(self);
    return self->agent && turn && !turn->shell;
}

bool session_hosted_turn_is_running(const session_t *self)
{
    return session_is_hosted(self) && self->run.started && !self->run.closing;
}

bool session_is_writing(const session_t *self)
{
    if (session_hosted_turn_is_running(self))
        return !session_lacks_point(self) && !session_is_asking(self);
    LIST_EACH (call, &self->calls)
        if (call->phase == CALL_STARTED && session_call_owner(self, call) != ROLE_REGISTRY &&
            !tool_only_reads(call->name))
            return true;
    return session_runs_hooks(self) || (self->subagents.count && self->mode != MODE_PLAN);
}

bool session_awaits_recording(const session_t *self)
{
    return self->recording.opened &&
           (self->run.closing || !session_turn(self, self->recording.turn));
}

static unsigned pending_steps(const turn_t *turn)
{
    unsigned pending = 0;
    for (prep_step_t step = 0; turn && step < PREP_COUNT; step++)
        pending |= (unsigned)turn->pending[step] << step;
    return pending;
}

bool turn_is_prepared(const turn_t *turn)
{
    return !(pending_steps(turn) & ~(turn && turn->ahead ? 1U << PREP_POINT : 0));
}

bool session_lacks_point(const session_t *self)
{
    return pending_steps(session_current(self)) & 1U << PREP_POINT;
}

bool session_is_ahead_of_point(const session_t *self)
{
    const turn_t *turn = session_current(self);
    return session_lacks_point(self) && self->informed == turn->turn && !turn->stopped;
}

bool session_step_is_due(const session_t *self, prep_step_t step)
{
    unsigned pending = pending_steps(session_current(self));
    return pending & 1U << step && !(pending & steps[step].after) && !session_is_ending(self) &&
           !session_turn_is_held_up(self);
}

prep_step_t event_ends_step(const event_t *event)
{
    prep_step_t step = 0;
    while (step < PREP_COUNT && steps[step].end != event->type)
        step++;
    return step;
}

bool session_awaits_point(const session_t *self)
{
    /* The worktree comes before its set-up, and the point after that. */
    bool is_due = session_awaits_worktree(self) ? !session_is_ending(self)
                                                : session_step_is_due(self, PREP_POINT);
    return (is_due && self->run.started && !self->paused) || session_is_ahead_of_point(self);
}

bool session_has_deadline(const session_t *self)
{
    return session_is_ending(self) && (!self->run.closing || session_current(self)->stopped);
}

bool session_awaits_worktree(const session_t *self)
{
    return self->versioned && self->turns.count && self->worktree.branch && !self->worktree.base;
}

bool session_is_clearable(const session_t *self)
{
    return self->deleted && self->versioned && !session_is_busy(self) && !self->background.count &&
           !self->operation.key && !self->recording.opened;
}

const char *session_top(const session_t *self)
{
    return self->worktree.folder ? self->worktree.folder : self->root;
}

const char *session_origin(const session_t *self)
{
    return self->worktree.origin ? self->worktree.origin : self->cwd;
}

char *session_branch(arena_t *arena, const char *name)
{
    return arena_printf(arena, "troupe/%s", name);
}

bool ranges_contain(const range_list_t *ranges, int64_t turn)
{
    LIST_EACH (range, ranges)
        if (turn >= range->first && turn <= range->last)
            return true;
    return false;
}

range_list_t session_left_out(const session_t *self, arena_t *arena)
{
    range_list_t left_out = {0};
    LIST_PUSH_ALL(arena, &left_out, &self->rewound);
    LIST_PUSH_ALL(arena, &left_out, &self->refused);
    return left_out;
}

bool session_call_is_due(const session_t *self, const call_t *call)
{
    if (session_is_hosted(self))
        return true;
    /* The bound keeps each event cheap, and each message to a capability small. */
    if (call - self->calls.items >= DUE_CALL_COUNT_MAX)
        return false;
    for (const call_t *other = self->calls.items; other < call; other++)
        if (!tool_runs_beside(call->name, other->name))
            return false;
    return true;
}

bool session_occasion_is_due(const session_t *self, const occasion_t *occasion)
{
    if (occasion->ledger)
        return true;
    /* What a hook changes must come after the restore point that its turn starts from. */
    if (occasion->point == HOOK_NOTIFICATION)
        return !session_is_ahead_of_point(self);
    if (self->paused || pending_steps(session_current(self)))
        return false;
    const call_t *call =
        occasion->point == HOOK_BEFORE_CALL ? session_call(self, occasion->call) : NULL;
    return (!call || session_call_is_due(self, call)) &&
           !occasion_waits_for_other(self, occasion, call);
}

role_t session_call_owner(const session_t *self, const call_t *call)
{
    return session_is_hosted(self) ? ROLE_AGENTS : tool_named(call->name)->owner;
}

bool session_needs(const session_t *self, role_t role)
{
    const turn_t *turn = session_current(self);
    if (role == ROLE_AGENTS)
        return self->hosting || session_is_hosted(self);
    if (role == ROLE_HOOKS) {
        LIST_EACH (occasion, &self->occasions)
            if (session_occasion_is_due(self, occasion))
                return true;
        return self->notifications.count;
    }
    if (role == ROLE_WORKSPACE)
        return self->operation.key || session_awaits_point(self) ||
               session_awaits_recording(self) || (self->versioned && self->deleted);
    if (role == ROLE_SHELL && self->script.id)
        return true;
    if (session_awaits_worktree(self))
        return role == ROLE_COORDINATOR;
    if ((role == ROLE_COORDINATOR && (session_is_busy(self) || self->pause_ends)) ||
        (role == ROLE_MCP && turn && turn->servers) ||
        (role == ROLE_SHELL && self->background.count))
        return true;
    for (prep_step_t step = 0; turn && step < PREP_COUNT; step++)
        if (turn->pending[step] && steps[step].role == role && role != ROLE_REGISTRY)
            return true;
    if (role == ROLE_FILES && session_output_is_spent(self))
        return true;
    LIST_EACH (call, &self->calls) {
        if (!session_call_is_due(self, call))
            break;
        if (session_call_owner(self, call) == role)
            return true;
    }
    return false;
}

const char *session_status(const session_t *self)
{
    if (self->paused)
        return "paused";
    if (session_is_waiting(self))
        return "waiting";
    if (self->checking.turn || self->script.id)
        return "running";
    if (!self->turns.count)
        return "idle";
    return self->run.started ? "running" : "queued";
}

bool session_is_sandboxed(const session_t *self, const settings_t *settings)
{
    toggle_t state = settings ? settings->sandbox.state : self->sandbox_set;
    if (self->sandbox_chosen)
        state = self->sandbox_chosen;
    return state && state != TOGGLE_OFF;
}

const char *session_sandbox_owner(const session_t *self)
{
    return self->ancestor ? self->ancestor : self->id;
}

const char *session_mode_meaning(session_mode_t mode)
{
    static const char *const meanings[] = {
        [MODE_PLAN] = "Changes no file, and asks before commands that do more than look",
        [MODE_ASK] = "Asks before edits, and before commands that do more than look",
        [MODE_EDIT] = "Edits the workspace freely, and asks before commands that do more than look",
        [MODE_AUTO] = "Works freely in the sandbox, if that is on, and asks to go beyond it",
    };
    return enum_is_known(&kind_session_mode, mode) ? meanings[mode] : "Is new to this troupe";
}

size_t session_task_count(const session_t *self)
{
    size_t count = 0;
    LIST_EACH (running, &self->background)
        count += running->task != NULL;
    return count;
}

char *session_message(const session_t *self, arena_t *arena)
{
    return arena_printf(arena, "m%" PRId64, self->position);
}

char *session_next_call(const session_t *self, arena_t *arena)
{
    return arena_printf(arena, "c%" PRId64, self->call_count + 1);
}

static char *with_initial(arena_t *arena, char initial, const char *id)
{
    return arena_printf(arena, "%c%s", initial, *id ? id + 1 : id);
}

char *session_task_of_call(arena_t *arena, const char *call)
{
    return with_initial(arena, 't', call);
}

char *session_call_of_task(arena_t *arena, const char *task)
{
    return with_initial(arena, 'c', task);
}

bool answer_allows(const char *answer)
{
    return text_equal(answer, ANSWER_ALLOW) || text_equal(answer, ANSWER_SESSION) ||
           text_equal(answer, ANSWER_ALWAYS);
}

bool event_is_wake_up(const event_t *prompt)
{
    const char *origin = prompt->prompt.origin;
    return text_equal(origin, ORIGIN_TASK) ||
           (text_equal(origin, ORIGIN_AGENT) && prompt->turn > 1);
}

bool event_is_piece(const event_t *event)
{
    return event->type == EVENT_TEXT || event->type == EVENT_THOUGHT;
}

bool event_continues(event_t *piece, int64_t have)
{
    int64_t overlap = have - piece->text.offset;
    if (overlap < 0 || overlap >= (int64_t)strlen(piece->text.text))
        return false;
    piece->text.text += overlap;
    piece->text.offset = have;
    return true;
}
