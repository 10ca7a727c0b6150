#include "tools/client/host/status.h"

#include "proto/base/json.h"
#include "proto/base/text.h"

enum { ROSTER_TIMEOUT_MS = 3000, CHECKUP_TIMEOUT_MS = 500 };

enum { OF_SUPERVISOR, OF_COORDINATOR };
static const char *const reporters[HOST_REPORTER_COUNT] = {
    NAME_SUPERVISOR, NAME_COORDINATOR, NAME_REGISTRY, NAME_PLUGINS, NAME_HOOKS, NAME_BROKER};

const member_t *host_status_actor(const host_status_t *self, const char *name)
{
    LIST_EACH (actor, &self->actors)
        if (text_equal(actor->name, name))
            return actor;
    return NULL;
}

static void add_trouble(host_status_t *self, const char *name, const char *trouble)
{
    *LIST_PUSH(self->arena, &self->troubles) = (health_t){.name = name, .trouble = trouble};
}

static void gather_troubles(host_status_t *self)
{
    for (size_t i = 0; i < HOST_REPORTER_COUNT; i++) {
        if (!self->reports[i].answered && host_status_actor(self, reporters[i]))
            add_trouble(self, reporters[i], "it does not answer");
        LIST_EACH (row, &self->reports[i].rows) {
            if (row->trouble)
                add_trouble(self, row->name, row->trouble);
            else if (i == OF_SUPERVISOR && !host_status_actor(self, row->name))
                add_trouble(self, row->name, "it is not connected");
        }
    }
    if (!host_status_actor(self, NAME_SUPERVISOR))
        add_trouble(self, NAME_SUPERVISOR, "it is not connected; `troupe up` starts one");
}

void host_status_stop(host_status_t *self)
{
    exchange_cancel(&self->roster);
    alarm_cancel(&self->deadline);
    for (size_t i = 0; i < HOST_REPORTER_COUNT; i++)
        request_cancel(&self->reports[i].request);
}

static void finish(void *context)
{
    host_status_t *self = context;
    host_status_stop(self);
    gather_troubles(self);
    self->on_end(self->context, NULL);
}

static void on_health(void *context, const envelope_t *in)
{
    host_report_t *report = context;
    host_status_t *self = report->status;
    report->answered = in->msg.type == MSG_HEALTH;
    if (report->answered)
        report->rows =
            *(health_list_t *)record_copy(self->arena, &kind_health_list, &in->msg.health.rows);
    for (size_t i = 0; i < HOST_REPORTER_COUNT; i++)
        if (request_is_open(&self->reports[i].request))
            return;
    finish(self);
}

static void on_roster(void *context, const envelope_t *in, const err_t *err)
{
    host_status_t *self = context;
    if (err) {
        self->on_end(self->context, err);
        return;
    }
    self->actors =
        *(member_list_t *)record_copy(self->arena, &kind_member_list, &in->msg.welcome.actors);
    peer_t *peer = client_peer(self->client);
    for (size_t i = 0; i < HOST_REPORTER_COUNT; i++) {
        self->reports[i].status = self;
        if (host_status_actor(self, reporters[i]))
            peer_ask(peer, &self->reports[i].request, reporters[i], &(msg_t){.type = MSG_CHECKUP},
                     NULL, on_health, &self->reports[i]);
    }
    peer_after(peer, &self->deadline, CHECKUP_TIMEOUT_MS, finish, self);
}

void host_status_start(host_status_t *self, client_t *client, arena_t *arena,
                       host_status_fn *on_end, void *context)
{
    *self = (host_status_t){.client = client, .arena = arena, .on_end = on_end, .context = context};
    query_t roster = {.to = NAME_BROKER, .msg.type = MSG_ROSTER, .timeout_ms = ROSTER_TIMEOUT_MS};
    client_send(client, &self->roster, &roster, on_roster, self);
}

static health_t row_of(const health_list_t *rows, const char *name)
{
    LIST_EACH (row, rows)
        if (text_equal(row->name, name))
            return *row;
    return (health_t){0};
}

/* If the reporting actor has answered with no figure for this one, the count is zero. */
health_t host_status_health(const host_status_t *self, const member_t *actor)
{
    const host_report_t *supervisor = &self->reports[OF_SUPERVISOR];
    const host_report_t *coordinator = &self->reports[OF_COORDINATOR];
    return (health_t){
        .restarts = {supervisor->answered, row_of(&supervisor->rows, actor->name).restarts.value},
        .turns = {coordinator->answered && text_equal(actor->role, NAME_EXECUTOR),
                  row_of(&coordinator->rows, actor->name).turns.value},
        .trouble = row_of(&self->troubles, actor->name).trouble,
    };
}

maybe_t host_status_pid(const member_t *actor)
{
    return (maybe_t){actor->pid > 0, actor->pid};
}

bool host_status_is_starting(const host_status_t *self)
{
    if (!host_status_actor(self, NAME_SUPERVISOR))
        return home_pid(self->arena, client_home(self->client), NAME_SUPERVISOR);
    LIST_EACH (row, &self->reports[OF_SUPERVISOR].rows)
        if (!row->restarts.value && !row->trouble && !host_status_actor(self, row->name))
            return true;
    return false;
}

void host_status_put_json(const host_status_t *self, buf_t *out)
{
    json_put_key(out, "actors");
    buf_putc(out, '[');
    LIST_EACH (actor, &self->actors) {
        health_t health = host_status_health(self, actor);
        maybe_t pid = host_status_pid(actor);
        json_put_comma(out);
        json_format(out, "{'name':%s,'role':%s,'pid':", actor->name, actor->role);
        record_put_json(out, &kind_maybe, &pid);
        json_format(out, ",'instance':%s,'restarts':", actor->instance);
        record_put_json(out, &kind_maybe, &health.restarts);
        json_put_key(out, "turns");
        record_put_json(out, &kind_maybe, &health.turns);
        buf_putc(out, '}');
    }
    json_format(out, "],'troubles':");
    record_put_json(out, &kind_health_list, &self->troubles);
}
