/* The main loop of `troupe acp`. */
#include "tools/acp/acp.h"

#include "tools/acp/asks.h"
#include "tools/acp/methods.h"

/* How long, after the input has ended, its requests may take to finish and their answers to be
 * read. */
enum { DRAIN_TIMEOUT_MS = 1500 };

static void on_line(void *context, const jsonrpc_t *message, arena_t **arena_p)
{
    editor_t *self = context;
    if (message->kind == JSONRPC_MALFORMED) {
        jsonrpc_put_error(self->out, message->id, message->code, message->error);
    } else if (message->kind == JSONRPC_RESPONSE) {
        const char *session = NULL;
        op_t *op = asks_on_response(self, message, arena_p, &session);
        if (op)
            open_session_enqueue(open_session_of(self, session), op);
    } else {
        methods_dispatch(self, message, arena_p);
    }
}

static void on_bus_news(void *context, const envelope_t *in)
{
    editor_t *self = context;
    if (attach_may_be_lost(&in->msg))
        MAP_EACH (open_session_t, open, self->sessions, self->scratch)
            attach_renew(&open->attach);
}

static void flush(editor_t *self)
{
    transport_flush(self->transport);
    if (self->congested == transport_is_congested(self->transport))
        return;
    self->congested = !self->congested;
    MAP_EACH (open_session_t, open, self->sessions, self->scratch)
        open_session_pace(open);
}

/* The connection to the host has failed, so every waiting op and prompt gets the error. */
static void give_up(editor_t *self, const char *reason)
{
    MAP_EACH (op_t, op, self->ops, self->scratch)
        op_fail(op, JSONRPC_INTERNAL_ERROR, "%s", reason);
    MAP_EACH (open_session_t, open, self->sessions, self->scratch)
        open_session_fail_prompts(open, reason);
}

static void step(editor_t *self)
{
    err_t err;
    if (client_step(self->client, &err) != 0)
        give_up(self, err.text);
    flush(self);
}

static void on_late(void *context)
{
    *(bool *)context = true;
}

static void drain(editor_t *self)
{
    bool late = false;
    alarm_t deadline = {0};
    peer_after(self->peer, &deadline, DRAIN_TIMEOUT_MS, on_late, &late);
    while (!late && (map_count(self->ops) || !transport_is_drained(self->transport)))
        step(self);
    alarm_cancel(&deadline);
}

int acp_serve(client_t *client, const home_t *home, const acp_options_t *options, err_t *err)
{
    editor_t self = {
        .client = client,
        .peer = client_peer(client),
        .scratch = client_peer(client)->scratch,
        .home = home,
        .options = *options,
        .sessions = map_new(),
        .ops = map_new(),
        .asks = map_new(),
    };
    self.transport = transport_open(client_poller(client), &self.peer->alarms, on_line, &self);
    self.out = transport_buffer(self.transport);
    self.peer->on_message = on_bus_news;
    self.peer->context = &self;
    client_outlast_down(client);

    while (!transport_has_ended(self.transport))
        step(&self);
    drain(&self);

    self.peer->on_message = NULL;
    map_destroy(&self.ops, op_drop);
    map_destroy(&self.sessions, open_session_free);
    map_destroy(&self.asks, asks_forget);
    client_flush(client);
    free(self.warned);
    return transport_close(&self.transport, err);
}
