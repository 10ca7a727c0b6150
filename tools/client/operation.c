#include "tools/client/operation.h"

#include "proto/base/clock.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/session/session.h"
#include "store/config/settings.h"

#include <assert.h>
#include <inttypes.h>

typedef void step_fn(client_op_t *self, const envelope_t *in);

static void report(client_op_t *self, report_t kind, const char *text)
{
    self->ops->on_report(self->context, kind, text);
}

static void stop_waiting(client_op_t *self)
{
    exchange_cancel(&self->exchange);
    follower_stop(&self->follower);
    alarm_cancel(&self->deadline);
    self->is_running = false;
}

/* `error` is NULL for success. */
static void finish(client_op_t *self, const char *error)
{
    report(self, error ? REPORT_ERROR : REPORT_DONE, error);
    stop_waiting(self);
}

void operation_stop(client_op_t *self)
{
    stop_waiting(self);
    arena_destroy(&self->arena);
    *self = (client_op_t){self->client, self->ops, .context = self->context};
}

static void on_reply(void *context, const envelope_t *in, const err_t *err)
{
    client_op_t *self = context;
    if (err) {
        finish(self, err->text);
        return;
    }
    if (in->msg.type == MSG_FOUND)
        self->session = record_copy(self->arena, &kind_session, &in->msg.found.session);
    self->then(self, in);
    /* A step that has nothing more to wait for was the last. */
    if (self->is_running && !self->exchange.client && !self->follower.query)
        finish(self, NULL);
}

static void ask(client_op_t *self, query_t question, step_fn *then)
{
    self->then = then;
    client_send(self->client, &self->exchange, &question, on_reply, self);
}

/* For work that runs git: with this process's environment, and no time limit. */
static void ask_git(client_op_t *self, const char *to, msg_t msg, step_fn *then)
{
    config_t config;
    err_t err;
    if (config_read(self->arena, client_home(self->client)->config, &config, &err) != 0) {
        finish(self, err.text);
        return;
    }
    secrets_t secrets = settings_of_client(self->arena, &config);
    ask(self, (query_t){to, msg, &secrets, .timeout_ms = -1}, then);
}

static void begin(client_op_t *self, find_msg_t find, const operation_args_t *args, step_fn *then)
{
    assert(!self->is_running);
    operation_stop(self);
    self->is_running = true;
    self->arena = arena_new();
    self->args = *args;
    self->args.output = arena_strdup(self->arena, args->output);
    self->args.kill = arena_strdup(self->arena, args->kill);
    ask(self, (query_t){.msg = {MSG_FIND, .find = find}}, then);
}

/* Waiting for a state. */

static void on_event(void *context, const event_t *event)
{
    if (event->type == EVENT_NOTICE)
        report(context, REPORT_NOTE, event->notice.text);
}

static void on_head(void *context, const session_t *state)
{
    client_op_t *self = context;
    if (!state || !self->is_settled(state, self->settled_context))
        return;
    self->session = record_copy(self->arena, &kind_session, state);
    finish(self, NULL);
}

static void on_refused(void *context, const refused_msg_t *refusal)
{
    finish(context, refusal->reason);
}

static void on_deadline(void *context)
{
    finish(context, "the host has noted it, but has not finished in time; see `troupe status`");
}

void operation_await(client_op_t *self, const session_t *session, settled_fn *is_settled,
                     const void *context, int64_t timeout_ms)
{
    static const follower_ops_t ops = {on_event, on_head, on_refused};
    static const event_type_t types[] = {EVENT_TURN_ENDED,     EVENT_TASK_ENDED,
                                         EVENT_STRAYS_ENDED,   EVENT_AGENT_ENDED,
                                         EVENT_REQUEST_OPENED, EVENT_NOTICE};
    if (!self->arena)
        self->arena = arena_new();
    self->is_running = true;
    self->is_settled = is_settled;
    self->settled_context = context;
    /* Live, since the notice of a full disk cannot be logged. */
    follow_msg_t query = {
        .session = session->id, .after = session->revision, .wait = true, .live = true};
    for (size_t i = 0; i < ARRAY_COUNT(types); i++)
        *LIST_PUSH(self->arena, &query.types) = enum_name(&kind_event_type, types[i]);
    follower_start(&self->follower, client_peer(self->client), &query, &ops, self);
    if (timeout_ms >= 0)
        peer_after(client_peer(self->client), &self->deadline, timeout_ms, on_deadline, self);
}

/* Diffs and rewinds. */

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
               arena_printf(self->arena,
                            "Changed too, but %s, since restore points hold no nested repository, "
                            "submodule, large "
                            "file, ignored file or file from elsewhere:%s",
                            outcome, list_paths(self->arena, left)));
}

static void on_diff(client_op_t *self, const envelope_t *in)
{
    const output_msg_t *output = &in->msg.output;
    if (in->secrets.output && *in->secrets.output)
        report(self, REPORT_OUTPUT, in->secrets.output);
    else if (!output->left.count && !output->partial)
        report(self, REPORT_HINT, "No file differs");
    report_left(self, &output->left,
                self->args.rewind.dry_run ? "would be left alone" : "not shown");
    if (output->partial)
        report(self, REPORT_NOTE,
               arena_printf(self->arena,
                            "The worktree has also changed outside its turns, and a merge brings "
                            "that home too; "
                            "`troupe diff %s --all` shows it",
                            self->session->id));
    if (output->next)
        finish(self, arena_printf(self->arena,
                                  "the diff was cut at %d MiB; look at --stat, or at one --turn",
                                  CONTENT_SIZE_MAX / MIB));
}

static void on_points(client_op_t *self, const envelope_t *in)
{
    const points_msg_t *points = &in->msg.points;
    if (!points->from) {
        report(self, REPORT_HINT, "Nothing has run that could have changed a file");
        return;
    }
    if (!self->args.turn && points->turn > 1)
        report(self, REPORT_NOTE,
               arena_printf(self->arena, "Since turn %" PRId64 ", the first with a restore point",
                            points->turn));
    diff_msg_t diff = {*self->session, points->from, points->to, .stat = self->args.stat};
    if (!self->args.all) {
        diff.changesets = points->changesets;
        LIST_EACH (note, &points->notes)
            report(self, REPORT_NOTE, arena_printf(self->arena, "Note that %s", *note));
    }
    ask_git(self, NAME_WORKSPACE, (msg_t){MSG_DIFF, .diff = diff}, on_diff);
}

static void find_points(client_op_t *self, const envelope_t *in)
{
    (void)in;
    ask(self,
        (query_t){.msg = {MSG_FIND_POINTS, .find_points = {self->session->id, self->args.turn}}},
        on_points);
}

void operation_diff(client_op_t *self, const char *session, const operation_args_t *args)
{
    begin(self, (find_msg_t){.session = session}, args, find_points);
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
    if (self->args.rewind.dry_run) {
        report(self, REPORT_OUTPUT, arena_printf(self->arena, "Would rewind %s\n", what));
        diff_msg_t diff = {*self->session, NULL, goal->tree, true, goal->changesets, goal->force};
        if (goal->tree)
            ask_git(self, NAME_WORKSPACE, (msg_t){MSG_DIFF, .diff = diff}, on_diff);
        return;
    }
    report(self, REPORT_OUTPUT,
           arena_printf(self->arena, "Rewound %s%s\n", what,
                        list_paths(self->arena, &rewound->files)));
    report_left(self, &rewound->left, "left alone");
    report(
        self, REPORT_HINT,
        arena_printf(self->arena, "`troupe rewind %s --undo` takes that back", self->session->id));
}

static void send_rewind(client_op_t *self, const envelope_t *in)
{
    (void)in;
    msg_t msg = {MSG_REWIND, .rewind = self->args.rewind};
    msg.rewind.session = self->session->id;
    msg.rewind.key = hash_random_id(self->arena, RANDOM_KEY_SIZE);
    ask_git(self, NAME_REGISTRY, msg, on_rewound);
}

void operation_rewind(client_op_t *self, const char *session, const operation_args_t *args)
{
    begin(self, (find_msg_t){.session = session}, args, send_rewind);
}

/* Background commands. */

/* `in` is the page before, or NULL for the first. */
static void read_output(client_op_t *self, const envelope_t *in)
{
    if (in && (!in->secrets.output || !*in->secrets.output))
        return;
    if (in)
        report(self, REPORT_OUTPUT, in->secrets.output);
    read_output_msg_t page = {self->session->id, self->args.output, in ? in->msg.output.next : 0};
    ask(self, (query_t){NAME_SHELL, .msg = {MSG_READ_OUTPUT, .read_output = page}}, read_output);
}

static bool has_ended(const session_t *state, const void *task)
{
    return !session_task(state, task);
}

static void on_killed(client_op_t *self, const envelope_t *in)
{
    (void)in;
    operation_await(self, self->session, has_ended, self->args.kill, CLIENT_TIMEOUT_MS);
}

/* `in` is the `found`, and then each page. A task that is named but unknown is refused here. */
static void list_tasks(client_op_t *self, const envelope_t *in)
{
    const operation_args_t *args = &self->args;
    const char *id = self->session->id;
    bool is_first = in->msg.type != MSG_TASKS;
    tasks_msg_t page = is_first ? (tasks_msg_t){0} : in->msg.tasks;
    LIST_EACH (row, &page.tasks)
        *LIST_PUSH(self->arena, &self->tasks) =
            *(task_row_t *)record_copy(self->arena, &kind_task_row, row);
    list_tasks_msg_t query = {id, args->output ? args->output : args->kill, page.next};
    if (is_first || page.next)
        ask(self, (query_t){.msg = {MSG_LIST_TASKS, .list_tasks = query}}, list_tasks);
    else if (args->output)
        read_output(self, NULL);
    else if (!args->kill)
        self->ops->on_tasks(self->context, &self->tasks);
    else if (has_ended(self->session, args->kill))
        report(self, REPORT_HINT, "It has ended already");
    else
        ask(self, (query_t){.msg = {MSG_KILL_TASK, .kill_task = {id, args->kill}}}, on_killed);
}

void operation_tasks(client_op_t *self, const char *session, const operation_args_t *args)
{
    begin(self, (find_msg_t){.session = session, .recovered = true}, args, list_tasks);
}
