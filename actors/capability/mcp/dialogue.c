/* What a link says and hears: the handshake, the list of tools, a call, and the server's requests.
 *
 * `initialize` comes first, and `server/discover` only if that is refused. The specification has it
 * the other way round, which needs a wait to tell a legacy server that ignores the probe. */
#include "actors/capability/mcp/transport.h"
#include "proto/base/clock.h"
#include "proto/base/text.h"

#define VERSION_LEGACY "2025-11-25"
#define VERSION_MODERN "2026-07-28"
#define CLIENT_INFO "{'name':'troupe','version':'" TROUPE_VERSION "'}"

enum { PATIENCE_S = 60 };

static const char *with_meta(link_t *self, const char *params, int64_t progress_token)
{
    buf_t out = {0};
    buf_printf(&out, "{%s", params);
    if (self->row.modern || progress_token) {
        json_put_key(&out, "_meta");
        buf_putc(&out, '{');
        if (self->row.modern)
            json_format(&out,
                        "'io.modelcontextprotocol/protocolVersion':%s,"
                        "'io.modelcontextprotocol/clientCapabilities':{},"
                        "'io.modelcontextprotocol/clientInfo':" CLIENT_INFO,
                        self->version);
        if (progress_token) {
            json_put_key(&out, "progressToken");
            json_format(&out, "%i", progress_token);
        }
        buf_putc(&out, '}');
    }
    buf_putc(&out, '}');
    return buf_finish(&out, self->links->actor->scratch);
}

static letter_t *write_request(link_t *self, int64_t id, const char *method, const char *params)
{
    buf_t text = {0};
    jsonrpc_put_request(&text, id, method, "%j", params);
    letter_t *letter = link_write(self, id, method, &text);
    letter->is_request = true;
    return letter;
}

/* `params` is a template for the members of an object, with at most one %s. */
static void ask(link_t *self, const char *method, const char *params, const char *value,
                void (*on_reply)(link_t *self, const jsonrpc_t *reply))
{
    buf_t members = {0};
    json_format(&members, params, value);
    self->asked = ++self->row.number;
    self->on_reply = on_reply;
    write_request(self, self->asked, method, with_meta(self, buf_text(&members), 0));
    buf_free(&members);
}

static const char *error_of(link_t *self, const jsonrpc_t *reply)
{
    return link_quote(self, self->links->actor->scratch, reply->error);
}

/* The list of tools. */

static void on_page(link_t *self, const jsonrpc_t *reply)
{
    /* A server may have only resources or prompts. */
    if (reply->error && reply->code != JSONRPC_UNKNOWN_METHOD) {
        link_fail(self, "did not list its tools: %s", error_of(self, reply));
        return;
    }
    const char *cursor =
        reply->error ? NULL : toolbox_add_page(self->draft, self->server, reply->result);
    if (cursor) {
        ask(self, "tools/list", "'cursor':%s", cursor, on_page);
        return;
    }
    toolbox_destroy(&self->tools);
    self->tools = self->draft;
    self->draft = NULL;
    alarm_cancel(&self->patience);
    if (!self->row.version) {
        self->row.version = self->version;
        link_save(self);
    }
    self->links->ops->on_change(self);
}

static void on_silence(void *context)
{
    link_t *self = context;
    if (!self->call) {
        link_fail(self, "gave no answer in %d s", PATIENCE_S);
        return;
    }
    /* It is at work on the call, which has a limit of its own. */
    link_abandon(self, self->asked);
    self->asked = 0;
}

static void be_patient(link_t *self)
{
    if (!alarm_is_set(&self->patience))
        peer_after(self->links->actor->peer, &self->patience, PATIENCE_S * SECOND_MS, on_silence,
                   self);
}

bool link_is_listing(const link_t *self)
{
    return self->asked;
}

void link_refresh(link_t *self)
{
    if (self->asked || self->failure)
        return;
    toolbox_destroy(&self->draft);
    self->draft = toolbox_new();
    be_patient(self);
    ask(self, "tools/list", "", NULL, on_page);
}

/* The handshake. */

static void on_discovered(link_t *self, const jsonrpc_t *reply)
{
    json_object *versions = json_get(reply->result, "supportedVersions");
    for (size_t i = 0; i < json_count(versions); i++) {
        if (text_equal(json_object_get_string(json_at(versions, i)), VERSION_MODERN)) {
            link_refresh(self);
            return;
        }
    }
    arena_t *scratch = self->links->actor->scratch;
    if (!versions)
        versions = json_get(reply->data, "supported");
    if (versions)
        link_fail(self, "speaks the protocol's versions %s, and troupe none after " VERSION_MODERN,
                  link_quote(self, scratch, json_text(scratch, versions)));
    else
        link_fail(self, "did not start: %s", self->refusal);
}

static void on_initialized(link_t *self, const jsonrpc_t *reply)
{
    const char *version = json_str(reply->result, "protocolVersion");
    if (!name_is_valid(version)) {
        self->refusal = reply->error ? arena_strdup(self->arena, error_of(self, reply))
                                     : "its answer to `initialize` names no version";
        self->row.modern = true;
        self->row.token = NULL;
        self->version = VERSION_MODERN;
        ask(self, "server/discover", "", NULL, on_discovered);
        return;
    }
    self->version = arena_strdup(self->arena, version);
    buf_t text = {0};
    jsonrpc_put_notification(&text, METHOD_INITIALIZED, "{}");
    link_write(self, ++self->row.number, METHOD_INITIALIZED, &text);
    link_refresh(self);
}

void link_greet(link_t *self)
{
    be_patient(self);
    ask(self, "initialize", "'protocolVersion':%s,'capabilities':{},'clientInfo':" CLIENT_INFO,
        VERSION_LEGACY, on_initialized);
}

/* Calls. */

static letter_t *write_call(link_t *self, const link_call_t *call)
{
    self->call = call->id;
    letter_t *letter =
        write_request(self, call->id, "tools/call", with_meta(self, call->params, call->id));
    arena_t *arena = letter->arena;
    letter->call = (link_call_t){.id = call->id,
                                 .name = arena_strdup(arena, call->name),
                                 .cursor = arena_strdup(arena, call->cursor)};
    LIST_EACH (header, &call->headers)
        *LIST_PUSH(arena, &letter->call.headers) = arena_strdup(arena, *header);
    return letter;
}

void link_call(link_t *self, link_call_t *call)
{
    self->holding = false;
    call->id = ++self->row.number;
    write_call(self, call);
}

void link_resume(link_t *self, const link_call_t *call)
{
    write_call(self, call)->again = true;
}

void link_end_call(link_t *self)
{
    static const char *const cancelled = "notifications/cancelled";
    if (self->call)
        link_abandon(self, self->call);
    /* To a modern server over HTTP, hanging up says it. */
    if (self->call && !self->failure && !(self->row.modern && self->row.remote)) {
        buf_t text = {0};
        jsonrpc_put_notification(&text, cancelled, "{'requestId':%i}", self->call);
        link_write(self, ++self->row.number, cancelled, &text);
    }
    self->call = 0;
    self->holding = false;
    link_save(self);
}

/* What comes in. */

/* Each answer costs a file or a connection, so a flood of requests must not be kept up with. */
static void answer(link_t *self, const jsonrpc_t *request)
{
    enum { REQUESTS_A_SECOND_MAX = 100 };
    int64_t second = self->links->actor->peer->alarms.now_ms / SECOND_MS;
    self->request_count = second == self->second ? self->request_count + 1 : 1;
    self->second = second;
    if (self->request_count > REQUESTS_A_SECOND_MAX) {
        link_fail(self, "sent more than the limit of %d requests in a second",
                  REQUESTS_A_SECOND_MAX);
        return;
    }
    buf_t text = {0};
    if (text_equal(request->method, "ping"))
        jsonrpc_put_result(&text, request->id, "{}");
    else
        jsonrpc_put_error(&text, request->id, JSONRPC_UNKNOWN_METHOD,
                          "troupe answers no request of a server but ping");
    link_write(self, ++self->row.number, NULL, &text);
}

/* A change of the list needs no notification, since each turn lists the tools again. */
void link_receive(link_t *self, const jsonrpc_t *message)
{
    if (self->failure)
        return;
    bool is_response = message->kind == JSONRPC_RESPONSE && message->number > 0;
    if (is_response && message->number == self->asked) {
        self->asked = 0;
        self->on_reply(self, message);
    } else if (is_response && message->number == self->call) {
        self->call = 0;
        self->holding = true;
        self->links->ops->on_answer(self, message);
    } else if (message->kind == JSONRPC_REQUEST) {
        answer(self, message);
    } else if (self->call && text_equal(message->method, "notifications/progress") &&
               json_int(message->params, "progressToken", 0) == self->call) {
        self->links->ops->on_progress(self);
    }
}
