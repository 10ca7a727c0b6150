#include "actors/capability/mcp/inquiry.h"

#include "actors/capability/mcp/oauth/oauth.h"
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/base/typo.h"
#include "store/config/redact.h"

#include <stdlib.h>

/* In place of a session's id in the rows of the connections that inquiries start. */
#define OWNER "inquiry"

enum {
    INQUIRY_COUNT_MAX = 32,
    LIST_TIMEOUT_S = 10, /* as for a turn */
    EXPAND_TIMEOUT_S = 60,
    ROUND_COUNT_MAX = 10,
};

typedef struct inquiry {
    session_servers_t own; /* its slots, and the connections that it has started */
    caller_t caller;
    const char *session;  /* whose connections it may use, or NULL */
    str_list_t refreshed; /* the ids of those that it has had listed again */
    alarm_t deadline;

    /* For `expand_prompt`. */
    const char *command;
    const char *typed;
    const char *asked; /* the id of the connection that has its `prompts/get` */
    int64_t request;
    const char *state; /* with which a modern server wants that sent again */
    int round_count;

    bool has_replied;
    TAILQ_ENTRY(inquiry) next;
} inquiry_t;

_Static_assert(offsetof(inquiry_t, own) == 0, "review is given either of them");

static void inquiry_free(inquiry_t *self)
{
    TAILQ_REMOVE(&self->own.mcp->inquiries, self, next);
    alarm_cancel(&self->deadline);
    alarm_cancel(&self->own.review_timer);
    map_destroy(&self->own.connections, NULL);
    free(self->caller.from);
    arena_destroy(&(arena_t *){self->own.turn.arena});
}

static void reply(inquiry_t *self, msg_t msg)
{
    header_t asked = caller_header(&self->caller);
    peer_reply(self->own.mcp->actor->peer, &asked, &msg, NULL);
    self->has_replied = true;
}

static void refuse(inquiry_t *self, refusal_t code, const char *reason)
{
    reply(self, (msg_t){MSG_REFUSED, .refused = {.code = code, .reason = reason}});
}

/* `what` follows the server's name. */
static const char *of_server(const connection_t *conn, const char *what)
{
    arena_t *scratch = conn->pool->actor->scratch;
    return arena_printf(scratch, "the MCP server \"%s\" %s",
                        text_line(scratch, conn->row.name, NAME_SIZE_MAX), what);
}

/* The session's connection, if it works and is to the same server; and otherwise one of its own. */
static connection_t *connection_for(inquiry_t *self, server_slot_t *slot)
{
    turn_state_t *turn = &self->own.turn;
    const session_servers_t *session =
        self->session && !slot->restarted ? map_get(self->own.mcp->sessions, self->session) : NULL;
    connection_t *conn = session ? map_get(session->connections, slot->server.name) : NULL;
    if (!conn || conn->failure || !text_equal(conn->row.fingerprint, slot->fingerprint))
        return slot_connection(&self->own, slot);
    if (!str_list_has(&self->refreshed, conn->row.id)) {
        *LIST_PUSH(turn->arena, &self->refreshed) = arena_strdup(turn->arena, conn->row.id);
        connection_bind(conn, &slot->server, &turn->secrets, turn->cwd);
        /* A server that is busy with a call may answer nothing else. */
        if (!conn->call || !conn->tools)
            connection_refresh(conn);
    }
    return conn;
}

/* How the servers stand. */

static server_row_t row_of(const connection_t *conn, arena_t *arena)
{
    server_row_t row = {text_line(arena, conn->row.name, NAME_SIZE_MAX), .state = SERVER_READY};
    const char *cause = connection_why_unready(conn, arena);
    if (cause) {
        row.state = conn->needs_login ? SERVER_NEEDS_LOGIN : SERVER_FAILED;
        row.trouble = ARENA_CONCAT(arena, "It ", cause);
        return row;
    }
    row.logged_in = oauth_is_logged_in(conn->pool->auth, conn->server);
    LIST_EACH (tool, &conn->tools->tools)
        *LIST_PUSH(arena, &row.tools) = tool->alias + strlen(name_prefix(arena, conn->row.name));
    prompt_list_offer(conn->prompts, &row.prompts, arena);
    LIST_PUSH_ALL(arena, &row.warnings, &conn->tools->warnings);
    if (conn->prompts && conn->prompts->warning)
        *LIST_PUSH(arena, &row.warnings) = conn->prompts->warning;
    return row;
}

static void review_list(inquiry_t *self, bool is_late)
{
    arena_t *scratch = self->own.mcp->actor->scratch;
    bool waits = false;
    LIST_EACH (slot, &self->own.turn.slots)
        waits |= connection_is_listing(connection_for(self, slot));
    if (waits && !is_late)
        return;
    server_row_list_t rows = {0};
    LIST_EACH (slot, &self->own.turn.slots)
        *LIST_PUSH(scratch, &rows) = row_of(connection_for(self, slot), scratch);
    reply(self, (msg_t){MSG_SERVERS, .servers = {rows}});
}

/* What a prompt stands for. */

static server_slot_t *slot_of_command(inquiry_t *self)
{
    LIST_EACH (slot, &self->own.turn.slots)
        if (text_starts(self->command, name_prefix(self->own.turn.arena, slot->server.name)))
            return slot;
    return NULL;
}

static void refuse_unlisted(inquiry_t *self, const connection_t *conn)
{
    arena_t *scratch = conn->pool->actor->scratch;
    str_list_t commands = {0};
    for (size_t i = 0; conn->prompts && i < conn->prompts->prompts.count; i++)
        *LIST_PUSH(scratch, &commands) = conn->prompts->prompts.items[i].offer.command;
    const char *hint = typo_hint(scratch, self->command, &commands);
    refuse(self, REFUSAL_UNKNOWN,
           of_server(conn, ARENA_CONCAT(scratch, "has no such prompt",
                                        *hint ? hint : "; see `troupe mcp ls`")));
}

static void get_prompt(inquiry_t *self, connection_t *conn)
{
    arena_t *arena = self->own.turn.arena;
    const listed_prompt_t *prompt = prompt_list_find(conn->prompts, self->command);
    err_t err;
    const char *params = prompt ? prompt_params(arena, prompt, self->typed, &err) : NULL;
    if (!prompt) {
        refuse_unlisted(self, conn);
    } else if (!params) {
        refuse(self, REFUSAL_INVALID, err.text);
    } else {
        buf_t members = {0};
        json_format(&members, self->state ? "%j,'requestState':%s" : "%j", params, self->state);
        self->asked = arena_strdup(arena, conn->row.id);
        self->request =
            connection_request(conn, "prompts/get", prompt->name, buf_finish(&members, arena));
    }
}

/* Getting a prompt has no effect, so it is asked again of a connection that replaces a lost one. */
static void review_expansion(inquiry_t *self, bool is_late)
{
    server_slot_t *slot = slot_of_command(self);
    if (!slot) {
        refuse(self, REFUSAL_UNKNOWN, "no MCP server here has that name; see `troupe mcp ls`");
        return;
    }
    connection_t *conn = connection_for(self, slot);
    if (conn->failure)
        refuse(self, REFUSAL_INVALID, of_server(conn, conn->failure));
    else if (is_late)
        refuse(self, REFUSAL_INVALID,
               of_server(conn, arena_printf(self->own.turn.arena, "gave no answer in %d s",
                                            EXPAND_TIMEOUT_S)));
    else if (!connection_is_listing(conn) && !text_equal(self->asked, conn->row.id))
        get_prompt(self, conn);
}

static void take_prompt(inquiry_t *self, const connection_t *conn, const jsonrpc_t *response)
{
    arena_t *scratch = conn->pool->actor->scratch;
    json_object *result = response->result;
    if (response->error) {
        const char *said = connection_quote(conn, scratch, response->error);
        refuse(self, REFUSAL_INVALID, of_server(conn, ARENA_CONCAT(scratch, "failed: ", said)));
    } else if (text_equal(json_str(result, "resultType"), "input_required")) {
        self->asked = NULL;
        self->state = arena_strdup(self->own.turn.arena, json_str(result, "requestState"));
        json_object *forms = json_get(result, "inputRequests");
        if (!self->state || ++self->round_count == ROUND_COUNT_MAX ||
            (json_is(forms, json_type_object) && json_object_object_length(forms)))
            refuse(self, REFUSAL_INVALID,
                   of_server(conn, "has questions, which it can ask only in a call of a tool"));
    } else {
        expanded_msg_t expanded = prompt_expanded(scratch, conn->server, result);
        expanded.text = redact_keys(scratch, &self->own.turn.secrets, expanded.text);
        if (text_is_blank(expanded.text))
            refuse(self, REFUSAL_INVALID, of_server(conn, "gave an empty prompt"));
        else
            reply(self, (msg_t){MSG_EXPANDED, .expanded = expanded});
    }
}

void inquiry_on_response(connection_t *conn, const jsonrpc_t *response)
{
    inquiry_t *self;
    TAILQ_FOREACH (self, &conn->owner->mcp->inquiries, next) {
        if (!self->has_replied && self->request == response->number &&
            text_equal(self->asked, conn->row.id)) {
            take_prompt(self, conn, response);
            session_servers_review_soon(&self->own);
        }
    }
}

/* Beginning and ending. */

static void review(void *context)
{
    inquiry_t *self = context; /* or its `own`, which has the same address */
    bool is_late = !alarm_is_set(&self->deadline);
    if (!self->has_replied)
        (self->command ? review_expansion : review_list)(self, is_late);
    if (!self->has_replied)
        return;
    MAP_EACH (connection_t, conn, self->own.connections, self->own.mcp->actor->scratch)
        session_servers_close(&self->own, conn);
    inquiry_free(self);
}

void inquiries_review(mcp_t *mcp)
{
    inquiry_t *self;
    TAILQ_FOREACH (self, &mcp->inquiries, next)
        session_servers_review_soon(&self->own);
}

static void begin(mcp_t *mcp, const envelope_t *in)
{
    bool is_list = in->msg.type == MSG_LIST_SERVERS;
    const expand_prompt_msg_t *expand = &in->msg.expand_prompt;
    const session_t *session = is_list ? &in->msg.list_servers.session : &expand->session;
    arena_t *arena = arena_new();
    inquiry_t *self = arena_alloc(arena, sizeof *self);
    self->own = (session_servers_t){.mcp = mcp,
                                    .session = arena_strdup(arena, OWNER),
                                    .connections = map_new(),
                                    .review = review};
    turn_state_t *turn = &self->own.turn;
    turn->arena = arena;
    turn->cwd = arena_strdup(arena, is_list ? in->msg.list_servers.cwd : expand->cwd);
    turn->secrets = *(secrets_t *)record_copy(arena, &kind_secrets, &in->secrets);
    self->session = arena_strdup(arena, session->id);
    if (!is_list) {
        self->command = arena_strdup(arena, expand->command);
        self->typed = arena_strdup(arena, expand->arguments ? expand->arguments : "");
    }
    caller_set(&self->caller, &in->header);
    TAILQ_INSERT_TAIL(&mcp->inquiries, self, next);
    int64_t timeout_s = is_list ? LIST_TIMEOUT_S : EXPAND_TIMEOUT_S;
    peer_after(mcp->actor->peer, &self->deadline, timeout_s * SECOND_MS, review, self);
    err_t err;
    if (session_servers_read_slots(&self->own, session->servers, &err) != 0)
        refuse(self, REFUSAL_INVALID, err.text);
    session_servers_review_soon(&self->own);
}

void inquiry_on_request(void *context, const envelope_t *in)
{
    mcp_t *mcp = context;
    size_t count = 0;
    inquiry_t *other;
    TAILQ_FOREACH (other, &mcp->inquiries, next) {
        if (other->caller.id == in->header.id && text_equal(other->caller.from, in->header.from)) {
            /* A repeat. Meanwhile its session may have closed a connection that it was using. */
            session_servers_review_soon(&other->own);
            return;
        }
        count++;
    }
    if (count == INQUIRY_COUNT_MAX)
        peer_refuse(mcp->actor->peer, &in->header, REFUSAL_DENIED,
                    "%d other clients are waiting for MCP servers; try again", INQUIRY_COUNT_MAX);
    else
        begin(mcp, in);
}

bool inquiry_has_started(const connection_t *conn)
{
    return text_equal(conn->row.session, OWNER);
}

void inquiries_free(mcp_t *mcp)
{
    while (!TAILQ_EMPTY(&mcp->inquiries))
        inquiry_free(TAILQ_FIRST(&mcp->inquiries));
}
