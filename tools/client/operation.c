#include "tools/client/operation.h"

#include "proto/base/hash.h"
#include "store/home/pending_stop.h"
#include "tools/client/operation/changes.h"
#include "tools/client/operation/deletion.h"
#include "tools/client/operation/fork.h"
#include "tools/client/operation/step.h"
#include "tools/client/operation/tasks.h"

#include <assert.h>
#include <inttypes.h>

static void on_servers(client_op_t *self, const envelope_t *in)
{
    server_row_list_t rows = servers_rows(&self->servers, self->arena, &in->msg.servers);
    step_report(self, REPORT_OUTPUT, "%s", servers_describe(self->arena, &rows));
}

static void list_servers(client_op_t *self, const list_servers_msg_t *request)
{
    const session_t *session = request->session.id ? &request->session : NULL;
    err_t err;
    if (servers_read(self->arena, client_home(self->client), session, request->cwd, &self->servers,
                     &err) != 0)
        *step_fail(self) = err;
    else
        step_send(self, servers_query(&self->servers, session), step_on_reply, on_servers);
}

static void on_answered(client_op_t *self, const envelope_t *in)
{
    if (in->msg.type == MSG_ACCEPTED)
        step_report(self, REPORT_NOTE,
                    "The question was no longer open, so the answer is the prompt of turn %" PRId64,
                    in->msg.accepted.turn);
}

/* Copies the request for later steps. `key` is NULL, or the copy's idempotency key, which gets a
 * random value if it has none. */
static void keep(client_op_t *self, const msg_t *request, const char **key)
{
    self->request = *(msg_t *)record_copy(self->arena, &kind_msg, request);
    if (key && !*key)
        *key = hash_random_id(self->arena, RANDOM_KEY_SIZE);
}

static void send_first(client_op_t *self, const msg_t *request, const secrets_t *secrets)
{
    msg_t *kept = &self->request;
    switch (request->type) {
    case MSG_CREATE:
        keep(self, request, &kept->create.key);
        step_ask(self, *kept, NULL);
        break;
    case MSG_FORK:
        keep(self, request, &kept->fork.key);
        fork_start(self);
        break;
    case MSG_REWIND:
        keep(self, request, &kept->rewind.key);
        step_find(self, kept->rewind.session, changes_rewind_or_merge);
        break;
    case MSG_MERGE:
        keep(self, request, &kept->merge.key);
        if (secrets)
            step_send(self, (query_t){.msg = *kept, .secrets = secrets}, step_on_reply, NULL);
        else
            step_find(self, kept->merge.session, changes_rewind_or_merge);
        break;
    case MSG_FIND_POINTS:
        keep(self, request, NULL);
        step_find(self, kept->find_points.session, changes_diff);
        break;
    case MSG_LIST_TASKS:
    case MSG_READ_OUTPUT:
    case MSG_KILL_TASK:
        keep(self, request, NULL);
        tasks_start(self);
        break;
    case MSG_DELETE_SESSION:
        keep(self, request, NULL);
        deletion_start(self);
        break;
    case MSG_LIST_SERVERS:
        keep(self, request, NULL);
        list_servers(self, &kept->list_servers);
        break;
    case MSG_CHECK_WORKTREE:
    case MSG_COLLECT:
        step_ask_git(self, *request, step_on_reply, NULL);
        break;
    default:
        step_send(self, (query_t){.msg = *request, .secrets = secrets}, step_on_reply,
                  request->type == MSG_ANSWER ? on_answered : NULL);
    }
}

void operation_send(client_op_t *self, const msg_t *request, const secrets_t *secrets)
{
    assert(!operation_is_running(self));
    self->arena = arena_new();
    pending_stop_save_request(self->arena, client_home(self->client), request);
    err_t err;
    if (self->ops->wakes_host && client_wake_host(self->client, &err) != 0)
        *step_fail(self) = err;
    else
        send_first(self, request, secrets);
    step_run(self, NULL, &(envelope_t){0});
}

void operation_diff(client_op_t *self, const char *session, int64_t turn, bool stat, bool all)
{
    self->diff.stat = stat;
    self->diff.all = all;
    operation_send(self, &(msg_t){MSG_FIND_POINTS, .find_points = {session, turn}}, NULL);
}
