#include "tools/web/api/action.h"

#include "proto/base/text.h"

/* An action can outlive its connection, so the limit on connections does not bound them. */
enum { ACTION_COUNT_MAX = 256 };

static TAILQ_HEAD(, action) actions = TAILQ_HEAD_INITIALIZER(actions);
static size_t action_count;

static void destroy(action_t *self)
{
    if (self->request)
        self->request->on_end = NULL;
    operation_stop(&self->operation);
    TAILQ_REMOVE(&actions, self, link);
    action_count--;
    json_object_put(self->body);
    buf_free(&self->output);
    arena_t *arena = self->arena;
    arena_destroy(&arena);
}

void action_reply(action_t *self, const char *members, ...)
{
    buf_t json = {0};
    va_list args;
    va_start(args, members);
    json_vformat(&json, members, args);
    va_end(args);
    json_put_key(&json, "output");
    json_put_str(&json, text_repaired(self->arena, buf_text(&self->output), self->output.size));
    json_put_key(&json, "notes");
    record_put_json(&json, &kind_str_list, &self->notes);
    if (self->request)
        httpd_reply_json(self->request, "{%j}", buf_text(&json));
    buf_free(&json);
    destroy(self);
}

void action_fail(action_t *self, status_t status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = arena_vprintf(self->arena, format, args);
    va_end(args);
    if (self->request)
        httpd_fail(self->request, status, "%s", text);
    destroy(self);
}

const char *action_json(action_t *self, const kind_t *kind, const void *value)
{
    buf_t json = {0};
    record_put_json(&json, kind, value);
    return buf_finish(&json, self->arena);
}

const char *action_text(action_t *self, const char *key)
{
    bytes_t given = json_bytes(self->body, key);
    const char *text = given.size ? text_repaired(self->arena, given.data, given.size) : NULL;
    return text_is_blank(text) ? NULL : text;
}

int action_choice(action_t *self, const char *key, const kind_t *kind, unsigned *value, err_t *err)
{
    const char *name = action_text(self, key);
    *value = enum_value(kind, name);
    if (name && !*value)
        return err_set(err, "the %s must be %s", key, enum_choices(self->arena, kind));
    return 0;
}

static void on_report(void *context, report_t kind, const char *text)
{
    action_t *self = context;
    if (kind == REPORT_OUTPUT)
        buf_puts(&self->output, text);
    else
        *LIST_PUSH(self->arena, kind == REPORT_NOTE ? &self->notes : &self->hints) =
            text_repaired(self->arena, text, strlen(text));
}

static status_t status_of(const msg_t *reply)
{
    if (!reply)
        return STATUS_UNAVAILABLE;
    bool is_unknown = reply->type == MSG_REFUSED && reply->refused.code == REFUSAL_UNKNOWN;
    return is_unknown ? STATUS_NOT_FOUND : STATUS_CONFLICT;
}

static void on_operation_end(void *context, const msg_t *reply, const err_t *err)
{
    action_t *self = context;
    if (err && reply && reply->type == MSG_REFUSED && self->on_refused &&
        self->on_refused(self, &reply->refused))
        return;
    if (err) {
        action_fail(self, status_of(reply), "%s", err->text);
        return;
    }
    if (reply->type == MSG_FOUND)
        self->session = record_copy(self->arena, &kind_session, &reply->found.session);
    if (self->then)
        self->then(self, reply);
    else
        action_reply(self, "");
}

static void on_request_end(httpd_request_t *request)
{
    action_t *self = request->own;
    self->request = NULL;
    if (self->only_reads && !offload_is_running(&self->work.offload))
        destroy(self);
}

action_t *action_new(const route_args_t *args)
{
    /* Only a change is worth starting a host that `troupe down` has stopped. */
    static const operation_ops_t reading = {on_report, on_operation_end, .forgives_config = true};
    static const operation_ops_t changing = {on_report, on_operation_end, .wakes_host = true};
    arena_t *arena = arena_new();
    action_t *self = arena_alloc(arena, sizeof *self);
    bool only_reads = text_equal(args->request->method, "GET");
    *self = (action_t){
        .web = args->web,
        .arena = arena,
        .id = args->id ? text_repaired(arena, args->id, strlen(args->id)) : NULL,
        .body = json_object_get(args->body),
        .request = args->request,
        .only_reads = only_reads,
        .operation = {args->web->client, only_reads ? &reading : &changing, .context = self},
    };
    self->request->own = self;
    self->request->on_end = on_request_end;
    TAILQ_INSERT_TAIL(&actions, self, link);
    action_count++;
    return self;
}

/* False if the action has been turned away, which happens only before its first step. */
static bool begin_step(action_t *self, action_step_fn *then)
{
    if (action_count > ACTION_COUNT_MAX && !self->then) {
        action_fail(self, STATUS_UNAVAILABLE,
                    "%d requests wait for the host already; see `troupe status`, and try again",
                    ACTION_COUNT_MAX);
        return false;
    }
    self->then = then;
    return true;
}

void action_send(action_t *self, const msg_t *msg, const secrets_t *secrets, action_step_fn *then)
{
    if (begin_step(self, then))
        operation_send(&self->operation, msg, secrets);
}

void action_diff(action_t *self, const char *session, int64_t turn, bool stat, bool all,
                 action_step_fn *then)
{
    if (begin_step(self, then))
        operation_diff(&self->operation, session, turn, stat, all);
}

void action_find(action_t *self, const char *session, action_step_fn *then)
{
    action_send(self, &(msg_t){MSG_FIND, .find.session = session}, NULL, then);
}

static void run_work(void *context)
{
    action_t *self = context;
    self->work.result = self->work.run(self, &self->work.err);
}

static void on_work_done(void *context)
{
    action_t *self = context;
    if (self->work.result != 0)
        action_fail(self, STATUS_CONFLICT, "%s", self->work.err.text);
    else
        self->then(self, NULL);
}

void action_offload(action_t *self, action_work_fn *work, action_step_fn *then)
{
    if (!begin_step(self, then))
        return;
    self->work.run = work;
    poller_t *poller = client_poller(self->web->client);
    err_t err;
    if (offload_start(&self->work.offload, poller, run_work, on_work_done, self, &err) != 0)
        action_fail(self, STATUS_UNAVAILABLE, "%s", err.text);
}

static void begin_work(action_t *self, const msg_t *reply)
{
    (void)reply;
    action_offload(self, self->work.run, self->work.then);
}

void action_prepare(action_t *self, const char *session, action_work_fn *work, action_step_fn *then)
{
    self->work.run = work;
    self->work.then = then;
    action_find(self, session, begin_work);
}

bool action_stop_all(void)
{
    for (action_t *self = TAILQ_FIRST(&actions), *next; self; self = next) {
        next = TAILQ_NEXT(self, link);
        if (!offload_is_running(&self->work.offload))
            destroy(self);
    }
    return TAILQ_EMPTY(&actions);
}
