#include "tools/acp/pane.h"

#include "proto/base/text.h"
#include "proto/session/session.h"
#include "tools/acp/asks.h"
#include "tools/acp/choices.h"

/* Enough for the host to be the one that refuses a prompt too many. */
enum { OP_COUNT_MAX = 4 * QUEUED_COUNT_MAX };

pane_t *pane_of(editor_t *editor, const char *session)
{
    pane_t *self = map_get(editor->panes, session);
    if (self)
        return self;
    self = mem_alloc(sizeof *self);
    *self = (pane_t){.editor = editor, .id = mem_strdup(session)};
    self->hold = (hold_t){.editor = editor, .session = self->id};
    TAILQ_INIT(&self->prompts);
    TAILQ_INIT(&self->ops);
    map_put(editor->panes, session, self);
    return self;
}

void pane_free(void *object)
{
    pane_t *self = object;
    pane_close(self);
    alarm_cancel(&self->advancing);
    map_remove(self->editor->panes, self->id);
    free(self->state);
    free(self->model);
    free(self->id);
    free(self);
}

/* The order of ops. Each begins from the loop, never from inside the end of the one before. */

static void advance(void *context)
{
    pane_t *self = context;
    op_t *first = TAILQ_FIRST(&self->ops);
    if (first && first->run)
        op_start(first);
    else if (!first && !self->feed)
        pane_free(self);
}

static void advance_soon(pane_t *self)
{
    peer_after(self->editor->peer, &self->advancing, 0, advance, self);
}

static void note_turn(const pane_t *self, op_t *op)
{
    if (self->state && self->state->turns.count)
        op->seen_turn = session_current(self->state)->turn;
}

void pane_enqueue(pane_t *self, op_t *op)
{
    if (self->op_count >= OP_COUNT_MAX && op->id) {
        op_fail(op, JSONRPC_INTERNAL_ERROR,
                "this session has %d requests waiting, which is the limit", OP_COUNT_MAX);
        return;
    }
    op->pane = self;
    op->leave_pane = pane_dequeue;
    note_turn(self, op);
    TAILQ_INSERT_TAIL(&self->ops, op, link);
    self->op_count++;
    advance_soon(self);
}

void pane_dequeue(op_t *op)
{
    pane_t *self = op->pane;
    op->pane = NULL;
    TAILQ_REMOVE(&self->ops, op, link);
    self->op_count--;
    advance_soon(self);
}

bool pane_is_open_for(op_t *op)
{
    if (op->pane->feed)
        return true;
    op_fail(op, ACP_NOT_FOUND, "session %s is not open here; load or resume it first",
            op->pane->id);
    return false;
}

/* What follows from the state. */

static void tell_title(pane_t *self)
{
    const session_t *state = self->state;
    if (state->title && !self->titled)
        editor_update(self->editor, self->id, "session_info_update", ",'title':%s,'updatedAt':%s",
                      state->title, editor_time(self->editor->scratch, state->updated));
    self->titled = state->title;
}

static void tell_usage(pane_t *self)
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

void pane_learn(pane_t *self, const session_t *state)
{
    bool is_first = !self->state;
    if (is_first || state->revision > self->state->revision) {
        free(self->state);
        self->state = record_clone(&kind_session, state);
    }
    for (op_t *op = TAILQ_FIRST(&self->ops); is_first && op; op = TAILQ_NEXT(op, link))
        note_turn(self, op);
    if (self->feed)
        choices_tell(self);
}

/* Following. */

static void announce_running(pane_t *self, const session_t *state)
{
    if (state->run.started)
        feed_tell_status(self->feed, session_current(state)->turn, TURN_RUNNING, reason_none);
}

static void finish_load(pane_t *self, const session_t *state)
{
    bool was_open = self->feed;
    feed_destroy(&self->feed);
    self->feed = self->replay;
    self->replay = NULL;
    self->feed->replaying = false;
    choices_reply(self, TAILQ_FIRST(&self->ops), false);
    if (!was_open)
        announce_running(self, state);
}

static void on_event(void *context, const event_t *event)
{
    feed_show(context, event);
}

/* Requests are judged here alone: one that is replayed may have been answered long ago. */
static void on_head(void *context, const session_t *state)
{
    feed_t *feed = context;
    pane_t *self = feed->pane;
    if (state)
        pane_learn(self, state);
    if (feed->replaying) {
        self->titled = false;
        self->replies = 0;
    }
    tell_title(self);
    tell_usage(self);
    if (feed->replaying)
        finish_load(self, self->state);
    if (state)
        asks_reconcile(self, state);
    feed->has_ends = false;
    pane_answer_prompts(self, state);
}

static void on_refused(void *context, const refused_msg_t *refusal)
{
    feed_t *feed = context;
    pane_t *self = feed->pane;
    if (feed->replaying) {
        op_fail(TAILQ_FIRST(&self->ops), JSONRPC_INTERNAL_ERROR, "%s", refusal->reason);
        return;
    }
    editor_notice(self->editor, self->id, refusal->reason);
    pane_fail_prompts(self, refusal->reason);
    pane_close(self);
    advance_soon(self);
}

static feed_t *follow(pane_t *self, int64_t after)
{
    static const follower_ops_t ops = {on_event, on_head, on_refused};
    feed_t *feed = feed_new(self);
    follow_msg_t query = {.session = self->id,
                          .after = after,
                          .wait = true,
                          .live = true,
                          .printed = true,
                          .standing = true};
    follower_start(&feed->follower, self->editor->peer, &query, &ops, feed);
    return feed;
}

void pane_pace(pane_t *self)
{
    bool congested = self->editor->congested;
    if (self->feed)
        follower_hold(&self->feed->follower, congested || self->replay || self->prompting);
    if (self->replay)
        follower_hold(&self->replay->follower, congested);
}

/* Calls that are under way are not history, and a request is shown with its call. */
static int64_t end_of_history(const session_t *state)
{
    int64_t seq = state->calls.count ? state->calls.items->seq - 1 : state->revision;
    LIST_EACH (call, &state->subagent_calls)
        seq = call->opened <= seq ? call->opened - 1 : seq;
    return seq;
}

void pane_resume(pane_t *self)
{
    const session_t *state = self->state;
    if (self->feed)
        return;
    self->titled = state->title;
    self->replies = state->replies;
    self->feed = follow(self, end_of_history(state));
    self->feed->turn = state->run.started ? session_current(state)->turn : 0;
    announce_running(self, state);
    pane_pace(self);
}

void pane_load(pane_t *self)
{
    self->replay = follow(self, 0);
    self->replay->replaying = true;
    self->replay->loaded = record_clone(&kind_session, self->state);
    pane_pace(self);
}

void pane_revert(pane_t *self)
{
    if (!self->feed)
        hold_release(&self->hold);
    hold_revert(&self->hold);
    if (!self->replay)
        return;
    feed_destroy(&self->replay);
    /* The feed has yet to show those ends. */
    prompt_t *prompt;
    TAILQ_FOREACH (prompt, &self->prompts, link) {
        free(prompt->end);
        prompt->end = NULL;
    }
    pane_pace(self);
}

void pane_close(pane_t *self)
{
    asks_withdraw(self, NULL);
    pane_fail_prompts(self, NULL);
    feed_destroy(&self->feed);
    feed_destroy(&self->replay);
    hold_release(&self->hold);
}
