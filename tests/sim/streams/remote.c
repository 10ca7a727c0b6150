/* The MCP server's other transport: streamable HTTP. Each request stands for a process of its own,
 * whose output is the stream of its response. A legacy server may give its events ids, by which a
 * stream is resumed; and it may forget a session. */
#include "tests/sim/streams/streams.h"

#include "proto/base/text.h"

#define LAST_EVENT "Last-Event-ID: "

enum { ARRIVAL_MS_MAX = 60, CUT_MS_MAX = 1000 };

typedef struct {
    sim_process_t process;
    size_t number;
    jsonrpc_t message;
    str_list_t events;
    exchange_t *exchange; /* NULL once it has been cut */
    const char *listener; /* the instance of `mcp` that has asked for the stream last */
} post_t;

static LIST_OF(post_t *) posts;

bool remote_is_on(void)
{
    return world.seed / 7 % 5 < 2;
}

static bool gives_ids(void)
{
    return !server_is_modern() && world.seed / 7 % 5 == 0;
}

static void add_event(post_t *self, const char *data)
{
    const char *id =
        gives_ids() ? arena_printf(world.arena, "id: %zu.%zu\n", self->number, self->events.count)
                    : "";
    const char *event = ARENA_CONCAT(world.arena, id, "data: ", data, "\n");
    *LIST_PUSH(world.arena, &self->events) = event;
    if (self->exchange)
        exchange_add(self->exchange, event);
}

void remote_print(sim_process_t *process, const char *line)
{
    add_event(process->own, line);
}

void remote_cut(sim_process_t *process)
{
    post_t *self = process->own;
    if (self->exchange)
        exchange_end(self->exchange);
    self->exchange = NULL;
}

bool remote_is_lost(const sim_process_t *process)
{
    const post_t *self = process->own;
    const node_t *mcp = node_named(NAME_MCP);
    return !self->exchange || !mcp || mcp->actor.leaving || mcp->instance != self->listener;
}

static void cut(void *context)
{
    remote_cut(context);
}

/* Only a successor resumes a stream, and the usual faults seldom come at that moment. */
static void crash_listener(void *context)
{
    const post_t *self = context;
    node_t *mcp = node_named(NAME_MCP);
    if (mcp && mcp->instance == self->listener)
        node_crash(mcp);
}

static void arrive(void *context)
{
    post_t *self = context;
    server_program.on_message(&self->process, &self->message);
}

static void attach(post_t *self, exchange_t *exchange)
{
    self->exchange = exchange;
    self->listener = world.running->instance;
}

static int resume(exchange_t *exchange, const char *id)
{
    char *dot = NULL;
    size_t number = strtoul(id, &dot, 10);
    DEMAND(number < posts.count && *dot == '.', "no stream had the event %s", id);
    post_t *self = posts.items[number];
    attach(self, exchange);
    for (size_t i = strtoul(dot + 1, NULL, 10) + 1; i < self->events.count; i++)
        exchange_add(exchange, self->events.items[i]);
    tally.streams_resumed++;
    return 200;
}

static int take_post(exchange_t *exchange, bytes_t body)
{
    post_t *self = arena_alloc(world.arena, sizeof *self);
    const char *line = arena_copy(world.arena, body.data, body.size);
    *self = (post_t){{"http", .program = &server_program, .own = self, .effect.running = true},
                     .number = posts.count,
                     .message = jsonrpc_parse(line, body.size, world.arena)};
    trace("the server is sent %.*s", (int)strcspn(line, "\n"), line);
    if (text_equal(self->message.method, "tools/call") && !server_is_modern() && world.stormy &&
        chance(5))
        return 404;
    *LIST_PUSH(world.arena, &posts) = self;
    world_after(roll(ARRIVAL_MS_MAX), arrive, self);
    if (self->message.kind != JSONRPC_REQUEST)
        return 202;
    attach(self, exchange);
    add_event(self, "\n");
    if (world.stormy && chance(10))
        world_after(roll(CUT_MS_MAX), cut, &self->process);
    if (world.stormy && gives_ids() && text_equal(self->message.method, "tools/call") && chance(50))
        world_after(roll(CUT_MS_MAX / 4), crash_listener, self);
    return 200;
}

int remote_serve(exchange_t *exchange, const http_request_t *request)
{
    LIST_EACH (header, &request->headers)
        if (text_starts(*header, LAST_EVENT))
            return resume(exchange, *header + strlen(LAST_EVENT));
    return request->method ? 405 : take_post(exchange, request->body);
}

void remote_reset(void)
{
    memset(&posts, 0, sizeof posts);
}
