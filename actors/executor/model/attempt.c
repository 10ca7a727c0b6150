/* Sends the request, feeds the stream to its dialect, and decides how the attempt ended. */
#include "actors/executor/model/attempt.h"

#include "actors/executor/model/dialect.h"
#include "actors/executor/model/failure.h"
#include "actors/executor/model/surrogate.h"
#include "actors/executor/transcript/refused_images.h"
#include "proto/base/clock.h"
#include "proto/base/json.h"
#include "proto/base/text.h"
#include "proto/net/sse.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    STALL_MS = 300 * SECOND_MS,
    /* How long to wait for the body's end after the closing event, so the connection is reusable.
     */
    DRAIN_MS = 100,
    PAGE_SIZE_MAX = 64 * KIB,
    SHORT_BODY_SIZE_MAX = 64 * KIB, /* curl copies one of these, and sends it with its headers */
    /* How many times as long a reply may stall while its server pings and holds back a call. */
    BUFFERED_STALL_FACTOR = 6,
    HIDDEN_SIZE_MIN = 6, /* a header's shorter value is no secret, and may occur in any word */
};

struct attempt {
    arena_t *arena;
    arena_t *scratch;
    const attempt_ops_t *ops;
    void *context;
    const dialect_t *dialect;
    settings_t *settings;
    error_context_t error_context;

    exchange_t *exchange;
    alarms_t *alarms;
    alarm_t deadline;
    int64_t progress_ms; /* when the reply last grew */
    int64_t ping_ms;     /* when a ping last stood for progress */

    rope_t body; /* the request's, if it is long or has images */
    buf_t page;  /* the start of the response's body, until that proves to be a stream */
    bool is_stream;
    sse_t sse;
    surrogate_t surrogate;
    reply_t reply;
    attempt_end_t end;
};

#define FAIL(self, is_transient, ...)                                                              \
    ((self)->end = (attempt_end_t){.failure = arena_printf((self)->arena, __VA_ARGS__),            \
                                   .transient = (is_transient)})

static int64_t stall_ms(const attempt_t *self)
{
    return self->settings->stall_ms > 0 ? self->settings->stall_ms : STALL_MS;
}

static bool has_error_status(const attempt_t *self)
{
    return self->exchange && exchange_status(self->exchange) >= 300;
}

/* Ending the attempt. */

static void finish_attempt(attempt_t *self)
{
    if (self->reply.overflowed && !self->end.failure) {
        FAIL(self, false, "%s ran out of context in the middle of its reply",
             self->error_context.model);
        self->end.overflow = true;
    }
    if (self->end.failure) {
        const char *text = text_repaired(self->arena, self->end.failure, strlen(self->end.failure));
        self->end.failure = failure_redact(self->arena, &self->error_context, text);
    } else {
        self->end.events = reply_events(&self->reply, self->settings);
        self->end.malformed = self->reply.malformed;
        const char *refusal = reply_refusal(&self->reply);
        if (refusal)
            self->end.refusal = failure_redact(self->arena, &self->error_context, refusal);
    }
    alarm_cancel(&self->deadline);
    exchange_destroy(&self->exchange);
    self->ops->on_end(self->context, &self->end);
}

static bool is_decided(const attempt_t *self)
{
    return self->end.failure || self->reply.ended;
}

static bytes_t page_of(const attempt_t *self)
{
    return (bytes_t){buf_text(&self->page), self->page.size};
}

/* Whether the body is something other than an event stream. Servers often get the content type
 * wrong, so this looks at the bytes. */
static bool is_page(const attempt_t *self)
{
    static const char *const starts[] = {":", "data:", "event:", "id:", "retry:"};
    const char *text = buf_text(&self->page);
    text += strspn(text, "\uFEFF \r\n");
    for (size_t i = 0; i < ARRAY_COUNT(starts); i++)
        if (text_starts(text, starts[i]) || text_starts(starts[i], text))
            return false;
    return true;
}

/* libcurl's message for a refused CONNECT differs between versions, but each has these parts. */
static bool is_refused_by_proxy(const char *failure)
{
    return strstr(failure, "CONNECT") && (strstr(failure, " 403") || strstr(failure, " 407"));
}

static void explain_early_end(attempt_t *self, const char *failure, bool lasting)
{
    const error_context_t *context = &self->error_context;
    if (has_error_status(self))
        self->end = failure_of_error(self->arena, context, page_of(self));
    else if (failure && is_refused_by_proxy(failure))
        FAIL(self, false,
             "%s was not reached, since the proxy refused to connect to %s: %s; check https_proxy "
             "and no_proxy",
             context->model, context->url, failure);
    else if (failure && !exchange_status(self->exchange))
        FAIL(self, !lasting, "%s gave no answer at %s: %s; check the base URL, and %s",
             context->model, context->url, failure,
             lasting ? "that SSL_CERT_FILE names any private certificate authority"
                     : "that the server is running");
    else if (failure)
        FAIL(self, !lasting, "the reply of %s was cut off: %s", context->model, failure);
    else if (is_page(self))
        self->end = failure_of_page(self->arena, context, page_of(self));
    else if (!self->reply.may_end)
        FAIL(self, true, "the reply of %s was cut off: the stream ended before its closing event",
             context->model);
}

static void on_end(void *context, const char *failure, bool lasting)
{
    attempt_t *self = context;
    if (!is_decided(self))
        explain_early_end(self, failure, lasting);
    finish_attempt(self);
}

static void on_deadline(void *context)
{
    attempt_t *self = context;
    int64_t left_ms = MAX(self->progress_ms, self->ping_ms) + stall_ms(self) - self->alarms->now_ms;
    if (!is_decided(self) && left_ms > 0) {
        alarm_set(&self->deadline, self->alarms, left_ms, on_deadline, self);
        return;
    }
    if (!is_decided(self) && has_error_status(self))
        self->end = failure_of_error(self->arena, &self->error_context, page_of(self));
    if (!is_decided(self))
        FAIL(self, true,
             "%s stalled: its reply made no progress for %g s; if it needs longer, raise the "
             "provider's \"stall\" in the config",
             self->error_context.model, (double)stall_ms(self) / SECOND_MS);
    finish_attempt(self);
}

/* The stream. */

static bool is_error_event(json_object *event)
{
    json_object *error = json_get(event, "error");
    return json_is(error, json_type_object) || !text_is_blank(json_str(event, "error")) ||
           text_equal(json_str(event, "type"), "error") ||
           text_equal(json_str(event, "object"), "error");
}

/* Anthropic's API, or a gateway before it, may hold back a call's arguments until they are whole,
 * and send only pings for minutes. At any other time a ping is no sign of progress. */
static void read_ping(attempt_t *self)
{
    const block_t *call = reply_last(&self->reply, PART_CALL);
    int64_t now_ms = self->alarms->now_ms;
    if (call && call->name && !call->done &&
        now_ms - self->progress_ms <= (BUFFERED_STALL_FACTOR - 1) * stall_ms(self))
        self->ping_ms = now_ms;
}

/* Broken JSON fails the attempt, since skipping it would lose text. A retry may help, unless the
 * event is past a limit. */
static void read_json(attempt_t *self, bytes_t data)
{
    json_object *event = NULL;
    err_t err;
    if (json_parse(self->scratch, data.data, data.size, &event, &err) != 0)
        FAIL(self, err.number != E2BIG, "%s sent an event that cannot be read: %s",
             self->error_context.model, err.text);
    else if (is_error_event(event))
        self->reply.failed = true;
    else if (text_equal(json_str(event, "type"), "ping"))
        read_ping(self);
    else
        self->dialect->read(&self->reply, event);
}

/* Data that is not even meant as JSON is a keep-alive. */
static void read_event(attempt_t *self)
{
    bytes_t data = surrogate_mend(&self->surrogate, self->scratch, &self->sse.data);
    const char *start = data.data + strspn(data.data, " \t\n");
    if (text_equal(self->sse.name.data, "error"))
        self->reply.failed = true;
    else if (*start == '{')
        read_json(self, data);
    else if (self->dialect->last_data && text_starts(start, self->dialect->last_data))
        self->reply.ended = true;

    if (self->reply.failed)
        self->end = failure_of_error(self->arena, &self->error_context, data);
}

static void read_events(attempt_t *self, bytes_t data)
{
    for (sse_result_t result; !is_decided(self) && (result = sse_next(&self->sse, &data));) {
        if (result == SSE_TOO_LARGE) {
            self->reply.size += CONTENT_SIZE_MAX + 1;
        } else {
            self->is_stream = true;
            buf_free(&self->page);
            read_event(self);
            arena_clear(self->scratch);
        }
        const char *limit = reply_excess(&self->reply);
        if (limit)
            FAIL(self, false, "the reply of %s is past the limit of %s; ask for less at a time",
                 self->error_context.model, limit);
    }
}

static bool on_data(void *context, bytes_t data)
{
    attempt_t *self = context;
    const reply_t *reply = &self->reply;
    if (reply->ended)
        return true;
    if (!self->is_stream && self->page.size < PAGE_SIZE_MAX)
        buf_add(&self->page, data.data, data.size);
    bool has_seen_enough = self->page.size >= PAGE_SIZE_MAX;
    if (!self->is_stream && (has_error_status(self) || (has_seen_enough && is_page(self))))
        return !has_seen_enough;

    size_t size = reply->size;
    size_t shown_size = reply->text.size + reply->thought.size;
    read_events(self, data);
    if (reply->size != size)
        self->progress_ms = self->alarms->now_ms;
    if (reply->ended)
        alarm_set(&self->deadline, self->alarms, DRAIN_MS, on_deadline, self);
    else if (reply->text.size + reply->thought.size > shown_size)
        self->ops->on_progress(self->context);
    return !self->end.failure;
}

/* The request. */

static const char *endpoint(arena_t *arena, const char *base_url, const dialect_t *dialect)
{
    size_t size = strcspn(base_url, "?");
    const char *base = arena_copy(arena, base_url, size);
    return arena_printf(arena, "%s%s%s%s", base,
                        text_ends(base, dialect->version) ? "" : dialect->version, dialect->path,
                        base_url + size);
}

/* The URL without its user, password and query, which may be secrets. */
static const char *shown_url(arena_t *arena, const char *url)
{
    const char *host = strstr(url, "://");
    host = host ? host + strlen("://") : url;
    const char *at = memrchr(host, '@', strcspn(host, "?"));
    const char *rest = at ? at + 1 : host;
    return arena_printf(arena, "%.*s%.*s", (int)(host - url), url, (int)strcspn(rest, "?"), rest);
}

static bool has_control_character(const char *text)
{
    while (text && *text && (!iscntrl((unsigned char)*text) || *text == '\t'))
        text++;
    return text && *text;
}

static int check_headers(const attempt_t *self, const secrets_t *secrets, err_t *err)
{
    const char *bad = has_control_character(secrets->key) ? "the key" : NULL;
    LIST_EACH (header, &secrets->headers)
        if (has_control_character(*header))
            bad = "one of the \"headers\"";
    return bad ? err_set(err,
                         "%s for %s holds a line break or another control character; set it again "
                         "without that",
                         bad, self->error_context.model)
               : 0;
}

static void add_own_header(arena_t *arena, str_list_t *headers, const secrets_t *secrets,
                           const char *header)
{
    LIST_EACH (given, &secrets->headers)
        if (strncasecmp(*given, header, strcspn(header, ":") + 1) == 0)
            return;
    *LIST_PUSH(arena, headers) = header;
}

str_list_t attempt_headers(arena_t *arena, api_t api, const secrets_t *secrets)
{
    const dialect_t *dialect = dialect_of(api);
    str_list_t headers = {0};
    add_own_header(arena, &headers, secrets, "Content-Type: application/json");
    add_own_header(arena, &headers, secrets, "Accept: text/event-stream");
    if (!text_is_blank(secrets->key))
        add_own_header(arena, &headers, secrets,
                       ARENA_CONCAT(arena, dialect->key_header, secrets->key));
    if (dialect->header)
        add_own_header(arena, &headers, secrets, dialect->header);
    LIST_EACH (given, &secrets->headers)
        *LIST_PUSH(arena, &headers) = arena_strdup(arena, *given);
    return headers;
}

/* The password and the values of the query, which a redirect or an error page often repeats. */
static str_list_t secrets_in_url(arena_t *arena, const char *url)
{
    str_list_t values = {0};
    char *query = arena_strdup(arena, url);
    char *start = strsep(&query, "?");
    char *at = strrchr(start, '@');
    const char *colon = at ? memrchr(start, ':', (size_t)(at - start)) : NULL;
    if (colon && !text_starts(colon, "://")) {
        *at = '\0';
        if (text_may_be_secret(colon + 1))
            *LIST_PUSH(arena, &values) = colon + 1;
    }
    for (const char *pair; (pair = strsep(&query, "&"));) {
        const char *value = strchr(pair, '=') ? strchr(pair, '=') + 1 : pair;
        if (text_may_be_secret(value) && !text_starts(pair, "api-version="))
            *LIST_PUSH(arena, &values) = value;
    }
    return values;
}

/* What no error may quote: the secrets in the URL, the body's values, and each header's value and
 * last word, which is the token in a value such as "Bearer TOKEN". */
static str_list_t secret_values(arena_t *arena, const secrets_t *secrets)
{
    str_list_t values = secrets_in_url(arena, secrets->base_url);
    json_string_list_t strings = json_strings(arena, json_parse_object(arena, secrets->body));
    LIST_EACH (string, &strings)
        if (text_may_be_secret(string->text))
            *LIST_PUSH(arena, &values) = string->text;
    LIST_EACH (header, &secrets->headers) {
        const char *value = strchrnul(*header, ':');
        value += strspn(value, ": \t");
        const char *space = strrchr(value, ' ');
        if (strlen(value) >= HIDDEN_SIZE_MIN)
            *LIST_PUSH(arena, &values) = arena_strdup(arena, value);
        if (space && strlen(space + 1) >= HIDDEN_SIZE_MIN)
            *LIST_PUSH(arena, &values) = arena_strdup(arena, space + 1);
    }
    str_list_sort_longest_first(&values); /* one may have another in it */
    return values;
}

/* False if the attempt has failed. */
static bool write_body(attempt_t *self, const attempt_input_t *input)
{
    model_request_t asked = {input->session, self->settings, input->secrets,
                             .quirks = input->quirks};
    history_t history = images_left_out(self->scratch, transcript_history(input->transcript),
                                        &input->images_left_out);
    err_t err;
    if (check_headers(self, input->secrets, &err) != 0 ||
        dialect_write(self->scratch, &asked, &history, &self->body, &err) != 0) {
        FAIL(self, false, "%s", err.text);
    } else if (rope_size(&self->body) > REQUEST_BODY_SIZE_MAX) {
        FAIL(self, false,
             "the request to %s would take %zu MiB, past the limit of %d MiB; prompt again with "
             "fewer or smaller images and files",
             self->error_context.model, howmany(rope_size(&self->body), MIB),
             REQUEST_BODY_SIZE_MAX / MIB);
        self->end.overflow = true;
    } else {
        self->end.notice = arena_strdup(self->arena, asked.notice);
    }
    /* If the turn has been lost, the log may move on to a summary while the body is being sent. */
    transcript_lend(input->transcript, self->arena);
    return !self->end.failure;
}

static void send_request(attempt_t *self, http_t *http, const attempt_input_t *input)
{
    static const exchange_ops_t ops = {on_data, on_end};
    const secrets_t *secrets = input->secrets;
    http_request_t request = {.url = endpoint(self->scratch, secrets->base_url, self->dialect),
                              .headers =
                                  attempt_headers(self->scratch, self->settings->api, secrets),
                              .proxy = secrets->proxy,
                              .no_proxy = secrets->no_proxy,
                              .ca_file = secrets->ca_file};
    if (rope_size(&self->body) > SHORT_BODY_SIZE_MAX)
        request.long_body = &self->body;
    else
        request.body = rope_join(&self->body, self->scratch);
    self->error_context.url = shown_url(self->arena, request.url);
    self->error_context.exchange = self->exchange = exchange_start(http, &request, &ops, self);
    /* An error may point to an image by its place in the body. */
    if (transcript_has_images(input->transcript))
        self->error_context.request = &self->body;
    else if (!request.long_body)
        rope_free(&self->body);
}

attempt_t *attempt_start(http_t *http, alarms_t *alarms, const attempt_input_t *input,
                         const attempt_ops_t *ops, void *context)
{
    assert(input->settings->model && input->settings->api && input->secrets->base_url);
    attempt_t *self = mem_alloc(sizeof *self);
    self->reply.arena = self->arena = arena_new();
    self->ops = ops;
    self->context = context;
    self->alarms = alarms;
    self->progress_ms = alarms->now_ms;
    self->scratch = input->scratch;
    self->settings = record_clone(&kind_settings, input->settings);
    self->dialect = dialect_of(self->settings->api);
    self->error_context.model = self->settings->model;
    if (!text_is_blank(input->secrets->key))
        self->error_context.key = arena_strdup(self->arena, input->secrets->key);
    self->error_context.proxy = arena_strdup(self->arena, input->secrets->proxy);
    self->error_context.values = secret_values(self->arena, input->secrets);
    self->error_context.has_credentials = self->error_context.key || input->secrets->headers.count;

    if (write_body(self, input))
        send_request(self, http, input);
    arena_clear(self->scratch);
    alarm_set(&self->deadline, alarms, self->exchange ? stall_ms(self) : 0, on_deadline, self);
    return self;
}

void attempt_destroy(attempt_t **self_p)
{
    attempt_t *self = *self_p;
    if (!self)
        return;
    alarm_cancel(&self->deadline);
    exchange_destroy(&self->exchange);
    reply_free(&self->reply);
    sse_free(&self->sse);
    buf_free(&self->page);
    rope_free(&self->body);
    free(self->settings);
    arena_destroy(&self->arena);
    free(self);
    *self_p = NULL;
}

bool attempt_bill(const attempt_t *self, size_t request_size, message_discarded_event_t *bill)
{
    return reply_bill(&self->reply, self->settings, request_size, bill);
}

const buf_t *attempt_text(const attempt_t *self)
{
    return &self->reply.text;
}

const buf_t *attempt_thought(const attempt_t *self)
{
    return &self->reply.thought;
}
