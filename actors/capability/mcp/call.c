/* A call of a server's tool. Its row is committed before the request is sent, so a call with no row
 * has had no effect, and one with a row is resumed under its id and never sent as a new call. A
 * session has one call at a time. */
#include "actors/capability/mcp/content.h"
#include "actors/capability/mcp/forms/call_forms.h"
#include "actors/capability/mcp/headers.h"
#include "actors/capability/mcp/mcp.h"
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/session/session.h"
#include "proto/session/tools.h"
#include "store/config/redact.h"

#define PREFIX_CALL "call/"
#define MAY_HAVE_ACTED "It may have had some of its effect; check before you repeat it."

enum { LIMIT_S = 300, ROUND_COUNT_MAX = 10, FORM_COUNT_MAX = 1000 };

FIELDS_FUNCTION(sent, sent_t, SENT_FIELDS(AS_FIELD, AS_KEYED_FIELD))
static const kind_t kind_sent = RECORD_KIND(sent, sent_t);

static const char *key_of(mcp_t *mcp, const char *session)
{
    return arena_printf(mcp->actor->scratch, PREFIX_CALL "%s", session);
}

static void save(open_call_t *self)
{
    mcp_t *mcp = self->servers->mcp;
    store_put(mcp->actor->store, key_of(mcp, self->job->session), &kind_sent, &self->sent);
}

static server_slot_t *slot_of(session_servers_t *servers, const job_t *job)
{
    if (!servers)
        return NULL;
    LIST_EACH (slot, &servers->turn.slots)
        if (text_starts(job->name, name_prefix(servers->mcp->actor->scratch, slot->server.name)))
            return slot;
    return NULL;
}

const char *call_validate(mcp_t *mcp, const job_t *job)
{
    session_servers_t *servers = map_get(mcp->sessions, job->session);
    const server_slot_t *slot = slot_of(servers, job);
    const connection_t *conn = slot ? map_get(servers->connections, slot->server.name) : NULL;
    if (slot && (!conn || !conn->tools || conn->failure || tool_list_find(conn->tools, job->name)))
        return NULL;
    return arena_printf(job->arena, "There is no tool named \"%s\". Use those that are on offer.",
                        job->name);
}

/* Ending a call. */

/* `notice` is logged before the result, unless it is NULL. */
static void finish(open_call_t *self, const event_t *notice, tool_finished_event_t result)
{
    self->over = true;
    alarm_cancel(&self->limit);
    job_finish(self->job, notice, result);
}

/* Ends the call with an error. `what` follows the server's name, and `advice` is a sentence. */
static void fail(open_call_t *self, result_t status, const char *what, const char *advice)
{
    const char *output = arena_printf(self->job->arena, "The MCP server \"%s\" %s\n%s",
                                      self->slot->server.name, what, advice);
    finish(self, NULL, (tool_finished_event_t){.status = status, .output = output});
}

static void give_up(open_call_t *self, result_t status, const char *what)
{
    connection_end_call(self->conn);
    fail(self, status, what, MAY_HAVE_ACTED);
}

static int64_t limit_of(const open_call_t *self)
{
    return self->slot->server.limit_ms > 0 ? self->slot->server.limit_ms : LIMIT_S * SECOND_MS;
}

static void on_limit(void *context)
{
    open_call_t *self = context;
    give_up(self, RESULT_ERROR,
            arena_printf(self->job->arena,
                         "timed out: it gave no answer and no sign of progress for %g s.",
                         (double)limit_of(self) / SECOND_MS));
}

/* The time limit is the server's, so it does not run while a person is being asked. */
static void restart_limit(open_call_t *self)
{
    if (!self->conn || interview_current(&self->sent.interview))
        alarm_cancel(&self->limit);
    else
        peer_after(self->servers->mcp->actor->peer, &self->limit, limit_of(self), on_limit, self);
}

void call_cancel(void *state, job_t *job)
{
    (void)state;
    open_call_t *self = job->own;
    if (self->conn)
        give_up(self, RESULT_CANCELLED, "was told to cancel this call.");
    else
        finish(self, NULL,
               (tool_finished_event_t){.status = RESULT_CANCELLED, .output = OUTCOME_CANCELLED});
}

/* Forms. */

static void on_interview_changed(open_call_t *self)
{
    if (self->unattended)
        call_forms_settle_all(self, FORM_DECLINED);
    save(self);
    restart_limit(self);
    call_forms_ask(self);
    session_servers_review_soon(self->servers);
}

void call_update(void *state, job_t *job, const session_t *session)
{
    (void)state;
    open_call_t *self = job->own;
    if (call_forms_take_answer(self, session))
        on_interview_changed(self);
    else
        call_forms_ask(self);
}

/* Sending. */

static connection_call_t request_of(open_call_t *self)
{
    const sent_t *sent = &self->sent;
    buf_t params = {0};
    json_format(&params, "'name':%s,'arguments':%o", sent->name, self->job->input);
    if (sent->state)
        json_format(&params, ",'requestState':%s", sent->state);
    if (sent->responses.count)
        json_format(&params, ",'inputResponses':{%j}",
                    str_list_join(&sent->responses, ",", self->job->arena));
    return (connection_call_t){sent->id, sent->name, buf_finish(&params, self->job->arena),
                               sent->headers, sent->cursor};
}

static void send_call(open_call_t *self)
{
    connection_call_t request = request_of(self);
    connection_call(self->conn, &request);
    self->sent.id = request.id;
    save(self);
    restart_limit(self);
}

static void send_if_ready(open_call_t *self)
{
    job_t *job = self->job;
    connection_t *conn = slot_connection(self->servers, self->slot);
    const server_tool_t *tool = conn->tools ? tool_list_find(conn->tools, job->name) : NULL;
    if (conn->failure) {
        fail(self, RESULT_ERROR, conn->failure,
             self->sent.state || self->sent.responses.count ? MAY_HAVE_ACTED : "Nothing was done.");
    } else if (!conn->tools) {
        connection_refresh(conn);
    } else if (!tool) {
        fail(self, RESULT_ERROR, "has no such tool.", "Use those that are on offer.");
    } else if (!(conn->row.remote && self->servers->mcp->actor->leaving)) {
        self->conn = conn;
        self->sent = (sent_t){
            .call = job->call,
            .connection = arena_strdup(job->arena, conn->row.id),
            .name = arena_strdup(job->arena, tool->name),
            .state = self->sent.state,
            .responses = self->sent.responses,
            .interview.step = self->sent.interview.step,
            .headers = headers_of_arguments(job->arena, json_parse_object(job->arena, tool->schema),
                                            job->input),
        };
        send_call(self);
    }
}

/* The request is over, and so are the forms that came with it. Another is to follow. */
static void leave_connection(open_call_t *self)
{
    interview_t *interview = &self->sent.interview;
    *interview = (interview_t){.step = interview->step + (interview->ids.count > 0)};
    self->conn = NULL;
    self->sent.id = 0;
    self->resumed = false;
    alarm_cancel(&self->limit);
}

/* A call over HTTP has no keeper, and outlives this instance only if its stream can be resumed. */
static bool would_be_lost(const open_call_t *self)
{
    return self->conn && self->conn->row.remote && !self->sent.cursor;
}

bool call_can_leave(session_servers_t *servers)
{
    const open_call_t *self = servers->call;
    if (!self || !self->conn || !self->conn->row.remote)
        return true;
    if (self->over || !interview_current(&self->sent.interview))
        return false;
    if (would_be_lost(self))
        session_servers_review_soon(servers);
    return !would_be_lost(self);
}

void call_review(session_servers_t *servers)
{
    open_call_t *self = servers->call;
    if (!self || self->over)
        return;
    const connection_t *conn = self->conn;
    /* The server rejected the request unread, so it is safe to send in a new HTTP session. */
    if (conn && conn->rejected == self->sent.id && !self->slot->restarted)
        leave_connection(self);
    const char *form = interview_current(&self->sent.interview);
    /* A restart waits for no person. With its forms cancelled, the call has a true result. */
    if (form && self->servers->mcp->actor->leaving && would_be_lost(self)) {
        call_forms_settle_all(self, FORM_CANCELLED);
        on_interview_changed(self);
    }
    if (!self->conn) {
        if (!form)
            send_if_ready(self);
    } else if (conn->failure && conn->exit_result) {
        fail(self, conn->exit_result, conn->failure, MAY_HAVE_ACTED);
    } else if (conn->failure) {
        fail(self, self->resumed ? RESULT_UNKNOWN : RESULT_ERROR, conn->failure, MAY_HAVE_ACTED);
    }
}

static void resume(open_call_t *self)
{
    connection_t *conn = map_get(self->servers->connections, self->slot->server.name);
    /* Even if the call is lost, a server that waits for a form is told so when the call ends. */
    self->conn = conn && text_equal(conn->row.id, self->sent.connection) ? conn : NULL;
    if (!self->conn || would_be_lost(self)) {
        finish(self, NULL,
               (tool_finished_event_t){.status = RESULT_UNKNOWN, .output = OUTCOME_UNKNOWN});
        return;
    }
    self->resumed = true;
    connection_call_t request = request_of(self);
    connection_resume(conn, &request);
    const sent_t *sent = &self->sent;
    if (sent->reply && sent->settled.count)
        connection_respond(conn, sent->settled.items[sent->settled.count - 1], sent->reply,
                           sent->reply_number);
    restart_limit(self);
}

void call_run(void *state, job_t *job)
{
    mcp_t *mcp = state;
    session_servers_t *servers = map_get(mcp->sessions, job->session);
    server_slot_t *slot = slot_of(servers, job);
    sent_t sent;
    row_t row =
        store_get(mcp->actor->store, key_of(mcp, job->session), &kind_sent, &sent, job->arena);
    bool was_sent = text_equal(sent.call, job->call);
    if (row == ROW_DAMAGED || (was_sent && !slot)) {
        job_finish_with(job, RESULT_UNKNOWN, OUTCOME_UNKNOWN);
        return;
    }
    if (!slot) {
        job_finish_with(job, RESULT_ERROR, "%s", call_validate(mcp, job));
        return;
    }
    open_call_t *self = servers->call = job->own = arena_alloc(job->arena, sizeof *self);
    *self = (open_call_t){.servers = servers, .job = job, .slot = slot};
    slot->restarted = false;
    if (was_sent)
        self->sent = sent;
    if (self->sent.id)
        resume(self);
    if (job->cancelled && !self->over)
        call_cancel(mcp, job);
    call_review(servers);
}

/* Callbacks of the connection. */

static open_call_t *call_of(const connection_t *conn)
{
    return conn->owner->call;
}

static void on_input_required(open_call_t *self, json_object *result)
{
    sent_t *sent = &self->sent;
    connection_t *conn = self->conn;
    leave_connection(self);
    sent->state = arena_strdup(self->job->arena, json_str(result, "requestState"));
    sent->responses = (str_list_t){0};
    const char *fault = call_forms_add_round(self, json_get(result, "inputRequests"));
    if (!fault && !sent->state && !interview_current(&sent->interview))
        fault = "it does not say what";
    if (!fault && ++self->round_count == ROUND_COUNT_MAX)
        fault = "it keeps asking";
    if (fault) {
        self->conn = conn;
        sent->interview = (interview_t){0};
        fail(self, RESULT_ERROR,
             arena_printf(self->job->arena, "needs input that troupe cannot give: %s.", fault),
             MAY_HAVE_ACTED);
        return;
    }
    /* From here the row holds all that the answer said, and any connection will do. */
    connection_end_call(conn);
    self->slot->restarted = false;
    on_interview_changed(self);
}

/* Only the user can log in, so the user gets a notice as well. */
static void fail_for_login(open_call_t *self, const char *what)
{
    arena_t *arena = self->job->arena;
    const char *text =
        arena_printf(arena, "The MCP server \"%s\" %s", self->slot->server.name, what);
    const char *output =
        arena_printf(arena, "%s\nNothing was done. Only the user can log in.", text);
    finish(self, &(event_t){EVENT_NOTICE, .notice = {text}},
           (tool_finished_event_t){.status = RESULT_ERROR, .output = output});
}

void call_on_answer(connection_t *conn, const jsonrpc_t *answer)
{
    open_call_t *self = call_of(conn);
    arena_t *scratch = conn->pool->actor->scratch;
    if (conn->needs_login) {
        fail_for_login(self, answer->error);
    } else if (answer->error) {
        const char *error = arena_printf(
            scratch, "failed: %s",
            redact_trouble(scratch, conn->server, (bytes_t){answer->error, strlen(answer->error)}));
        /* An error with no code is the transport's, and not the server's. */
        bool is_lost = !answer->code && self->resumed;
        fail(self, is_lost ? RESULT_UNKNOWN : RESULT_ERROR, error,
             answer->code ? "" : MAY_HAVE_ACTED);
    } else if (text_equal(json_str(answer->result, "resultType"), "input_required")) {
        on_input_required(self, answer->result);
    } else {
        finish(self, NULL, content_of(scratch, conn->server, answer->result));
    }
}

void call_on_progress(connection_t *conn)
{
    restart_limit(call_of(conn));
}

void call_on_resumable(connection_t *conn, const char *cursor)
{
    open_call_t *self = call_of(conn);
    self->sent.cursor = arena_strdup(self->job->arena, cursor);
    save(self);
}

const char *call_on_form(connection_t *conn, const jsonrpc_t *request)
{
    open_call_t *self = call_of(conn);
    sent_t *sent = &self->sent;
    /* A stream that is resumed may give again what an earlier instance has taken. */
    bool is_over =
        str_list_has(&sent->settled, request->id) || str_list_has(&sent->retracted, request->id);
    if (str_list_has(&sent->interview.ids, request->id) || (self->resumed && is_over))
        return NULL;
    if (sent->settled.count + sent->retracted.count >= FORM_COUNT_MAX)
        return "this call has had too many forms";
    const char *fault = interview_add(&sent->interview, self->job->arena,
                                      conn->pool->actor->scratch, request->id, request->params);
    if (!fault)
        on_interview_changed(self);
    return fault;
}

void call_on_retracted(connection_t *conn, const char *id)
{
    open_call_t *self = call_of(conn);
    arena_t *arena = self->job->arena;
    if (!interview_drop(&self->sent.interview, id))
        return;
    *LIST_PUSH(arena, &self->sent.retracted) = arena_strdup(arena, id);
    on_interview_changed(self);
}

/* Cleaning up. */

connection_t *call_connection(const session_servers_t *servers)
{
    return servers->call ? servers->call->conn : NULL;
}

void call_free(session_servers_t *servers)
{
    if (servers->call) {
        alarm_cancel(&servers->call->limit);
        request_cancel(&servers->call->report);
    }
    servers->call = NULL;
}

void call_reconcile(session_servers_t *servers, const session_t *session)
{
    open_call_t *self = servers->call;
    if (!self || session_call(session, self->job->call))
        return;
    if (self->conn) {
        call_forms_settle_all(self, FORM_CANCELLED);
        connection_end_call(self->conn);
    }
    store_delete(servers->mcp->actor->store, key_of(servers->mcp, servers->session));
    call_free(servers);
    session_servers_review_soon(servers);
}

void calls_on_caught_up(mcp_t *mcp)
{
    STORE_EACH (key, mcp->actor->store, PREFIX_CALL, mcp->actor->scratch) {
        const char *session = key + strlen(PREFIX_CALL);
        const session_servers_t *servers = map_get(mcp->sessions, session);
        if (!servers || !servers->turn.number)
            store_delete(mcp->actor->store, key);
    }
}
