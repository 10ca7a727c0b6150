/* A call of a server's tool. Its row is committed before it is sent, so a call with no row has had
 * no effect, and one with a row is never given a new id. A session has one call at a time. */
#include "actors/capability/mcp/parts.h"

#include "actors/capability/mcp/content.h"
#include "actors/capability/mcp/headers.h"
#include "actors/capability/mcp/names.h"
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/session/session.h"
#include "proto/session/tools.h"
#include "store/config/redact.h"

#define PREFIX_CALL "call/"
#define MAY_HAVE_ACTED "It may have had some of its effect; check before you repeat it."

enum { LIMIT_S = 300, ROUND_COUNT_MAX = 10 };

#define SENT_FIELDS(F)                                                                             \
    F(str, call, REQUIRED)                                                                         \
    F(str, link, REQUIRED)                                                                         \
    F(int64, id, REQUIRED)                                                                         \
    F(str, name, REQUIRED)                                                                         \
    F(str, state, OPTIONAL)                                                                        \
    F(str_list, headers, OPTIONAL)                                                                 \
    F(str, cursor, OPTIONAL)
PRIVATE_RECORD(sent, SENT_FIELDS);

/* It lives in its job's arena. */
typedef struct open_call {
    crew_t *crew;
    job_t *job;
    seat_t *seat;
    link_t *link; /* NULL until it is sent */
    sent_t sent;
    bool resumed;
    bool over;
    int round_count;
    alarm_t limit;
} open_call_t;

static const char *key_of(mcp_t *mcp, const char *session)
{
    return arena_printf(mcp->actor->scratch, PREFIX_CALL "%s", session);
}

static void save(open_call_t *self)
{
    mcp_t *mcp = self->crew->mcp;
    store_put(mcp->actor->store, key_of(mcp, self->job->session), &kind_sent, &self->sent);
}

static seat_t *seat_of(crew_t *crew, const job_t *job)
{
    if (!crew)
        return NULL;
    LIST_EACH (seat, &crew->shift.seats)
        if (text_starts(job->name, name_prefix(crew->mcp->actor->scratch, seat->server.name)))
            return seat;
    return NULL;
}

const char *call_objection(mcp_t *mcp, const job_t *job)
{
    crew_t *crew = map_get(mcp->crews, job->session);
    const seat_t *seat = seat_of(crew, job);
    const link_t *link = seat ? map_get(crew->links, seat->server.name) : NULL;
    if (seat && (!link || !link->tools || link->failure || toolbox_find(link->tools, job->name)))
        return NULL;
    return arena_printf(job->arena, "There is no tool named \"%s\". Use those that are on offer.",
                        job->name);
}

/* Ends. */

static void finish(open_call_t *self, tool_finished_event_t result)
{
    self->over = true;
    alarm_cancel(&self->limit);
    job_finish(self->job, NULL, result);
}

/* `what` follows the server's name, and `advice` is a sentence. */
static void fail(open_call_t *self, result_t status, const char *what, const char *advice)
{
    const char *output = arena_printf(self->job->arena, "The MCP server \"%s\" %s\n%s",
                                      self->seat->server.name, what, advice);
    finish(self, (tool_finished_event_t){.status = status, .output = output});
}

static void give_up(open_call_t *self, result_t status, const char *what)
{
    link_end_call(self->link);
    fail(self, status, what, MAY_HAVE_ACTED);
}

static int64_t limit_of(const open_call_t *self)
{
    return self->seat->server.limit_ms > 0 ? self->seat->server.limit_ms : LIMIT_S * SECOND_MS;
}

static void on_limit(void *context)
{
    open_call_t *self = context;
    give_up(self, RESULT_ERROR,
            arena_printf(self->job->arena,
                         "timed out: it gave no answer and no sign of progress for %g s.",
                         (double)limit_of(self) / SECOND_MS));
}

static void restart_limit(open_call_t *self)
{
    peer_after(self->crew->mcp->actor->peer, &self->limit, limit_of(self), on_limit, self);
}

void call_cancel(void *state, job_t *job)
{
    (void)state;
    open_call_t *self = job->own;
    if (self->link)
        give_up(self, RESULT_CANCELLED, "was told to cancel this call.");
    else
        finish(self,
               (tool_finished_event_t){.status = RESULT_CANCELLED, .output = OUTCOME_CANCELLED});
}

/* Sending. */

static link_call_t request_of(open_call_t *self)
{
    const sent_t *sent = &self->sent;
    buf_t params = {0};
    json_format(&params, "'name':%s,'arguments':%o", sent->name, self->job->input);
    if (sent->state)
        json_format(&params, ",'requestState':%s", sent->state);
    return (link_call_t){sent->id, sent->name, buf_finish(&params, self->job->arena), sent->headers,
                         sent->cursor};
}

static void send_call(open_call_t *self)
{
    link_call_t request = request_of(self);
    link_call(self->link, &request);
    self->sent.id = request.id;
    save(self);
    restart_limit(self);
}

static void send_if_ready(open_call_t *self)
{
    job_t *job = self->job;
    link_t *link = crew_link(self->crew, self->seat);
    const server_tool_t *tool = link->tools ? toolbox_find(link->tools, job->name) : NULL;
    if (link->failure) {
        fail(self, RESULT_ERROR, link->failure, "Nothing was done.");
    } else if (!link->tools) {
        link_refresh(link);
    } else if (!tool) {
        fail(self, RESULT_ERROR, "has no such tool.", "Use those that are on offer.");
    } else if (!(link->row.remote && self->crew->mcp->actor->leaving)) {
        self->link = link;
        self->sent = (sent_t){
            .call = job->call,
            .link = arena_strdup(job->arena, link->row.id),
            .name = arena_strdup(job->arena, tool->name),
            .headers = headers_of_arguments(job->arena, json_parse_object(job->arena, tool->schema),
                                            job->input),
        };
        send_call(self);
    }
}

void call_review(crew_t *crew)
{
    open_call_t *self = crew->call;
    if (!self || self->over)
        return;
    const link_t *link = self->link;
    /* The server did not read it, so in a new session it is still the first time. */
    if (link && link->rejected == self->sent.id && !self->seat->renewed) {
        self->link = NULL;
        self->resumed = false;
        alarm_cancel(&self->limit);
    }
    if (!self->link)
        send_if_ready(self);
    else if (link->failure && link->fate)
        fail(self, link->fate, link->failure, MAY_HAVE_ACTED);
    else if (link->failure)
        fail(self, self->resumed ? RESULT_UNKNOWN : RESULT_ERROR, link->failure, MAY_HAVE_ACTED);
}

static void resume(open_call_t *self)
{
    link_t *link = map_get(self->crew->links, self->seat->server.name);
    if (!link || !text_equal(link->row.id, self->sent.link) ||
        (link->row.remote && !self->sent.cursor)) {
        finish(self, (tool_finished_event_t){.status = RESULT_UNKNOWN, .output = OUTCOME_UNKNOWN});
        return;
    }
    self->link = link;
    self->resumed = true;
    link_call_t request = request_of(self);
    link_resume(link, &request);
    restart_limit(self);
}

void call_run(void *state, job_t *job)
{
    mcp_t *mcp = state;
    crew_t *crew = map_get(mcp->crews, job->session);
    seat_t *seat = seat_of(crew, job);
    sent_t sent;
    row_t row =
        store_get(mcp->actor->store, key_of(mcp, job->session), &kind_sent, &sent, job->arena);
    bool was_sent = text_equal(sent.call, job->call);
    if (row == ROW_DAMAGED || (was_sent && !seat)) {
        job_finish_with(job, RESULT_UNKNOWN, OUTCOME_UNKNOWN);
        return;
    }
    if (!seat) {
        job_finish_with(job, RESULT_ERROR, "%s", call_objection(mcp, job));
        return;
    }
    open_call_t *self = crew->call = job->own = arena_alloc(job->arena, sizeof *self);
    *self = (open_call_t){.crew = crew, .job = job, .seat = seat, .sent = sent};
    seat->renewed = false;
    if (was_sent)
        resume(self);
    if (job->cancelled && !self->over)
        call_cancel(mcp, job);
    call_review(crew);
}

/* News from the link. */

static open_call_t *call_of(const link_t *link)
{
    return ((crew_t *)link->owner)->call;
}

/* A modern server may want the call again with a state of its own, to go on from there. */
static void on_input_required(open_call_t *self, json_object *result)
{
    json_object *requests = json_get(result, "inputRequests");
    const char *state = json_str(result, "requestState");
    if (!state || (json_is(requests, json_type_object) && json_object_object_length(requests)) ||
        ++self->round_count == ROUND_COUNT_MAX) {
        fail(self, RESULT_ERROR, "needs input that troupe cannot give.", MAY_HAVE_ACTED);
        return;
    }
    self->sent.state = arena_strdup(self->job->arena, state);
    send_call(self);
}

void call_on_answer(link_t *link, const jsonrpc_t *answer)
{
    open_call_t *self = call_of(link);
    arena_t *scratch = link->links->actor->scratch;
    if (answer->error) {
        const char *error = arena_printf(
            scratch, "failed: %s",
            redact_trouble(scratch, link->server, (bytes_t){answer->error, strlen(answer->error)}));
        /* With no code, it is the transport that speaks, and not the server. */
        bool is_lost = !answer->code && self->resumed;
        fail(self, is_lost ? RESULT_UNKNOWN : RESULT_ERROR, error,
             answer->code ? "" : MAY_HAVE_ACTED);
    } else if (text_equal(json_str(answer->result, "resultType"), "input_required")) {
        on_input_required(self, answer->result);
    } else {
        finish(self, content_of(scratch, link->server, answer->result));
    }
}

void call_on_progress(link_t *link)
{
    restart_limit(call_of(link));
}

void call_on_resumable(link_t *link, const char *cursor)
{
    open_call_t *self = call_of(link);
    self->sent.cursor = arena_strdup(self->job->arena, cursor);
    save(self);
}

/* Afterwards. */

link_t *call_link(const crew_t *crew)
{
    return crew->call ? crew->call->link : NULL;
}

void call_free(crew_t *crew)
{
    if (crew->call)
        alarm_cancel(&crew->call->limit);
    crew->call = NULL;
}

void call_reconcile(crew_t *crew, const session_t *session)
{
    const open_call_t *self = crew->call;
    if (!self || session_call(session, self->job->call))
        return;
    if (self->link)
        link_end_call(self->link);
    store_delete(crew->mcp->actor->store, key_of(crew->mcp, crew->session));
    call_free(crew);
    crew_review_soon(crew);
}

void calls_on_caught_up(mcp_t *mcp)
{
    STORE_EACH (key, mcp->actor->store, PREFIX_CALL, mcp->actor->scratch) {
        const char *session = key + strlen(PREFIX_CALL);
        const crew_t *crew = map_get(mcp->crews, session);
        if (!crew || !crew->shift.turn)
            store_delete(mcp->actor->store, key);
    }
}
