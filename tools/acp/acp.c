/* The loop. */
#include "tools/acp/acp.h"

#include "tools/acp/asks.h"
#include "tools/acp/methods.h"

/* For the requests that came before the end of the input, and for their answers to be read. */
enum { FAREWELL_MS = 1500 };

static void on_line(void *context, const jsonrpc_t *message, arena_t **arena_p)
{
    editor_t *self = context;
    if (message->kind == JSONRPC_MALFORMED) {
        jsonrpc_put_error(self->out, message->id, message->code, message->error);
    } else if (message->kind == JSONRPC_RESPONSE) {
        const char *session = NULL;
        op_t *op = asks_on_response(self, message, arena_p, &session);
        if (op)
            pane_enqueue(pane_of(self, session), op);
    } else {
        methods_dispatch(self, message, arena_p);
    }
}

static void on_bus_news(void *context, const envelope_t *in)
{
    editor_t *self = context;
    if (hold_is_forgotten(&in->msg))
        MAP_EACH (pane_t, pane, self->panes, self->scratch)
            hold_renew(&pane->hold);
}

static void flush(editor_t *self)
{
    link_flush(self->link);
    if (self->congested == link_is_congested(self->link))
        return;
    self->congested = !self->congested;
    MAP_EACH (pane_t, pane, self->panes, self->scratch)
        pane_pace(pane);
}

/* The host is of no use as it is, so whoever waits for it is told. */
static void give_up(editor_t *self, const char *reason)
{
    MAP_EACH (op_t, op, self->ops, self->scratch)
        op_fail(op, JSONRPC_INTERNAL_ERROR, "%s", reason);
    MAP_EACH (pane_t, pane, self->panes, self->scratch)
        pane_fail_prompts(pane, reason);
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

static void say_farewell(editor_t *self)
{
    bool late = false;
    alarm_t deadline = {0};
    peer_after(self->peer, &deadline, FAREWELL_MS, on_late, &late);
    while (!late && (map_count(self->ops) || !link_is_drained(self->link)))
        step(self);
    alarm_cancel(&deadline);
}

int acp_serve(client_t *client, const home_t *home, const char *agent, bool detach_on_close,
              err_t *err)
{
    editor_t self = {
        .client = client,
        .peer = client_peer(client),
        .scratch = client_peer(client)->scratch,
        .home = home,
        .agent = agent,
        .detach_on_close = detach_on_close,
        .panes = map_new(),
        .ops = map_new(),
        .asks = map_new(),
    };
    self.link = link_open(client_poller(client), &self.peer->alarms, on_line, &self);
    self.out = link_buffer(self.link);
    self.peer->on_message = on_bus_news;
    self.peer->context = &self;
    client_outlast_down(client);

    while (!link_has_ended(self.link))
        step(&self);
    say_farewell(&self);

    self.peer->on_message = NULL;
    map_destroy(&self.ops, op_drop);
    map_destroy(&self.panes, pane_free);
    map_destroy(&self.asks, asks_forget);
    client_flush(client);
    free(self.warned);
    return link_close(&self.link, err);
}
