/* The MCP protocol on one connection: the handshake, the list of tools, a call, and the server's
 * own requests.
 *
 * `initialize` comes first, and `server/discover` only if that is refused. The specification has it
 * the other way round, which needs a timeout to detect a legacy server that ignores the probe. */
#include "actors/capability/mcp/forms/form.h"
#include "actors/capability/mcp/transport.h"
#include "proto/base/clock.h"
#include "proto/base/text.h"

#include <assert.h>

#define VERSION_LEGACY "2025-11-25"
#define VERSION_MODERN "2026-07-28"
#define METHOD_CANCELLED "notifications/cancelled"
#define CLIENT_INFO "{'name':'troupe','version':'" TROUPE_VERSION "'}"

enum { REQUEST_TIMEOUT_S = 60 };

static const char *with_meta(connection_t *self, const char *params, int64_t progress_token)
{
    buf_t out = {0};
    buf_printf(&out, "{%s", params);
    if (self->row.modern || progress_token) {
        json_put_key(&out, "_meta");
        buf_putc(&out, '{');
        if (self->row.modern)
            json_format(&out,
                        "'io.modelcontextprotocol/protocolVersion':%s,"
                        "'io.modelcontextprotocol/clientCapabilities':{'elicitation':{'form':{}}},"
                        "'io.modelcontextprotocol/clientInfo':" CLIENT_INFO,
                        self->version);
        if (progress_token) {
            json_put_key(&out, "progressToken");
            json_format(&out, "%i", progress_token);
        }
        buf_putc(&out, '}');
    }
    buf_putc(&out, '}');
    return buf_finish(&out, self->pool->actor->scratch);
}

static outgoing_t *write_request(connection_t *self, int64_t id, const char *method,
                                 const char *params)
{
    buf_t text = {0};
    jsonrpc_put_request(&text, id, method, "%j", params);
    outgoing_t *message = connection_write(self, id, method, &text);
    message->is_request = true;
    return message;
}

/* `params` is a template for the members of an object, with at most one %s. */
static void ask(connection_t *self, const char *method, const char *params, const char *value,
                void (*on_reply)(connection_t *self, const jsonrpc_t *reply))
{
    buf_t members = {0};
    json_format(&members, params, value);
    self->asked = ++self->row.number;
    self->on_reply = on_reply;
    write_request(self, self->asked, method, with_meta(self, buf_text(&members), 0));
    buf_free(&members);
}

static const char *error_of(connection_t *self, const jsonrpc_t *reply)
{
    return connection_quote(self, self->pool->actor->scratch, reply->error);
}

int64_t connection_request(connection_t *self, const char *method, const char *name,
                           const char *params)
{
    int64_t id = ++self->row.number;
    outgoing_t *message = write_request(self, id, method, with_meta(self, params, 0));
    message->call.name = arena_strdup(message->arena, name);
    return id;
}

/* The list of prompts. It is read beside that of the tools, which its failure must not cost. */

static void note_prompts(connection_t *self, json_object *greeting)
{
    self->row.has_prompts = json_get(json_get(greeting, "capabilities"), "prompts");
}

static void ask_for_prompts(connection_t *self, const char *cursor)
{
    buf_t members = {0};
    json_format(&members, cursor ? "'cursor':%s" : "", cursor);
    self->prompts_asked = connection_request(self, "prompts/list", NULL, buf_text(&members));
    buf_free(&members);
}

static void on_prompts(connection_t *self, const jsonrpc_t *reply)
{
    prompt_list_t *list = self->partial_prompts;
    const char *cursor = prompt_list_add_page(list, self->server, reply->result);
    if (cursor) {
        ask_for_prompts(self, cursor);
        return;
    }
    if (reply->error && reply->code != JSONRPC_UNKNOWN_METHOD)
        list->warning = ARENA_CONCAT(list->arena, "its prompts: ", error_of(self, reply));
    prompt_list_destroy(&self->prompts);
    self->prompts = list;
    self->partial_prompts = NULL;
    self->prompts_asked = 0;
    self->pool->ops->on_change(self);
}

static void list_prompts(connection_t *self)
{
    self->prompts_overdue = self->prompts_asked;
    if (!self->row.has_prompts || self->prompts_overdue)
        return;
    self->partial_prompts = prompt_list_new();
    ask_for_prompts(self, NULL);
}

/* The list of tools. */

static void on_page(connection_t *self, const jsonrpc_t *reply)
{
    /* A server may have only resources or prompts. */
    if (reply->error && reply->code != JSONRPC_UNKNOWN_METHOD) {
        connection_fail(self, "did not list its tools: %s", error_of(self, reply));
        return;
    }
    const char *cursor =
        reply->error ? NULL : tool_list_add_page(self->partial_tools, self->server, reply->result);
    if (cursor) {
        ask(self, "tools/list", "'cursor':%s", cursor, on_page);
        return;
    }
    tool_list_destroy(&self->tools);
    self->tools = self->partial_tools;
    self->partial_tools = NULL;
    alarm_cancel(&self->timeout);
    if (!self->row.version) {
        self->row.version = self->version;
        connection_save(self);
    }
    self->pool->ops->on_change(self);
}

static void on_timeout(void *context)
{
    connection_t *self = context;
    if (!self->call) {
        connection_fail(self, "gave no answer in %d s", REQUEST_TIMEOUT_S);
        return;
    }
    /* The server is busy with the call, which has its own timeout. */
    connection_abandon(self, self->asked);
    self->asked = 0;
}

static void start_timeout(connection_t *self)
{
    if (!alarm_is_set(&self->timeout))
        peer_after(self->pool->actor->peer, &self->timeout, REQUEST_TIMEOUT_S * SECOND_MS,
                   on_timeout, self);
}

bool connection_is_listing(const connection_t *self)
{
    return self->asked || (self->prompts_asked && !self->prompts_overdue && !self->failure);
}

void connection_refresh(connection_t *self)
{
    if (self->asked || self->failure)
        return;
    tool_list_destroy(&self->partial_tools);
    self->partial_tools = tool_list_new();
    start_timeout(self);
    list_prompts(self);
    ask(self, "tools/list", "", NULL, on_page);
}

/* The handshake. */

static void on_discovered(connection_t *self, const jsonrpc_t *reply)
{
    json_object *versions = json_get(reply->result, "supportedVersions");
    for (size_t i = 0; i < json_count(versions); i++) {
        if (text_equal(json_object_get_string(json_at(versions, i)), VERSION_MODERN)) {
            note_prompts(self, reply->result);
            self->row.instructions = server_instructions(self->arena, self->server, reply->result);
            connection_refresh(self);
            return;
        }
    }
    arena_t *scratch = self->pool->actor->scratch;
    if (!versions)
        versions = json_get(reply->data, "supported");
    if (versions)
        connection_fail(self,
                        "speaks the protocol's versions %s, and troupe none after " VERSION_MODERN,
                        connection_quote(self, scratch, json_text(scratch, versions)));
    else
        connection_fail(self, "did not start: %s", self->handshake_error);
}

static void on_initialized(connection_t *self, const jsonrpc_t *reply)
{
    const char *version = json_str(reply->result, "protocolVersion");
    if (!name_is_valid(version)) {
        self->handshake_error = reply->error ? arena_strdup(self->arena, error_of(self, reply))
                                             : "its answer to `initialize` names no version";
        self->row.modern = true;
        self->row.token = NULL;
        self->version = VERSION_MODERN;
        ask(self, "server/discover", "", NULL, on_discovered);
        return;
    }
    self->version = arena_strdup(self->arena, version);
    note_prompts(self, reply->result);
    self->row.instructions = server_instructions(self->arena, self->server, reply->result);
    buf_t text = {0};
    jsonrpc_put_notification(&text, METHOD_INITIALIZED, "{}");
    connection_write(self, ++self->row.number, METHOD_INITIALIZED, &text);
    connection_refresh(self);
}

/* An empty `elicitation` means forms in every version, and older servers refuse more. */
void connection_handshake(connection_t *self)
{
    start_timeout(self);
    ask(self, "initialize",
        "'protocolVersion':%s,'capabilities':{'elicitation':{}},'clientInfo':" CLIENT_INFO,
        VERSION_LEGACY, on_initialized);
}

/* Calls. */

static outgoing_t *write_call(connection_t *self, const connection_call_t *call)
{
    self->call = call->id;
    outgoing_t *message =
        write_request(self, call->id, "tools/call", with_meta(self, call->params, call->id));
    arena_t *arena = message->arena;
    message->call = (connection_call_t){.id = call->id,
                                        .name = arena_strdup(arena, call->name),
                                        .cursor = arena_strdup(arena, call->cursor)};
    LIST_EACH (header, &call->headers)
        *LIST_PUSH(arena, &message->call.headers) = arena_strdup(arena, *header);
    return message;
}

void connection_call(connection_t *self, connection_call_t *call)
{
    assert(!self->call); /* one call at a time */
    self->answer_unlogged = false;
    call->id = ++self->row.number;
    write_call(self, call);
}

void connection_resume(connection_t *self, const connection_call_t *call)
{
    write_call(self, call)->again = true;
}

void connection_end_call(connection_t *self)
{
    if (self->call)
        connection_abandon(self, self->call);
    /* A modern server over HTTP takes the closed connection as the cancellation. */
    if (self->call && !self->failure && !(self->row.modern && self->row.remote)) {
        buf_t text = {0};
        jsonrpc_put_notification(&text, METHOD_CANCELLED, "{'requestId':%i}", self->call);
        connection_write(self, ++self->row.number, METHOD_CANCELLED, &text);
    }
    self->call = 0;
    self->answer_unlogged = false;
    connection_save(self);
}

/* Incoming messages. */

static outgoing_t *write_result(connection_t *self, const char *id, const char *result,
                                int64_t number)
{
    buf_t text = {0};
    jsonrpc_put_result(&text, id, "%j", result);
    return connection_write(self, number ? number : ++self->row.number, NULL, &text);
}

int64_t connection_respond(connection_t *self, const char *id, const char *result, int64_t number)
{
    outgoing_t *message = write_result(self, id, result, number);
    message->answers_form = true;
    return message->number;
}

static void refuse(connection_t *self, const jsonrpc_t *request, int64_t code, const char *why)
{
    buf_t text = {0};
    jsonrpc_put_error(&text, request->id, code, why);
    connection_write(self, ++self->row.number, NULL, &text);
}

/* A question belongs to a call, so between calls there is nobody to ask. */
static void on_form(connection_t *self, const jsonrpc_t *request)
{
    if (!self->call) {
        write_result(self, request->id, FORM_DECLINED, 0);
        return;
    }
    const char *fault = self->pool->ops->on_form(self, request);
    if (fault)
        refuse(self, request, JSONRPC_INVALID_PARAMS, fault);
    else
        connection_save(self); /* the call has the form, so no successor may read it again */
}

/* Answers a server's request. The rate is limited, since each answer costs a file or a socket. */
static void answer(connection_t *self, const jsonrpc_t *request)
{
    enum { REQUESTS_A_SECOND_MAX = 100 };
    int64_t second = self->pool->actor->peer->alarms.now_ms / SECOND_MS;
    self->request_count = second == self->second ? self->request_count + 1 : 1;
    self->second = second;
    if (self->request_count > REQUESTS_A_SECOND_MAX) {
        connection_fail(self, "sent more than the limit of %d requests in a second",
                        REQUESTS_A_SECOND_MAX);
        return;
    }
    if (text_equal(request->method, "ping"))
        write_result(self, request->id, "{}", 0);
    else if (text_equal(request->method, METHOD_ELICIT))
        on_form(self, request);
    else
        refuse(self, request, JSONRPC_UNKNOWN_METHOD,
               "troupe answers no request of a server but ping and " METHOD_ELICIT);
}

/* A change of the list needs no notification, since each turn lists the tools again. */
void connection_receive(connection_t *self, const jsonrpc_t *message)
{
    if (self->failure)
        return;
    bool is_response = message->kind == JSONRPC_RESPONSE && message->number > 0;
    if (is_response && message->number == self->asked) {
        self->asked = 0;
        self->on_reply(self, message);
    } else if (is_response && message->number == self->call) {
        self->call = 0;
        self->answer_unlogged = true;
        self->pool->ops->on_answer(self, message);
    } else if (is_response && message->number == self->prompts_asked) {
        on_prompts(self, message);
    } else if (is_response) {
        self->pool->ops->on_response(self, message);
    } else if (message->kind == JSONRPC_REQUEST) {
        answer(self, message);
    } else if (self->call && text_equal(message->method, "notifications/progress") &&
               json_int(message->params, "progressToken", 0) == self->call) {
        self->pool->ops->on_progress(self);
    } else if (self->call && text_equal(message->method, METHOD_CANCELLED)) {
        self->pool->ops->on_retracted(
            self, json_text(self->pool->actor->scratch, json_get(message->params, "requestId")));
    }
}
