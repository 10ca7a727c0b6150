/* Stands in for proto/net/http.h. Behind it is a Chat Completions model, which checks each
 * transcript that it is sent. */
#include "tests/sim/streams/streams.h"

#include "proto/base/json.h"
#include "proto/base/text.h"

struct http {
    alarms_t *alarms;
};

struct exchange {
    alarms_t *alarms;
    alarm_t next;
    int status;
    str_list_t chunks;
    bool awaits_more;
    const exchange_ops_t *ops; /* NULL once it is destroyed */
    void *context;
};

static LIST_OF(sim_reply_t) replies;
static bool is_busy; /* it refused the last request, and so is likely to refuse the next */

const sim_reply_t *model_reply(const char *text)
{
    size_t number = *text == '#' ? strtoul(text + 1, NULL, 10) : replies.count;
    return number < replies.count ? &replies.items[number] : NULL;
}

const char *model_add_reply(const char *instance, const char *words)
{
    const char *text = arena_printf(world.arena, "#%zu %s", replies.count, words);
    *LIST_PUSH(world.arena, &replies) = (sim_reply_t){instance, oracle_head(), .text = text};
    return text;
}

void model_reset(void)
{
    memset(&replies, 0, sizeof replies);
    is_busy = false;
}

/* Gives the number of replies since the last prompt. */
static int check_transcript(json_object *messages, str_list_t *heard)
{
    str_list_t open = {0};
    int step = 0;
    const char *role = NULL;
    for (size_t i = 0; i < json_count(messages); i++) {
        json_object *message = json_at(messages, i);
        role = json_str(message, "role");
        if (text_equal(role, "tool")) {
            DEMAND(open.count && text_equal(*open.items, json_str(message, "tool_call_id")),
                   "G4: a result answers no call");
            LIST_DROP(&open, open.items);
            continue;
        }
        DEMAND(!open.count, "G4: a call went to the model without its result");
        step = text_equal(role, "assistant") ? step + 1 : 0;
        const char *content = json_str(message, "content");
        DEMAND(!step || text_equal(model_reply(content)->text, content),
               "G9: a cut reply went back to the model");
        if (step)
            *LIST_PUSH(world.arena, heard) = model_reply(content)->text;
        json_object *calls = json_get(message, "tool_calls");
        for (size_t j = 0; j < json_count(calls); j++)
            *LIST_PUSH(world.arena, &open) = json_str(json_at(calls, j), "id");
    }
    DEMAND(!open.count && !text_equal(role, "assistant"), "G4: the transcript ends with the model");
    return step;
}

static void add_delta(exchange_t *self, const char *template, const char *one, const char *other)
{
    buf_t chunk = {0};
    json_format(&chunk, "data: {'choices':[{'index':0,'delta':");
    json_format(&chunk, template, one, other);
    buf_puts(&chunk, "}]}\n\n");
    *LIST_PUSH(world.arena, &self->chunks) = buf_finish(&chunk, world.arena);
}

static void add_call(exchange_t *self, const char *name, const char *input)
{
    const char *template = arena_printf(world.arena,
                                        "{'tool_calls':[{'index':%zu,'id':'call_%zu_%zu','function'"
                                        ":{'name':%%s,'arguments':%%s}}]}",
                                        self->chunks.count, replies.count, self->chunks.count);
    add_delta(self, template, name, input);
}

static void add_any_call(exchange_t *self, bool may_branch)
{
    static const char *const calls[][2] = {
        {"bash", "{\"command\":\"work\",\"background\":true}"},
        {"agent", "{\"prompt\":\"help\",\"background\":true}"},
        {"agent", "{\"prompt\":\"help\"}"},
        {"bash", "{\"command\":\"work\"}"},
        {"bash", "{\"command\":\"more work\"}"},
        {"bash", "{\"command\":\"other work\"}"},
        {"task_output", "{\"task\":\"t1\",\"wait\":2}"},
        {"ask", "{\"question\":\"Which?\"}"},
        {"plan", "{\"entries\":[]}"},
        {"nonsense", "{\"cut"},
    };
    int64_t first = may_branch ? 0 : 3;
    const char *const *call = calls[first + roll((int64_t)ARRAY_COUNT(calls) - first)];
    add_call(self, call[0], call[1]);
}

/* A model that has called `stuck` calls it again for as long as it gets the result. */
static bool was_stuck(json_object *messages)
{
    size_t count = json_count(messages);
    json_object *call = json_at(json_get(json_at(messages, count - 2), "tool_calls"), 0);
    return text_equal(json_str(json_get(call, "function"), "name"), "stuck");
}

static void compose(exchange_t *self, bytes_t body)
{
    arena_t *arena = arena_new();
    json_object *request = NULL;
    err_t err;
    DEMAND(json_parse(arena, body.data, body.size, &request, &err) == 0, "%s", err.text);
    hooks_check_request(body);
    json_object *messages = json_get(request, "messages");
    str_list_t heard = {0};
    int step = check_transcript(messages, &heard);
    bool has_tools = json_get(request, "tools");
    bool has_server =
        server_is_on() && memmem(body.data, body.size, SERVER_TOOL, strlen(SERVER_TOOL));
    bool is_stuck = has_tools && (was_stuck(messages) || chance(1));
    arena_destroy(&arena);

    if (chance(30))
        add_delta(self, "{'reasoning':%s}", "hmm ", NULL);
    buf_t text = {0};
    for (int64_t count = 1 + roll(6); count > 0; count--) {
        const char *piece =
            text.size ? "größe " : arena_printf(world.arena, "#%zu ", replies.count);
        buf_puts(&text, piece);
        add_delta(self, "{'content':%s}", piece, NULL);
    }
    *LIST_PUSH(world.arena, &replies) = (sim_reply_t){world.running->instance, oracle_head(),
                                                      buf_finish(&text, world.arena), heard};
    /* Tasks and subagents cause turns, which could cause more of them for ever. */
    for (int64_t count = has_tools && !is_stuck && step < 2 ? roll(3) : 0; count > 0; count--) {
        if (has_server && chance(60))
            add_call(self, SERVER_TOOL, server_new_input());
        else
            add_any_call(self, replies.count < 12);
    }
    if (is_stuck)
        add_call(self, "stuck", "{}");
    const char *reason = !has_tools || is_stuck || chance(94) ? "stop"
                         : chance(70)                         ? "length"
                                                              : "content_filter";
    if (!world.stormy || chance(95))
        *LIST_PUSH(world.arena, &self->chunks) =
            arena_printf(world.arena,
                         "data: {\"choices\":[{\"index\":0,\"delta\":{},\"finish_reason\":\"%s\"}],"
                         "\"usage\":{\"prompt_tokens\":1}}\n\ndata: [DONE]\n\n",
                         reason);
}

static void send_next(void *context)
{
    exchange_t *self = context;
    const char *chunk = self->chunks.count ? *self->chunks.items : NULL;
    if (!chunk && self->awaits_more)
        return;
    if (!chunk || !self->ops->on_data(self->context, (bytes_t){chunk, strlen(chunk)})) {
        self->ops->on_end(self->context, NULL, false);
        return;
    }
    LIST_DROP(&self->chunks, self->chunks.items);
    alarm_set(&self->next, self->alarms, roll(120), send_next, self);
}

static void send_soon(exchange_t *self)
{
    if (self->ops && !alarm_is_set(&self->next))
        alarm_set(&self->next, self->alarms, roll(30), send_next, self);
}

void exchange_add(exchange_t *self, const char *chunk)
{
    *LIST_PUSH(world.arena, &self->chunks) = chunk;
    send_soon(self);
}

void exchange_end(exchange_t *self)
{
    self->awaits_more = false;
    send_soon(self);
}

http_t *http_new(poller_t *poller, alarms_t *alarms)
{
    (void)poller;
    http_t *self = arena_alloc(world.arena, sizeof *self);
    self->alarms = alarms;
    return self;
}

void http_destroy(http_t **self_p)
{
    *self_p = NULL;
}

void http_set_round(http_t *self, int64_t round_ms)
{
    (void)self, (void)round_ms;
}

size_t http_count(const http_t *self)
{
    (void)self;
    return 0;
}

exchange_t *exchange_start(http_t *http, const http_request_t *request, const exchange_ops_t *ops,
                           void *context)
{
    exchange_t *self = arena_alloc(world.arena, sizeof *self);
    if (text_equal(request->url, SERVER_URL)) {
        *self = (exchange_t){.alarms = http->alarms, .ops = ops, .context = context};
        self->status = remote_serve(self, request);
        self->awaits_more = self->status == 200;
        send_soon(self);
        return self;
    }
    is_busy = world.stormy && chance(is_busy ? 60 : 3);
    *self = (exchange_t){
        .alarms = http->alarms, .status = is_busy ? 429 : 200, .ops = ops, .context = context};
    if (self->status == 200 && chance(4)) {
        self->status = 400;
        *LIST_PUSH(world.arena, &self->chunks) =
            "{\"error\":{\"code\":\"context_length_exceeded\"}}";
    } else if (self->status == 200)
        compose(self,
                request->long_body ? rope_join(request->long_body, world.arena) : request->body);
    alarm_set(&self->next, self->alarms, roll(100), send_next, self);
    return self;
}

void exchange_destroy(exchange_t **self_p)
{
    if (!*self_p)
        return;
    alarm_cancel(&(*self_p)->next);
    (*self_p)->ops = NULL;
    *self_p = NULL;
}

int exchange_status(const exchange_t *self)
{
    return self->status;
}

const char *exchange_header(const exchange_t *self, const char *name)
{
    if (strcasecmp(name, "mcp-session-id") == 0)
        return "token";
    return self->status == 200 && strcasecmp(name, "content-type") == 0 ? "text/event-stream"
                                                                        : NULL;
}

const char *exchange_header_list(const exchange_t *self, const char *name, arena_t *arena)
{
    const char *value = exchange_header(self, name);
    return arena_strdup(arena, value ? value : "");
}
