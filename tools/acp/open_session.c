#include "tools/acp/open_session.h"

#include "proto/base/text.h"
#include "proto/session/session.h"
#include "tools/acp/asks.h"
#include "tools/acp/choices.h"
#include "tools/acp/extras/subagents.h"
#include "tools/client/job/tracker.h"

#include <assert.h>

/* Enough for the host to be the one that refuses a prompt too many. */
enum { OP_COUNT_MAX = 4 * QUEUED_COUNT_MAX };

open_session_t *open_session_of(editor_t *editor, const char *session)
{
    open_session_t *self = map_get(editor->sessions, session);
    if (self)
        return self;
    self = mem_alloc(sizeof *self);
    *self = (open_session_t){.editor = editor, .id = mem_strdup(session)};
    self->attach = (attach_t){.editor = editor, .session = self->id};
    TAILQ_INIT(&self->prompts);
    TAILQ_INIT(&self->ops);
    map_put(editor->sessions, session, self);
    return self;
}

void open_session_free(void *object)
{
    open_session_t *self = object;
    open_session_close(self);
    alarm_cancel(&self->advancing);
    map_remove(self->editor->sessions, self->id);
    free(self->state);
    free(self->model);
    free(self->warnings);
    free(self->title);
    free(self->parent);
    free(self->id);
    free(self);
}

/* The order of ops. Each begins from the loop, never from inside the end of the one before. */

static void advance(void *context)
{
    open_session_t *self = context;
    op_t *first = TAILQ_FIRST(&self->ops);
    if (first && first->run)
        op_start(first);
    else if (!first && !self->updates)
        open_session_free(self);
}

static void advance_soon(open_session_t *self)
{
    peer_after(self->editor->peer, &self->advancing, 0, advance, self);
}

static void note_turn(const open_session_t *self, op_t *op)
{
    if (self->state)
        op->seen_turn = job_turn_at_work(self->state);
}

void open_session_enqueue(open_session_t *self, op_t *op)
{
    if (self->op_count >= OP_COUNT_MAX && op->id) {
        op_fail(op, JSONRPC_INTERNAL_ERROR,
                "this session has %d requests waiting, which is the limit", OP_COUNT_MAX);
        return;
    }
    op->open = self;
    op->dequeue = open_session_dequeue;
    note_turn(self, op);
    TAILQ_INSERT_TAIL(&self->ops, op, link);
    self->op_count++;
    advance_soon(self);
}

void open_session_dequeue(op_t *op)
{
    open_session_t *self = op->open;
    op->open = NULL;
    TAILQ_REMOVE(&self->ops, op, link);
    self->op_count--;
    advance_soon(self);
}

bool open_session_is_open_for(op_t *op)
{
    if (op->open->updates)
        return true;
    op_fail(op, ACP_NOT_FOUND, "session %s is not open here; load or resume it first",
            op->open->id);
    return false;
}

/* What follows from the state. */

static void tell_title(open_session_t *self)
{
    const session_t *state = self->state;
    if (state->title && !text_equal(state->title, self->title))
        editor_update(self->editor, self->id, "session_info_update", ",'title':%s,'updatedAt':%s",
                      state->title, editor_time(self->editor->scratch, state->updated));
    mem_assign(&self->title, state->title);
}

static void tell_usage(open_session_t *self)
{
    const session_t *state = self->state;
    bool is_news = state->replies != self->replies;
    self->replies = state->replies;
    if (!is_news || (!self->context_size && !state->cost.known))
        return;
    editor_update(self->editor, self->id, "usage_update",
                  state->cost.known ? ",'used':%i,'size':%i,'cost':{'amount':%f,'currency':'USD'}"
                                    : ",'used':%i,'size':%i",
                  state->context, self->context_size, state->cost.value);
}

void open_session_learn(open_session_t *self, const session_t *state)
{
    bool is_first = !self->state;
    if (is_first || state->revision > self->state->revision) {
        free(self->state);
        self->state = record_clone(&kind_session, state);
    }
    for (op_t *op = TAILQ_FIRST(&self->ops); is_first && op; op = TAILQ_NEXT(op, link))
        note_turn(self, op);
    if (self->updates && !self->parent)
        choices_tell(self);
}

/* Following. */

static void announce_running(open_session_t *self, const session_t *state)
{
    if (state->run.started)
        updates_tell_status(self->updates, session_current(state)->turn, TURN_RUNNING, reason_none);
}

static void finish_load(open_session_t *self, const session_t *state)
{
    assert(self->replay && !TAILQ_EMPTY(&self->ops)); /* the load is the first op */
    bool was_open = self->updates;
    updates_destroy(&self->updates);
    self->updates = self->replay;
    self->replay = NULL;
    updates_end_replay(self->updates, state);
    choices_reply(self, TAILQ_FIRST(&self->ops), false);
    if (!was_open)
        announce_running(self, state);
}

static void open_subagent(const updates_t *parent, const char *agent, const char *call);

static void on_event(void *context, const event_t *event)
{
    updates_add(context, event);
    if (event->type == EVENT_AGENT_STARTED)
        open_subagent(context, event->agent_started.agent, event->agent_started.call);
}

/* A subagent's requests are not put to the editor here, since its parent's state has them. */
static void on_head_of_subagent(open_session_t *self)
{
    subagents_tell_state(self);
    if (self->state->turns.count)
        return;
    open_session_close(self);
    advance_soon(self);
}

/* Requests are put to the editor only here, at the log's head, since a replayed one may have been
 * answered long ago. */
static void on_head(void *context, const session_t *state)
{
    updates_t *updates = context;
    open_session_t *self = updates->open;
    if (state)
        open_session_learn(self, state);
    if (self->parent) {
        on_head_of_subagent(self);
        return;
    }
    if (updates->replaying) {
        mem_assign(&self->title, NULL);
        self->replies = 0;
    }
    tell_title(self);
    tell_usage(self);
    if (updates->replaying)
        finish_load(self, self->state);
    if (state) {
        open_session_explain_waits(self, state);
        asks_reconcile(self, state);
    }
    updates->has_ends = false;
    open_session_answer_prompts(self, state);
}

static void on_refused(void *context, const refused_msg_t *refusal)
{
    updates_t *updates = context;
    open_session_t *self = updates->open;
    if (updates->replaying) {
        op_fail(TAILQ_FIRST(&self->ops), JSONRPC_INTERNAL_ERROR, "%s", refusal->reason);
        return;
    }
    editor_notice(self->editor, self->id, refusal->reason);
    open_session_fail_prompts(self, refusal->reason);
    open_session_close(self);
    advance_soon(self);
}

static updates_t *follow(open_session_t *self, bool replays, int64_t after)
{
    static const follower_ops_t ops = {on_event, on_head, on_refused};
    updates_t *updates = updates_new(self, replays);
    follow_msg_t query = {.session = self->id,
                          .after = after,
                          .wait = true,
                          .live = true,
                          .printed = true,
                          .standing = true,
                          .attentive = true};
    follower_start(&updates->follower, self->editor->peer, &query, &ops, updates);
    return updates;
}

static void follow_subagent(op_t *op, const msg_t *reply)
{
    open_session_t *self = op->open;
    if (reply->type == MSG_FOUND && self->parent && !self->updates) {
        open_session_learn(self, &reply->found.session);
        self->updates = follow(self, true, 0);
        self->updates->replaying = false; /* no load waits for it */
        open_session_pace(self);
    }
    op_drop(op);
}

static void find_subagent(op_t *op)
{
    op->harmless = REFUSAL_UNKNOWN; /* it has been deleted */
    op_find_session(op, op->open->id, follow_subagent);
}

static void open_subagent(const updates_t *parent, const char *agent, const char *call)
{
    editor_t *editor = parent->open->editor;
    if (!editor->shows_subagents)
        return;
    subagents_announce(parent->open, agent, timeline_call(&parent->timeline, call));
    open_session_t *child = open_session_of(editor, agent);
    if (child->updates || child->op_count)
        return;
    mem_assign(&child->parent, parent->open->id);
    child->work = NULL;
    open_session_enqueue(child, op_new(editor, &(arena_t *){arena_new()}, find_subagent));
}

void open_session_pace(open_session_t *self)
{
    bool congested = self->editor->congested;
    if (self->updates)
        follower_pause(&self->updates->follower, congested || self->replay || self->prompting);
    if (self->replay)
        follower_pause(&self->replay->follower, congested);
}

/* The seq after which a resumed session is followed. It is before each open call and request, so
 * that the editor is shown those. */
static int64_t end_of_history(const session_t *state, arena_t *arena)
{
    int64_t seq = state->calls.count ? state->calls.items->seq - 1 : state->revision;
    call_list_t requests = session_requests(state, arena);
    LIST_EACH (call, &requests)
        seq = call->opened <= seq ? call->opened - 1 : seq;
    return seq;
}

void open_session_resume(open_session_t *self)
{
    const session_t *state = self->state;
    if (self->updates)
        return;
    mem_assign(&self->title, state->title);
    self->replies = state->replies;
    self->updates = follow(self, false, end_of_history(state, self->editor->scratch));
    commands_find_prompts(self);
    announce_running(self, state);
    LIST_EACH (subagent, &state->subagents)
        /* Any other subagent is opened when its call, which is still open, is shown. */
        if (subagent->background)
            open_subagent(self->updates, subagent->agent, subagent->call);
    open_session_pace(self);
}

void open_session_load(open_session_t *self)
{
    self->replay = follow(self, true, 0);
    open_session_pace(self);
}

void open_session_revert(open_session_t *self)
{
    if (!self->updates)
        attach_release(&self->attach);
    attach_revert(&self->attach);
    if (!self->replay)
        return;
    updates_destroy(&self->replay);
    /* The replay recorded these ends, and the live stream has yet to show them. */
    prompt_t *prompt;
    TAILQ_FOREACH (prompt, &self->prompts, link) {
        free(prompt->end);
        prompt->end = NULL;
    }
    open_session_pace(self);
}

void open_session_close(open_session_t *self)
{
    MAP_EACH (open_session_t, child, self->editor->sessions, self->editor->scratch) {
        if (text_equal(child->parent, self->id)) {
            open_session_close(child);
            advance_soon(child);
        }
    }
    mem_assign(&self->parent, NULL);
    asks_withdraw(self, NULL);
    open_session_fail_prompts(self, NULL);
    updates_destroy(&self->updates);
    updates_destroy(&self->replay);
    commands_clear(&self->commands);
    attach_release(&self->attach);
}
