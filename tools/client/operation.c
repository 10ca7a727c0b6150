#include "tools/client/operation.h"

#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/session/session.h"
#include "store/config/settings.h"
#include "store/home/pending_stop.h"
#include "store/home/trash.h"
#include "store/project/settings.h"
#include "tools/client/operation/changes.h"
#include "tools/client/operation/step.h"

#include <assert.h>

enum { TRASH_RETRY_MS = 20, TRASH_TRY_COUNT_MAX = 150 };

static void find(client_op_t *self, const char *session, operation_step_fn *then)
{
    step_ask(self, (msg_t){MSG_FIND, .find.session = session}, then);
}

/* Background commands. */

static void on_output(client_op_t *self, const envelope_t *in)
{
    if (!in->secrets.output || !*in->secrets.output)
        return;
    step_report(self, REPORT_OUTPUT, "%s", in->secrets.output);
    self->request.read_output.offset = in->msg.output.next;
    step_ask(self, self->request, on_output);
}

static bool has_ended(const session_t *state, const void *task)
{
    return !session_task(state, task);
}

static void on_killed(client_op_t *self, const envelope_t *in)
{
    (void)in;
    step_await(self, self->session, has_ended, self->request.kill_task.task, CLIENT_TIMEOUT_MS,
               NULL);
}

static list_tasks_msg_t tasks_named(const msg_t *request)
{
    if (request->type == MSG_READ_OUTPUT)
        return (list_tasks_msg_t){request->read_output.session, .task = request->read_output.task};
    if (request->type == MSG_KILL_TASK)
        return (list_tasks_msg_t){request->kill_task.session, .task = request->kill_task.task};
    return request->list_tasks;
}

/* `in` is the `found`, and then each page. A task that is named but unknown is refused here. */
static void list_tasks(client_op_t *self, const envelope_t *in)
{
    bool is_first = in->msg.type != MSG_TASKS;
    tasks_msg_t page = is_first ? (tasks_msg_t){0} : in->msg.tasks;
    LIST_EACH (row, &page.tasks)
        *LIST_PUSH(self->arena, &self->tasks) =
            *(task_row_t *)record_copy(self->arena, &kind_task_row, row);
    list_tasks_msg_t query = tasks_named(&self->request);
    query.after = page.next;
    if (is_first || page.next)
        step_ask(self, (msg_t){MSG_LIST_TASKS, .list_tasks = query}, list_tasks);
    else if (self->request.type == MSG_READ_OUTPUT)
        step_ask(self, self->request, on_output);
    else if (query.task && has_ended(self->session, query.task))
        step_report(self, REPORT_HINT, "It has ended already");
    else if (self->request.type == MSG_KILL_TASK)
        step_ask(self, self->request, on_killed);
}

/* Deleting. */

/* The workspace moves ignored files to the trash soon after a deletion, unless it keeps the
 * worktree. */
static void report_trash(void *context)
{
    client_op_t *self = context;
    const char *trash = self->deletion.trash;
    if (!file_exists(self->session->worktree.folder)) {
        step_report(self, REPORT_NOTE, "Its worktree's ignored files are in %s for %d days", trash,
                    TRASH_KEPT_DAYS);
    } else if (++self->deletion.tries > TRASH_TRY_COUNT_MAX) {
        step_report(self, REPORT_NOTE,
                    "Once its worktree is removed, the ignored files will be in %s for %d days",
                    trash, TRASH_KEPT_DAYS);
    } else {
        peer_after(client_peer(self->client), &self->timer, TRASH_RETRY_MS, report_trash, self);
        return;
    }
    step_finish(self, &(msg_t){.type = MSG_DONE}, NULL);
}

static void on_deleted(client_op_t *self, const envelope_t *in)
{
    /* If it was there a moment ago, the reply that was lost said that it had been deleted. */
    if (in->msg.type == MSG_REFUSED &&
        !(self->session && in->msg.refused.code == REFUSAL_UNKNOWN)) {
        err_set(step_fail(self), "%s", in->msg.refused.reason);
        return;
    }
    step_report(self, REPORT_HINT, "Deleted session %s", self->request.delete_session.session);
    if (self->deletion.trash && !self->ops->deletes_at_once)
        peer_after(client_peer(self->client), &self->timer, 0, report_trash, self);
}

static bool may_lose_work(const client_op_t *self)
{
    return self->session && self->session->worktree.branch && !self->request.delete_session.force;
}

static void delete_now(client_op_t *self, const envelope_t *in)
{
    (void)in;
    if (may_lose_work(self))
        step_ask_git(self, self->request, step_on_any_reply, on_deleted);
    else
        step_send(self, (query_t){.msg = self->request}, step_on_any_reply, on_deleted);
}

static bool runs_nothing(const session_t *state, const void *context)
{
    const stop_msg_t *stop = context;
    const turn_t *turn = session_current(state);
    return !state->background.count && !state->script.id && (!turn || turn->turn > stop->last);
}

static void await_stop(client_op_t *self, const envelope_t *in)
{
    if (in->msg.type == MSG_REFUSED)
        delete_now(self, in);
    else
        step_await(self, self->session, runs_nothing, &self->deletion.stop, CLIENT_TIMEOUT_MS,
                   delete_now);
}

/* Stops the session's work first, since its end could not be followed after the deletion. */
static void stop_first(client_op_t *self, const envelope_t *in)
{
    const session_t *session = self->session;
    self->deletion.trash = arena_strdup(self->arena, in->secrets.output);
    stop_msg_t stop = self->deletion.stop = (stop_msg_t){session->id, 1, session->turn_count, true};
    bool has_work =
        session_is_busy(session) || session_task_count(session) || session->subagents.count;
    if (!self->ops->deletes_at_once && (self->request.delete_session.force || !has_work) &&
        !runs_nothing(session, &stop))
        step_send(self, (query_t){.msg = {MSG_STOP, .stop = stop}}, step_on_any_reply, await_stop);
    else
        delete_now(self, in);
}

/* A damaged session is not found, but can be deleted. For any other the same refusal comes again.
 */
static void check_merged(client_op_t *self, const envelope_t *in)
{
    if (!self->session) {
        delete_now(self, in);
        return;
    }
    self->request.delete_session.session = self->session->id;
    if (may_lose_work(self))
        step_ask_git(self, (msg_t){MSG_CHECK_MERGED, .check_merged = {*self->session}},
                     step_on_reply, stop_first);
    else
        stop_first(self, in);
}

/* MCP servers. */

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

/* Starting. */

/* A fork whose worktree cannot be made is deleted again. */
static void on_worktree_made(client_op_t *self, const envelope_t *in)
{
    if (in->msg.type == MSG_REFUSED) {
        err_set(step_fail(self), "%s", in->msg.refused.reason);
        delete_session_msg_t deletion = {.session = self->session->id, .force = true};
        step_ask(self, (msg_t){MSG_DELETE_SESSION, .delete_session = deletion}, NULL);
    } else if (!text_is_blank(in->secrets.output)) {
        step_report(self, REPORT_NOTE, "%s", in->secrets.output);
    }
}

static void make_worktree(client_op_t *self, const envelope_t *in)
{
    (void)in;
    const session_t *fork = self->session;
    const home_t *home = client_home(self->client);
    config_t config;
    settings_t settings = {0};
    err_t err;
    if (config_read(self->arena, home->config, &config, &err) != 0 ||
        settings_sandbox(self->arena, &config, &settings.sandbox, &err) != 0) {
        *step_fail(self) = err;
        return;
    }
    project_settings_t found =
        settings_of_folder(self->arena, home, &config, session_origin(fork), fork->root);
    settings_merge(self->arena, &found, &settings, &(secrets_t){0});
    step_ask_git(self, (msg_t){MSG_MAKE_WORKTREE, .make_worktree = {*fork, settings.sandbox}},
                 step_on_any_reply, on_worktree_made);
}

static void on_batch(client_op_t *self, const envelope_t *in)
{
    if (!in->msg.copied.session)
        step_ask(self, self->request, on_batch);
    else if (self->request.fork.worktree)
        find(self, in->msg.copied.session, make_worktree);
}

static void on_answered(client_op_t *self, const envelope_t *in)
{
    if (in->msg.type == MSG_ACCEPTED)
        step_report(self, REPORT_NOTE,
                    "The question was no longer open, so the answer is the prompt of turn %" PRId64,
                    in->msg.accepted.turn);
}

/* Keeps the request for later steps, with a key if `key` names one of its fields that is unset. */
static void keep(client_op_t *self, const msg_t *request, const char **key)
{
    self->request = *(msg_t *)record_copy(self->arena, &kind_msg, request);
    if (key && !*key)
        *key = hash_random_id(self->arena, RANDOM_KEY_SIZE);
}

static void send_first(client_op_t *self, const msg_t *request, const secrets_t *secrets)
{
    msg_t *kept = &self->request;
    msg_t lookup = {MSG_FIND, .find.recovered = true};
    switch (request->type) {
    case MSG_CREATE:
        keep(self, request, &kept->create.key);
        step_ask(self, *kept, NULL);
        break;
    case MSG_FORK:
        keep(self, request, &kept->fork.key);
        step_ask(self, *kept, on_batch);
        break;
    case MSG_REWIND:
        keep(self, request, &kept->rewind.key);
        find(self, kept->rewind.session, changes_rewind_or_merge);
        break;
    case MSG_MERGE:
        keep(self, request, &kept->merge.key);
        if (secrets)
            step_send(self, (query_t){.msg = *kept, .secrets = secrets}, step_on_reply, NULL);
        else
            find(self, kept->merge.session, changes_rewind_or_merge);
        break;
    case MSG_FIND_POINTS:
        keep(self, request, NULL);
        find(self, kept->find_points.session, changes_diff);
        break;
    case MSG_LIST_TASKS:
    case MSG_READ_OUTPUT:
    case MSG_KILL_TASK:
        keep(self, request, NULL);
        lookup.find.session = tasks_named(kept).session;
        step_ask(self, lookup, list_tasks);
        break;
    case MSG_DELETE_SESSION:
        keep(self, request, NULL);
        lookup.find =
            (find_msg_t){kept->delete_session.session, .recovered = !kept->delete_session.force};
        step_send(self, (query_t){.msg = lookup}, step_on_any_reply, check_merged);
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
