/* The `fetch` tool. The call's URL and each redirect go through the same steps: the host is
 * admitted; its name is looked up; its addresses are admitted; and the request goes to those
 * addresses alone. Nothing is stored of a call, so after a crash it starts again, and the log has
 * the answers that it was given. */
#include "actors/capability/shell/fetch/child.h"
#include "actors/capability/shell/fetch/paging.h"
#include "actors/capability/shell/fetch/url.h"
#include "actors/capability/shell/parts.h"
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/bus/watcher.h"
#include "proto/policy/hosts.h"
#include "proto/session/connections.h"
#include "store/config/redact.h"
#include "store/config/settings.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <sys/param.h>

enum {
    REDIRECT_COUNT_MAX = 10,
    TIME_MAX_S = 60, /* of all the steps, less the waits for an answer */
    SHOWN_URL_SIZE_MAX = 300,
    ERROR_TEXT_SIZE_MAX = 2 * KIB,
};

/* No connection can be made to it. It stands in for the address of a name that only the user's
 * proxy can look up, so that libcurl makes no lookup of its own if no_proxy exempts the name. */
#define NOWHERE "255.255.255.255"

typedef struct fetch fetch_t;
typedef void step_fn(fetch_t *self);

struct fetch {
    actor_t *actor;
    job_t *job;
    url_t first;
    bool is_approved; /* a person has allowed the first URL */

    url_t url;
    int redirect_count;
    const char *proxy;      /* for the URL; it may have a password */
    json_object *addresses; /* of its name, as the fetcher gave them; NULL if there are none */
    const char *lookup_error;

    step_fn *after_admission; /* set while it waits */
    request_t request;        /* for the session's state, or to report a request */

    child_t child;
    alarm_t alarm;
    int64_t left_ms;

    const char *text;
    tool_finished_event_t result;
    bool is_offloaded; /* a worker has the job's arena, `text` and `result` */
};

static void release(void *object)
{
    fetch_t *self = object;
    child_end(&self->child);
    alarm_cancel(&self->alarm);
    request_cancel(&self->request);
    self->after_admission = NULL;
}

static void finish(fetch_t *self, tool_finished_event_t result)
{
    release(self);
    job_finish(self->job, NULL, result);
}

static void finish_with(fetch_t *self, result_t status, const char *output)
{
    finish(self, (tool_finished_event_t){.status = status, .output = output});
}

static const char *failure(const job_t *job, const char *url, const char *cause)
{
    /* Masked first, since the cut could go through a key. */
    url = redact_keys(job->arena, &job->secrets, url);
    return arena_printf(job->arena, "Cannot fetch %s: %s.",
                        text_line(job->arena, url, SHOWN_URL_SIZE_MAX), cause);
}

static void fail(fetch_t *self, const char *cause)
{
    /* libcurl quotes a proxy's URL that it cannot use. */
    cause = text_redact(self->job->arena, cause, self->proxy);
    finish_with(self, RESULT_ERROR, failure(self->job, self->url.text, cause));
}

/* Judging. */

/* The verdict on a destination of the URL. A request shows all of the URL, since it is sent too. */
static verdict_t verdict_on(arena_t *arena, const job_t *job, const url_t *url,
                            const destination_t *destination)
{
    verdict_t verdict;
    policy_judge_host(arena, &job->policy, destination, &verdict);
    verdict.detail = redact_keys(arena, &job->secrets, url->text);
    ruling_sum_up(arena, job->name, verdict.detail, &verdict);
    return verdict;
}

static void judge(job_t *job, verdict_t *verdict)
{
    const char *text = json_str(job->input, "url");
    url_t url;
    err_t err;
    if (url_parse(job->arena, text, &url, &err) != 0) {
        *verdict = (verdict_t){DECISION_FAIL, .reason = failure(job, text, err.text)};
        return;
    }
    *verdict = verdict_on(job->arena, job, &url, &url.destination);
    /* Reading on in the copy reaches no host. */
    if (verdict->decision == DECISION_ASK && paging_has_saved(job, url.text))
        *verdict = (verdict_t){.decision = DECISION_ALLOW};
}

/* Whether the answer to the call covers the present URL, as it does after an upgrade to https. */
static bool is_answered(const fetch_t *self)
{
    const destination_t *first = &self->first.destination, *now = &self->url.destination;
    return self->is_approved && text_equal(first->host, now->host) &&
           (first->port == now->port || (first->port == HTTP_PORT && now->port == HTTPS_PORT));
}

/* The strictest on the URL's host, and on each address that it is known to have. */
static verdict_t present_verdict(const fetch_t *self, arena_t *arena)
{
    destination_t destination = self->url.destination;
    verdict_t strictest = verdict_on(arena, self->job, &self->url, &destination);
    for (size_t i = 0; i < json_count(self->addresses); i++) {
        destination.address = json_str(json_at(self->addresses, i), "address");
        destination.is_private = json_flag(json_at(self->addresses, i), "private");
        verdict_t verdict = verdict_on(arena, self->job, &self->url, &destination);
        if (verdict.decision > strictest.decision)
            strictest = verdict;
    }
    if (strictest.decision == DECISION_ASK && is_answered(self))
        strictest.decision = DECISION_ALLOW;
    return strictest;
}

static void await_admission(fetch_t *self, const session_t *session)
{
    job_t *job = self->job;
    arena_t *scratch = self->actor->scratch;
    verdict_t verdict = present_verdict(self, scratch);
    admission_t admission = connection_admit(
        scratch, session, job->call, destination_text(scratch, &self->url.destination), &verdict);
    if (admission.kind == ADMISSION_ASK) {
        watcher_report(self->actor->peer, &self->request,
                       (report_msg_t){job->session, .events = LIST_ONE(&admission.request)});
    } else if (admission.kind == ADMISSION_REFUSE) {
        finish_with(self, RESULT_DENIED,
                    ARENA_CONCAT(job->arena, self->redirect_count ? "The page redirects. " : "",
                                 admission.refusal));
    } else if (admission.kind == ADMISSION_ALLOW) {
        step_fn *next = self->after_admission;
        self->after_admission = NULL;
        request_cancel(&self->request);
        next(self);
    }
}

static void on_session(void *context, const envelope_t *in)
{
    if (in->msg.type == MSG_FOUND)
        await_admission(context, &in->msg.found.session);
    else
        fail(context, in->msg.type == MSG_REFUSED ? in->msg.refused.reason : "its session is gone");
}

/* Goes on with `next` once the URL is allowed. */
static void admit(fetch_t *self, step_fn *next)
{
    if (present_verdict(self, self->actor->scratch).decision == DECISION_ALLOW) {
        next(self);
        return;
    }
    self->after_admission = next;
    peer_ask(self->actor->peer, &self->request, NAME_REGISTRY,
             &(msg_t){MSG_FIND, .find = {.session = self->job->session}}, NULL, on_session, self);
}

/* The fetcher. */

static void on_late(void *context)
{
    fetch_t *self = context;
    fail(self, arena_printf(self->job->arena, "it took over the limit of %d s", TIME_MAX_S));
}

static void start_child(fetch_t *self, buf_t *order, poller_fn *on_exit)
{
    const char *input = buf_finish(order, self->job->arena);
    err_t err;
    if (child_start(&self->child, self->actor, input, on_exit, self, &err) == 0)
        peer_after(self->actor->peer, &self->alarm, self->left_ms, on_late, self);
    else
        fail(self, err.text);
}

static int finish_child(fetch_t *self, json_object **reply, const char **body, err_t *err)
{
    self->left_ms = MAX(self->alarm.due_ms - self->actor->peer->alarms.now_ms, 0);
    alarm_cancel(&self->alarm);
    return child_finish(&self->child, self->job->arena, reply, body, err);
}

/* Results. */

static void look_up(fetch_t *self);

static void cancel(void *state, job_t *job)
{
    (void)state;
    fetch_t *self = job->own;
    if (!self->is_offloaded)
        finish_with(self, RESULT_CANCELLED, "This call was stopped before it finished.");
}

static void page(job_t *job)
{
    fetch_t *self = job->own;
    self->result = self->text ? paging_fresh(job, self->first.text, self->text)
                              : paging_saved(job, self->first.text);
}

static void on_paged(void *state, job_t *job)
{
    fetch_t *self = job->own;
    self->is_offloaded = false;
    if (self->result.status)
        finish(self, self->result);
    else if (job->cancelled)
        cancel(state, job);
    else
        admit(self, look_up);
}

/* Gives the call's part of a text; or for NULL, of the saved copy, or else starts to fetch. */
static void give_part(fetch_t *self, const char *text)
{
    self->text = text;
    self->is_offloaded = true;
    job_offload(self->job, page, on_paged);
}

static void give_error(fetch_t *self, int64_t status, const char *text)
{
    job_t *job = self->job;
    const char *head = failure(job, self->url.text,
                               arena_printf(job->arena, "the server answered %" PRId64, status));
    text = redact_keys(job->arena, &job->secrets, text);
    size_t size = MIN(strlen(text), MIN(job->room / 2, ERROR_TEXT_SIZE_MAX));
    finish_with(self, RESULT_ERROR,
                arena_printf(job->arena, "%s%s%.*s%s", head, size ? "\n" : "",
                             (int)text_floor(text, size), text, text[size] ? "…" : ""));
}

static void give_image(fetch_t *self, const char *type, const char *base64)
{
    job_t *job = self->job;
    const char *name = text_line(job->arena, redact_keys(job->arena, &job->secrets, self->url.text),
                                 SHOWN_URL_SIZE_MAX);
    attachment_t image = {name, type, .data = base64};
    finish(self, (tool_finished_event_t){.status = RESULT_OK,
                                         .output = arena_printf(job->arena, "%s: %s.", name, type),
                                         .attachments = LIST_ONE(&image)});
}

/* The steps. */

static void redirect(fetch_t *self, const char *location)
{
    job_t *job = self->job;
    url_t url;
    err_t err;
    if (++self->redirect_count > REDIRECT_COUNT_MAX) {
        fail(self,
             arena_printf(job->arena, "it is over the limit of %d redirects", REDIRECT_COUNT_MAX));
    } else if (url_parse(job->arena, location, &url, &err) != 0) {
        finish_with(
            self, RESULT_ERROR,
            ARENA_CONCAT(job->arena, "The page redirects. ", failure(job, location, err.text)));
    } else {
        self->url = url;
        self->addresses = NULL;
        self->lookup_error = NULL;
        admit(self, look_up);
    }
}

static void on_response(void *context, int fd, uint32_t events)
{
    (void)fd, (void)events;
    fetch_t *self = context;
    arena_t *arena = self->job->arena;
    json_object *reply;
    const char *body;
    err_t err;
    if (finish_child(self, &reply, &body, &err) != 0)
        fail(self, self->lookup_error
                       ? ARENA_CONCAT(arena, self->lookup_error, "; and then: ", err.text)
                       : err.text);
    else if (json_str(reply, "location"))
        redirect(self, json_str(reply, "location"));
    else if (json_int(reply, "status", 0) >= 300)
        give_error(self, json_int(reply, "status", 0), body);
    else if (json_str(reply, "image"))
        give_image(self, json_str(reply, "image"), body);
    else if (self->redirect_count)
        give_part(self, ARENA_CONCAT(arena, "[Redirected to ", self->url.text, "]\n", body));
    else
        give_part(self, body);
}

static bool is_address(const char *host)
{
    return strchr(host, ':') || inet_aton(host, NULL);
}

/* The addresses that have been admitted, as libcurl takes them. NULL for a host that is one. */
static const char *resolved(const fetch_t *self)
{
    arena_t *arena = self->job->arena;
    if (is_address(self->url.destination.host))
        return NULL;
    str_list_t addresses = {0};
    for (size_t i = 0; i < json_count(self->addresses); i++) {
        destination_t one = {.host = json_str(json_at(self->addresses, i), "address")};
        *LIST_PUSH(arena, &addresses) = destination_text(arena, &one);
    }
    return ARENA_CONCAT(arena, destination_text(arena, &self->url.destination), ":",
                        addresses.count ? str_list_join(&addresses, ",", arena) : NOWHERE);
}

static void request(fetch_t *self)
{
    const secrets_t *secrets = &self->job->secrets;
    self->proxy = settings_proxy(self->job->arena, &secrets->env, self->url.text);
    if (self->lookup_error && !self->proxy) {
        fail(self, self->lookup_error);
        return;
    }
    buf_t order = {0};
    json_format(&order, "{'url':%s,'resolved':%s,'proxy':%s,'no_proxy':%s,'ca_file':%s}",
                self->url.text, resolved(self), self->proxy, secrets->no_proxy, secrets->ca_file);
    start_child(self, &order, on_response);
}

static void on_looked_up(void *context, int fd, uint32_t events)
{
    (void)fd, (void)events;
    fetch_t *self = context;
    json_object *reply;
    const char *body;
    err_t err;
    if (finish_child(self, &reply, &body, &err) == 0)
        self->addresses = json_get(reply, "addresses");
    else
        self->lookup_error = arena_strdup(self->job->arena, err.text);
    admit(self, request);
}

static void look_up(fetch_t *self)
{
    if (is_address(self->url.destination.host)) {
        request(self);
        return;
    }
    buf_t order = {0};
    json_format(&order, "{'host':%s}", self->url.destination.host);
    start_child(self, &order, on_looked_up);
}

static void run(void *state, job_t *job)
{
    fetch_t *self = arena_alloc(job->arena, sizeof *self);
    *self = (fetch_t){((shell_t *)state)->actor, job, .left_ms = (int64_t)TIME_MAX_S * SECOND_MS};
    job->own = arena_adopt(job->arena, self, release);
    const char *text = json_str(job->input, "url");
    err_t err;
    if (job->cancelled) {
        cancel(state, job);
    } else if (url_parse(job->arena, text, &self->first, &err) != 0) {
        finish_with(self, RESULT_ERROR, failure(job, text, err.text));
    } else {
        self->url = self->first;
        /* The call has started, which one that must be asked does only after an answer. But one
         * for a later part may have been let through for a copy that has gone since. */
        verdict_t verdict = verdict_on(job->arena, job, &self->url, &self->url.destination);
        self->is_approved =
            job->policy.approved || (verdict.decision == DECISION_ASK && !paging_offset(job));
        give_part(self, NULL);
    }
}

static void update(void *state, job_t *job, const session_t *session)
{
    (void)state;
    fetch_t *self = job->own;
    if (self->after_admission)
        await_admission(self, session);
}

static void drop(void *state, job_t *job)
{
    (void)state;
    release(job->own);
}

const tool_ops_t fetch_tool = {
    .judge = judge, .run = run, .update = update, .cancel = cancel, .drop = drop};
