/* Starting turns, and the three ways to stop them. */
#include "proto/base/text.h"
#include "store/home/pending_stop.h"
#include "tools/acp/asks.h"
#include "tools/acp/blocks.h"
#include "tools/acp/extras/auth.h"
#include "tools/acp/methods.h"
#include "tools/client/slash_commands.h"

static void end_prompting(op_t *op)
{
    op->open->prompting = false;
    open_session_pace(op->open);
}

static void on_accepted(op_t *op, const msg_t *reply)
{
    if (!open_session_is_open_for(op))
        return;
    open_session_await(op->open, op->id, reply->accepted.turn);
    asks_repeat(op->open);
    end_prompting(op);
    commands_refresh(op->open);
    op_drop(op);
}

typedef struct {
    draft_t draft;
    config_t config;
    session_t *session;
    int result;
    err_t err;
} drafting_t;

static void complete_draft(op_t *op)
{
    drafting_t *self = op->own;
    self->result =
        draft_for_session(&self->draft, op->arena, &self->config, self->session, &self->err);
    if (self->result == 0 && !self->draft.prompt.compact)
        self->result = slash_commands_expand(&self->draft, op->arena, &self->config, self->session,
                                             &self->err);
}

static void send_prompt(op_t *op)
{
    const drafting_t *self = op->own;
    if (self->result != 0) {
        op_fail(op, auth_error_code(op->editor, self->session), "%s", self->err.text);
        return;
    }
    LIST_EACH (warning, &self->draft.warnings)
        if (!op->open->warnings || !strstr(op->open->warnings, *warning))
            editor_notice(op->editor, op->open->id, *warning);
    mem_assign(&op->open->warnings, str_list_join(&self->draft.warnings, "\n", op->arena));
    op->may_be_cancelled = false;
    op->open->prompting = true;
    open_session_pace(op->open);
    op->undo = end_prompting;
    op_ask(op, &(msg_t){MSG_PROMPT, .prompt = self->draft.prompt}, &self->draft.secrets,
           on_accepted);
}

static bool has_key_command(const config_t *config)
{
    LIST_EACH (provider, &config->providers)
        if (provider->key_command)
            return true;
    return false;
}

void method_prompt(op_t *op)
{
    drafting_t *self = op->own = arena_alloc(op->arena, sizeof *self);
    if (!open_session_is_open_for(op))
        return;
    self->session = record_copy(op->arena, &kind_session, op->open->state);
    self->draft.prompt.setup.sandbox = op->editor->options.sandbox;
    if (blocks_read(op->arena, json_get(op->params, "prompt"), &self->draft, &self->err) != 0) {
        op_fail(op, JSONRPC_INVALID_PARAMS, "%s", self->err.text);
        return;
    }
    if (commands_take_undo(op, &self->draft))
        return;
    commands_read_compact(op->open, &self->draft);
    if (editor_config(op->editor, op->arena, &self->config, &self->err) != 0) {
        op_fail(op, JSONRPC_INTERNAL_ERROR, "%s", self->err.text);
    } else if (has_key_command(&self->config) || *self->draft.prompt.text == '/') {
        op->may_be_cancelled = true;
        op_offload(op, complete_draft, send_prompt);
    } else {
        complete_draft(op);
        send_prompt(op);
    }
}

/* Stops. Ops run in order, so each prompt that was sent before a stop has its turn number by the
 * time that the stop runs. */

typedef struct {
    LIST_OF(stop_msg_t) ranges; /* earliest first */
    op_fn *then;
} stopping_t;

static void begin_stopping(op_t *op, op_fn *then)
{
    stopping_t *stopping = op->own = arena_alloc(op->arena, sizeof *stopping);
    stopping->then = then;
}

static void add_turn(op_t *op, int64_t turn)
{
    stopping_t *stopping = op->own;
    size_t count = stopping->ranges.count;
    stop_msg_t *last = count ? &stopping->ranges.items[count - 1] : NULL;
    if (last && turn >= last->first && turn <= last->last + 1)
        last->last += turn > last->last;
    else
        *LIST_PUSH(op->arena, &stopping->ranges) = (stop_msg_t){op->open->id, turn, turn, false};
}

/* Adds the turns of this connection's prompts: all of them, or the one with this request id. */
static void add_prompts(op_t *op, const char *id)
{
    prompt_t *prompt;
    TAILQ_FOREACH (prompt, &op->open->prompts, link) {
        if (!id || text_equal(prompt->id, id)) {
            prompt->cancelled = true;
            add_turn(op, prompt->turn);
        }
    }
}

/* Stops the latest range first, or the end of one turn would start the next. */
static void stop_next(op_t *op, const msg_t *reply)
{
    (void)reply;
    stopping_t *stopping = op->own;
    /* The first request starts a host that is down, which must find all the stops waiting. */
    LIST_EACH (range, &stopping->ranges)
        pending_stop_save_request(op->arena, op->editor->home, &(msg_t){MSG_STOP, .stop = *range});
    if (stopping->ranges.count)
        op_ask(op, &(msg_t){MSG_STOP, .stop = stopping->ranges.items[--stopping->ranges.count]},
               NULL, stop_next);
    else
        stopping->then(op);
}

static void reply_done(op_t *op)
{
    op_reply(op, "{}");
}

static void tell_unstopped(op_t *op)
{
    editor_notice(op->editor, op->open->id,
                  arena_printf(op->arena,
                               "The turn may not have stopped; `troupe stop %s` makes sure",
                               op->open->id));
    open_session_fail_prompts(op->open, NULL);
}

/* Stops the turn that was running when the editor asked, so that a repeat cannot stop a later
 * one. */
void method_cancel(op_t *op)
{
    begin_stopping(op, reply_done);
    if (op->seen_turn && op->open->updates)
        add_turn(op, op->seen_turn);
    add_prompts(op, NULL);
    op->undo = tell_unstopped;
    stop_next(op, NULL);
}

static void on_released(op_t *op, const msg_t *reply)
{
    (void)reply;
    reply_done(op);
}

/* A host that is down has no attachments, so it is not started just to detach. */
static void finish_close(op_t *op)
{
    bool is_attached = op->open->updates && client_has_host(op->editor->client);
    open_session_t *open = op->open;
    if (is_attached)
        attach_end(&open->attach, op, on_released);
    open_session_close(open);
    if (!is_attached)
        reply_done(op);
}

void method_close(op_t *op)
{
    begin_stopping(op, finish_close);
    if (!op->editor->options.detach_on_close)
        add_prompts(op, NULL);
    stop_next(op, NULL);
}

static void cancel_prompt(op_t *op)
{
    const char *id = op->own;
    begin_stopping(op, reply_done);
    add_prompts(op, id);
    stop_next(op, NULL);
}

static const char *session_awaiting(editor_t *editor, const char *id)
{
    const prompt_t *prompt;
    MAP_EACH (open_session_t, open, editor->sessions, editor->scratch)
        TAILQ_FOREACH (prompt, &open->prompts, link)
            if (text_equal(prompt->id, id))
                return open->id;
    return NULL;
}

void method_cancel_request(op_t *op)
{
    char *id = json_text(op->arena, json_get(op->params, "requestId"));
    op_t *target = op_with_id(op->editor, id);
    const char *session =
        target && target->open ? target->open->id : session_awaiting(op->editor, id);
    if (target && target->may_be_cancelled) {
        op_fail(target, ACP_CANCELLED, "cancelled");
        reply_done(op);
    } else if (session) {
        op->own = id;
        op->run = cancel_prompt;
        open_session_enqueue(open_session_of(op->editor, session), op);
    } else {
        reply_done(op);
    }
}
