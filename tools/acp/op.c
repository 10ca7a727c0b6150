#include "tools/acp/op.h"

#include "proto/base/text.h"

#include <inttypes.h>

op_t *op_new(editor_t *editor, arena_t **arena_p, op_fn *run)
{
    arena_t *arena = *arena_p;
    *arena_p = NULL;
    op_t *self = arena_alloc(arena, sizeof *self);
    *self = (op_t){.editor = editor, .arena = arena, .run = run, .may_be_cancelled = true};
    self->key = arena_printf(arena, "%" PRId64, ++editor->serial);
    map_put(editor->ops, self->key, self);
    return self;
}

void op_start(op_t *self)
{
    op_fn *run = self->run;
    self->run = NULL;
    self->may_be_cancelled = false;
    run(self);
}

static int code_of(refusal_t refusal)
{
    if (refusal == REFUSAL_UNKNOWN)
        return ACP_NOT_FOUND;
    return refusal == REFUSAL_INVALID ? JSONRPC_INVALID_PARAMS : JSONRPC_INTERNAL_ERROR;
}

static void on_end(void *context, const msg_t *reply, const err_t *err)
{
    op_t *self = context;
    refusal_t refusal = reply && reply->type == MSG_REFUSED ? reply->refused.code : refusal_none;
    if (!reply)
        op_fail(self, JSONRPC_INTERNAL_ERROR, "it may or may not be done: %s", err->text);
    else if (err && !(refusal && refusal == self->harmless))
        op_fail(self, code_of(refusal), "%s", err->text);
    else
        self->then(self, reply);
}

void op_ask(op_t *self, const msg_t *msg, const secrets_t *secrets, op_reply_fn *then)
{
    /* Each wait is bounded, since a `session/cancel` queues behind the session's other ops. A
     * deletion is left to the host to finish, since the editor may exit at any time. */
    static const operation_ops_t ops = {.on_end = on_end,
                                        .timeout_ms = CLIENT_TIMEOUT_MS,
                                        .wakes_host = true,
                                        .forgives_config = true,
                                        .deletes_at_once = true};
    self->then = then;
    self->operation = (client_op_t){self->editor->client, &ops, .context = self};
    operation_send(&self->operation, msg, secrets);
}

void op_find_session(op_t *self, const char *session, op_reply_fn *then)
{
    op_ask(self, &(msg_t){MSG_FIND, .find.session = session}, NULL, then);
}

static void op_free(op_t *self)
{
    arena_t *arena = self->arena;
    arena_destroy(&arena);
}

static void run_work(void *context)
{
    op_t *self = context;
    self->work(self);
}

static void on_work_done(void *context)
{
    op_t *self = context;
    (self->done ? self->done : op_free)(self);
}

void op_offload(op_t *self, op_fn *work, op_fn *done)
{
    self->work = work;
    self->done = done;
    poller_t *poller = client_poller(self->editor->client);
    err_t err;
    if (offload_start(&self->offload, poller, run_work, on_work_done, self, &err) != 0)
        op_fail(self, JSONRPC_INTERNAL_ERROR, "%s", err.text);
}

void op_reply(op_t *self, const char *result, ...)
{
    buf_t text = {0};
    va_list args;
    va_start(args, result);
    json_vformat(&text, result, args);
    va_end(args);
    if (self->id)
        jsonrpc_put_result(self->editor->out, self->id, "%j", buf_text(&text));
    buf_free(&text);
    op_drop(self);
}

void op_fail(op_t *self, int code, const char *format, ...)
{
    char text[2 * sizeof(err_t)];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (self->undo)
        self->undo(self);
    if (self->id)
        jsonrpc_put_error(self->editor->out, self->id, code, text);
    else
        fprintf(stderr, "troupe: %s\n", text_escaped(self->editor->scratch, text));
    op_drop(self);
}

void op_drop(void *object)
{
    op_t *self = object;
    operation_stop(&self->operation);
    map_remove(self->editor->ops, self->key);
    if (self->open)
        self->dequeue(self);
    self->done = NULL;
    if (!offload_is_running(&self->offload))
        op_free(self);
}

op_t *op_with_id(editor_t *editor, const char *id)
{
    MAP_EACH (op_t, op, editor->ops, editor->scratch)
        if (text_equal(op->id, id))
            return op;
    return NULL;
}
