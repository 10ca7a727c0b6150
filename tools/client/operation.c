#include "tools/client/operation.h"

#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/session/session.h"
#include "store/config/settings.h"
#include "store/home/pending_stop.h"
#include "store/home/trash.h"
#include "store/project/settings.h"
#include "tools/client/draft.h"

#include <assert.h>
#include <inttypes.h>
#include <stdarg.h>

enum { SHORT_COMMIT_SIZE = 10, TRASH_RETRY_MS = 20, TRASH_TRY_COUNT_MAX = 150 };

/* An operation is a chain of steps. Each gets a reply, and sends the next request or begins a wait.
 * A step that does neither was the last. */

bool operation_is_running(const client_op_t *self)
{
    return self->arena != NULL;
}

void operation_stop(client_op_t *self)
{
    exchange_cancel(&self->exchange);
    follower_stop(&self->follower);
    alarm_cancel(&self->timer);
    arena_destroy(&self->arena);
    *self = (client_op_t){self->client, self->ops, .context = self->context};
}

static void finish(client_op_t *self, const msg_t *reply, const err_t *err)
{
    arena_t *arena = self->arena;
    self->arena = NULL;
    operation_stop(self);
    self->ops->on_end(self->context, reply, err);
    arena_destroy(&arena);
}

static void run_step(client_op_t *self, operation_step_fn *step, const envelope_t *in)
{
    if (in->msg.type == MSG_FOUND && step)
        self->session = record_copy(self->arena, &kind_session, &in->msg.found.session);
    if (step)
        step(self, in);
    msg_t all_tasks = {MSG_TASKS, .tasks.tasks = self->tasks};
    if (!self->exchange.client && !follower_is_running(&self->follower) &&
        !alarm_is_set(&self->timer))
        finish(self, in->msg.type == MSG_TASKS ? &all_tasks : &in->msg, self->failure);
}

static err_t *fail(client_op_t *self)
{
    return self->failure = arena_alloc(self->arena, sizeof *self->failure);
}

PRINTF_LIKE(3) static void report(client_op_t *self, report_t kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = mem_vprintf(format, args);
    va_end(args);
    if (self->ops->on_report)
        self->ops->on_report(self->context, kind, text);
    free(text);
}

static void on_reply(void *context, const envelope_t *in, const err_t *err)
{
    client_op_t *self = context;
    if (err || !in)
        finish(self, in ? &in->msg : NULL, err);
    else
        run_step(self, self->then, in);
}

/* For a request whose refusal is a step like any other. */
static void on_any_reply(void *context, const envelope_t *in, const err_t *err)
{
    on_reply(context, in, in ? NULL : err);
}

static const char *receiver_of(msg_type_t type)
{
    if (type == MSG_DIFF || type == MSG_CHECK_MERGED || type == MSG_CHECK_WORKTREE ||
        type == MSG_MAKE_WORKTREE || type == MSG_COLLECT)
        return NAME_WORKSPACE;
    if (type == MSG_FIND_OFFERS)
        return NAME_AGENTS;
    if (type == MSG_LIST_SERVERS)
        return NAME_MCP;
    return type == MSG_READ_OUTPUT ? NAME_SHELL : NAME_REGISTRY;
}

static void send_query(client_op_t *self, query_t query, exchange_fn *on_end,
                       operation_step_fn *then)
{
    query.to = receiver_of(query.msg.type);
    query.timeout_ms = query.timeout_ms ? query.timeout_ms : self->ops->timeout_ms;
    self->then = then;
    client_send(self->client, &self->exchange, &query, on_end, self);
}

static void ask(client_op_t *self, msg_t msg, operation_step_fn *then)
{
    send_query(self, (query_t){.msg = msg}, on_reply, then);
}

/* For work that runs git: with this process's environment. */
static void ask_git(client_op_t *self, msg_t msg, exchange_fn *on_end, operation_step_fn *then)
{
    config_t config;
    err_t err;
    if (config_read(self->arena, client_home(self->client)->config, &config, &err) != 0 &&
        !self->ops->forgives_config) {
        *fail(self) = err;
        return;
    }
    secrets_t secrets = settings_of_client(self->arena, &config);
    int64_t timeout_ms = self->ops->timeout_ms ? self->ops->timeout_ms : -1;
    send_query(self, (query_t){.msg = msg, .secrets = &secrets, .timeout_ms = timeout_ms}, on_end,
               then);
}

static void find(client_op_t *self, const char *session, operation_step_fn *then)
{
    ask(self, (msg_t){MSG_FIND, .find.session = session}, then);
}

/* Waiting for a state. */

static void on_event(void *context, const event_t *event)
{
    if (event->type == EVENT_NOTICE)
        report(context, REPORT_NOTE, "%s", event->notice.text);
}

static void end_wait(client_op_t *self, const msg_t *reply)
{
    follower_stop(&self->follower);
    alarm_cancel(&self->timer);
    run_step(self, self->then, &(envelope_t){.msg = *reply});
}

static void on_head(void *context, const session_t *state)
{
    client_op_t *self = context;
    if (state && self->is_settled(state, self->settled_context))
        end_wait(self, &(msg_t){MSG_FOUND, .found = {*state}});
}

static void on_refused(void *context, const refused_msg_t *refusal)
{
    client_op_t *self = context;
    if (!self->then)
        err_set(fail(self), "%s", refusal->reason);
    end_wait(self, &(msg_t){MSG_REFUSED, .refused = *refusal});
}

static void on_overdue(void *context)
{
    on_refused(context, &(refused_msg_t){.reason = "the host has noted it, but has not finished in "
                                                   "time; see `troupe status`"});
}

/* A step that follows a wait also gets its failure, as a refusal. */
static void await(client_op_t *self, const session_t *session, settled_fn *is_settled,
                  const void *context, int64_t timeout_ms, operation_step_fn *then)
{
    static const follower_ops_t ops = {on_event, on_head, on_refused};
    static const event_type_t types[] = {
        EVENT_TURN_ENDED,  EVENT_TASK_ENDED,     EVENT_STRAYS_ENDED,
        EVENT_AGENT_ENDED, EVENT_SCRIPT_ENDED,   EVENT_CHECK_ENDED,
        EVENT_MERGE_ENDED, EVENT_REQUEST_OPENED, EVENT_NOTICE};
    self->is_settled = is_settled;
    self->settled_context = context;
    self->then = then;
    /* Live, since the notice of a full disk cannot be logged. */
    follow_msg_t query = {.session = session->id,
                          .after = session->revision,
                          .wait = true,
                          .live = true,
                          .attentive = self->ops->is_attentive};
    for (size_t i = 0; i < ARRAY_COUNT(types); i++)
        *LIST_PUSH(self->arena, &query.types) = enum_name(&kind_event_type, types[i]);
    follower_start(&self->follower, client_peer(self->client), &query, &ops, self);
    if (timeout_ms >= 0)
        peer_after(client_peer(self->client), &self->timer, timeout_ms, on_overdue, self);
}

void operation_await(client_op_t *self, const session_t *session, settled_fn *is_settled,
                     const void *context, int64_t timeout_ms)
{
    assert(!operation_is_running(self));
    self->arena = arena_new();
    await(self, session, is_settled, context, timeout_ms, NULL);
}

/* Diffs, rewinds and merges. */

/* The names, and how many more there are, each on a line of its own after a newline. */
static const char *list_paths(arena_t *arena, const paths_t *paths)
{
    buf_t lines = {0};
    LIST_EACH (name, &paths->names)
        buf_printf(&lines, "\n  %s", text_replace(arena, *name, "\n", "\\n"));
    if (paths->count > (int64_t)paths->names.count)
        buf_printf(&lines, "\n  and %" PRId64 " more", paths->count - (int64_t)paths->names.count);
    return buf_finish(&lines, arena);
}

static void report_left(client_op_t *self, const paths_t *left, const char *outcome)
{
    if (left->count)
        report(self, REPORT_NOTE,
               "Changed too, but %s, since restore points hold no nested repository, submodule, "
               "large file, ignored file or file from elsewhere:%s",
               outcome, list_paths(self->arena, left));
}

static void report_folders(client_op_t *self, const char *outcome)
{
    const str_list_t *folders = &self->session->folders;
    paths_t paths = {.names = *folders, .count = (int64_t)folders->count};
    if (folders->count)
        report(self, REPORT_NOTE,
               "Any change in the session's further folders is %s, since they have no restore "
               "points:%s",
               outcome, list_paths(self->arena, &paths));
}

static void on_diff(client_op_t *self, const envelope_t *in)
{
    const output_msg_t *output = &in->msg.output;
    if (in->secrets.output && *in->secrets.output)
        report(self, REPORT_OUTPUT, "%s", in->secrets.output);
    else if (self->request.type == MSG_DIFF && self->session->merged)
        report(self, REPORT_HINT,
               "Nothing is left to merge; `troupe diff %s --all` shows what it changed",
               self->session->id);
    else if (!output->left.count)
        report(self, REPORT_HINT, "No file differs");
    report_left(self, &output->left,
                self->request.type == MSG_REWIND ? "would be left alone" : "not shown");
    report_folders(self, self->request.type == MSG_REWIND ? "left alone" : "not shown");
    if (output->next)
        err_set(fail(self), "the diff was cut at %d MiB; look at --stat, or at one --turn",
                CONTENT_SIZE_MAX / MIB);
}

static void on_points(client_op_t *self, const envelope_t *in)
{
    const points_msg_t *points = &in->msg.points;
    if (!points->from) {
        report(self, REPORT_HINT, "Nothing has run that could have changed a file");
        return;
    }
    if (!self->request.find_points.turn && points->turn > 1)
        report(self, REPORT_NOTE, "Since turn %" PRId64 ", the first with a restore point",
               points->turn);
    diff_msg_t diff = {*self->session, points->from, points->to, .stat = self->diff.stat};
    if (!self->diff.all) {
        diff.changesets = points->changesets;
        LIST_EACH (note, &points->notes)
            report(self, REPORT_NOTE, "Note that %s", *note);
    }
    ask_git(self, (msg_t){MSG_DIFF, .diff = diff}, on_reply, on_diff);
}

static void find_points(client_op_t *self, const envelope_t *in)
{
    (void)in;
    const worktree_t *worktree = &self->session->worktree;
    if (!worktree->branch || !worktree->base || self->diff.all || self->request.find_points.turn) {
        ask(self, self->request, on_points);
        return;
    }
    self->request =
        (msg_t){MSG_DIFF, .diff = {*self->session, .stat = self->diff.stat, .merge = true}};
    ask_git(self, self->request, on_reply, on_diff);
}

static const char *describe_rewind(arena_t *arena, const rewound_msg_t *rewound)
{
    const goal_t *goal = &rewound->goal;
    const char *what = goal->chat ? "the conversation" : "the files";
    if (goal->chat && goal->tree)
        what = "the files and the conversation";
    return rewound->turn ? arena_printf(arena, "%s to before turn %" PRId64, what, rewound->turn)
                         : arena_printf(arena, "%s to before the last rewind", what);
}

static void on_rewound(client_op_t *self, const envelope_t *in)
{
    const rewound_msg_t *rewound = &in->msg.rewound;
    const goal_t *goal = &rewound->goal;
    const char *what = describe_rewind(self->arena, rewound);
    if (self->request.rewind.dry_run) {
        report(self, REPORT_OUTPUT, "Would rewind %s\n", what);
        diff_msg_t diff = {*self->session,      NULL, goal->tree, true, goal->changesets,
                           .force = goal->force};
        if (goal->tree)
            ask_git(self, (msg_t){MSG_DIFF, .diff = diff}, on_reply, on_diff);
        return;
    }
    report(self, REPORT_OUTPUT, "Rewound %s%s\n", what, list_paths(self->arena, &rewound->files));
    report_left(self, &rewound->left, "left alone");
    if (!self->request.rewind.chat || self->request.rewind.files)
        report_folders(self, "left alone");
    report(self, REPORT_HINT, "`troupe rewind %s --undo` takes that back", self->session->id);
}

static void on_merged(client_op_t *self, const envelope_t *in)
{
    const merged_msg_t *merged = &in->msg.merged;
    const char *branch = self->session->worktree.branch;
    follower_stop(&self->follower);
    if (merged->commit)
        report(self, REPORT_OUTPUT, "Merged %s into %s, which is now at %.*s\n", branch,
               merged->into, SHORT_COMMIT_SIZE, merged->commit);
    else
        report(self, REPORT_OUTPUT, "%s has all of %s already\n", merged->into, branch);
}

static void on_merge_step(void *context, const event_t *event)
{
    client_op_t *self = context;
    const script_t *script = &event->script_due.script;
    if (event->type == EVENT_SCRIPT_DUE && script->folder)
        report(self, REPORT_NOTE, "%s the merged files: %s",
               script->kind == SCRIPT_SETUP ? "Setting up" : "Checking", script->command);
    else if (event->type == EVENT_MERGE_CONFLICTED)
        report(self, REPORT_NOTE, "The session is to settle a conflict with %s in:%s",
               event->merge_conflicted.into,
               list_paths(self->arena, &event->merge_conflicted.files));
    else
        on_event(context, event);
}

/* The merge's own reply says so too. */
static void on_merge_lost(void *context, const refused_msg_t *refusal)
{
    (void)refusal;
    follower_stop(&((client_op_t *)context)->follower);
}

/* For a merge that may run a check or prompt the session, and so take long. */
static void merge_and_follow(client_op_t *self)
{
    static const follower_ops_t ops = {on_merge_step, .on_refused = on_merge_lost};
    static const event_type_t types[] = {EVENT_SCRIPT_DUE, EVENT_MERGE_CONFLICTED, EVENT_NOTICE};
    const session_t *session = self->session;
    config_t config;
    draft_t draft = {0};
    err_t err;
    if (config_read(self->arena, client_home(self->client)->config, &config, &err) != 0 ||
        draft_merge(&draft, self->arena, &config, session, &self->request.merge, &err) != 0) {
        *fail(self) = err;
        return;
    }
    LIST_EACH (warning, &draft.warnings)
        report(self, REPORT_NOTE, "%s", *warning);
    follow_msg_t query = {
        .session = session->id, .after = session->revision, .wait = true, .attentive = true};
    for (size_t i = 0; i < ARRAY_COUNT(types); i++)
        *LIST_PUSH(self->arena, &query.types) = enum_name(&kind_event_type, types[i]);
    follower_start(&self->follower, client_peer(self->client), &query, &ops, self);
    int64_t timeout_ms = self->ops->timeout_ms ? self->ops->timeout_ms : -1;
    send_query(self,
               (query_t){.msg = self->request, .secrets = &draft.secrets, .timeout_ms = timeout_ms},
               on_reply, on_merged);
}

static void rewind_or_merge(client_op_t *self, const envelope_t *in)
{
    (void)in;
    const merge_terms_t *terms = &self->request.merge.terms;
    if (self->request.type == MSG_REWIND)
        ask_git(self, self->request, on_reply, on_rewound);
    else if (terms->check || terms->resolve)
        merge_and_follow(self);
    else
        ask_git(self, self->request, on_reply, on_merged);
}

/* Background commands. */

static void on_output(client_op_t *self, const envelope_t *in)
{
    if (!in->secrets.output || !*in->secrets.output)
        return;
    report(self, REPORT_OUTPUT, "%s", in->secrets.output);
    self->request.read_output.offset = in->msg.output.next;
    ask(self, self->request, on_output);
}

static bool has_ended(const session_t *state, const void *task)
{
    return !session_task(state, task);
}

static void on_killed(client_op_t *self, const envelope_t *in)
{
    (void)in;
    await(self, self->session, has_ended, self->request.kill_task.task, CLIENT_TIMEOUT_MS, NULL);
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
        ask(self, (msg_t){MSG_LIST_TASKS, .list_tasks = query}, list_tasks);
    else if (self->request.type == MSG_READ_OUTPUT)
        ask(self, self->request, on_output);
    else if (query.task && has_ended(self->session, query.task))
        report(self, REPORT_HINT, "It has ended already");
    else if (self->request.type == MSG_KILL_TASK)
        ask(self, self->request, on_killed);
}

/* Deleting. */

/* The workspace moves ignored files to the trash soon after a deletion, unless it keeps the
 * worktree. */
static void report_trash(void *context)
{
    client_op_t *self = context;
    const char *trash = self->deletion.trash;
    if (!file_exists(self->session->worktree.folder)) {
        report(self, REPORT_NOTE, "Its worktree's ignored files are in %s for %d days", trash,
               TRASH_KEPT_DAYS);
    } else if (++self->deletion.tries > TRASH_TRY_COUNT_MAX) {
        report(self, REPORT_NOTE,
               "Once its worktree is removed, the ignored files will be in %s for %d days", trash,
               TRASH_KEPT_DAYS);
    } else {
        peer_after(client_peer(self->client), &self->timer, TRASH_RETRY_MS, report_trash, self);
        return;
    }
    finish(self, &(msg_t){.type = MSG_DONE}, NULL);
}

static void on_deleted(client_op_t *self, const envelope_t *in)
{
    /* If it was there a moment ago, the reply that was lost said that it had been deleted. */
    if (in->msg.type == MSG_REFUSED &&
        !(self->session && in->msg.refused.code == REFUSAL_UNKNOWN)) {
        err_set(fail(self), "%s", in->msg.refused.reason);
        return;
    }
    report(self, REPORT_HINT, "Deleted session %s", self->request.delete_session.session);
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
        ask_git(self, self->request, on_any_reply, on_deleted);
    else
        send_query(self, (query_t){.msg = self->request}, on_any_reply, on_deleted);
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
        await(self, self->session, runs_nothing, &self->deletion.stop, CLIENT_TIMEOUT_MS,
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
        send_query(self, (query_t){.msg = {MSG_STOP, .stop = stop}}, on_any_reply, await_stop);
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
        ask_git(self, (msg_t){MSG_CHECK_MERGED, .check_merged = {*self->session}}, on_reply,
                stop_first);
    else
        stop_first(self, in);
}

/* MCP servers. */

static void on_servers(client_op_t *self, const envelope_t *in)
{
    server_row_list_t rows = servers_rows(&self->servers, self->arena, &in->msg.servers);
    report(self, REPORT_OUTPUT, "%s", servers_describe(self->arena, &rows));
}

static void list_servers(client_op_t *self, const list_servers_msg_t *request)
{
    const session_t *session = request->session.id ? &request->session : NULL;
    err_t err;
    if (servers_read(self->arena, client_home(self->client), session, request->cwd, &self->servers,
                     &err) != 0)
        *fail(self) = err;
    else
        send_query(self, servers_query(&self->servers, session), on_reply, on_servers);
}

/* Starting. */

/* A fork whose worktree cannot be made is deleted again. */
static void on_worktree_made(client_op_t *self, const envelope_t *in)
{
    if (in->msg.type == MSG_REFUSED) {
        err_set(fail(self), "%s", in->msg.refused.reason);
        delete_session_msg_t deletion = {.session = self->session->id, .force = true};
        ask(self, (msg_t){MSG_DELETE_SESSION, .delete_session = deletion}, NULL);
    } else if (!text_is_blank(in->secrets.output)) {
        report(self, REPORT_NOTE, "%s", in->secrets.output);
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
        *fail(self) = err;
        return;
    }
    project_settings_t found =
        settings_of_folder(self->arena, home, &config, session_origin(fork), fork->root);
    settings_merge(self->arena, &found, &settings, &(secrets_t){0});
    ask_git(self, (msg_t){MSG_MAKE_WORKTREE, .make_worktree = {*fork, settings.sandbox}},
            on_any_reply, on_worktree_made);
}

static void on_batch(client_op_t *self, const envelope_t *in)
{
    if (!in->msg.copied.session)
        ask(self, self->request, on_batch);
    else if (self->request.fork.worktree)
        find(self, in->msg.copied.session, make_worktree);
}

static void on_answered(client_op_t *self, const envelope_t *in)
{
    if (in->msg.type == MSG_ACCEPTED)
        report(self, REPORT_NOTE,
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
        ask(self, *kept, NULL);
        break;
    case MSG_FORK:
        keep(self, request, &kept->fork.key);
        ask(self, *kept, on_batch);
        break;
    case MSG_REWIND:
        keep(self, request, &kept->rewind.key);
        find(self, kept->rewind.session, rewind_or_merge);
        break;
    case MSG_MERGE:
        keep(self, request, &kept->merge.key);
        if (secrets)
            send_query(self, (query_t){.msg = *kept, .secrets = secrets}, on_reply, NULL);
        else
            find(self, kept->merge.session, rewind_or_merge);
        break;
    case MSG_FIND_POINTS:
        keep(self, request, NULL);
        find(self, kept->find_points.session, find_points);
        break;
    case MSG_LIST_TASKS:
    case MSG_READ_OUTPUT:
    case MSG_KILL_TASK:
        keep(self, request, NULL);
        lookup.find.session = tasks_named(kept).session;
        ask(self, lookup, list_tasks);
        break;
    case MSG_DELETE_SESSION:
        keep(self, request, NULL);
        lookup.find =
            (find_msg_t){kept->delete_session.session, .recovered = !kept->delete_session.force};
        send_query(self, (query_t){.msg = lookup}, on_any_reply, check_merged);
        break;
    case MSG_LIST_SERVERS:
        keep(self, request, NULL);
        list_servers(self, &kept->list_servers);
        break;
    case MSG_CHECK_WORKTREE:
    case MSG_COLLECT:
        ask_git(self, *request, on_reply, NULL);
        break;
    default:
        send_query(self, (query_t){.msg = *request, .secrets = secrets}, on_reply,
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
        *fail(self) = err;
    else
        send_first(self, request, secrets);
    run_step(self, NULL, &(envelope_t){0});
}

void operation_diff(client_op_t *self, const char *session, int64_t turn, bool stat, bool all)
{
    self->diff.stat = stat;
    self->diff.all = all;
    operation_send(self, &(msg_t){MSG_FIND_POINTS, .find_points = {session, turn}}, NULL);
}
