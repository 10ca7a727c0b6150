/* `task_output` and `task_kill`. The registry knows the tasks, a kill is an event in its log, and
 * how far the model has read a task's output is logged with the result that shows it. So both calls
 * can safely be run again after a crash. */
#include "actors/capability/shell/parts.h"
#include "actors/capability/shell/until.h"
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/session/session.h"
#include "proto/session/tools.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

enum {
    WAIT_MAX_S = 3600,
    SEARCH_INTERVAL_MS = 100,
    SHOWN_SIZE_MAX = 200, /* of a command in the list, and of the line that matched */
};

typedef struct {
    shell_t *shell;
    job_t *job;
    const char *task; /* as the model wrote it; "" to list them all */
    request_t request;
    task_row_t row; /* once the registry has answered */
    bool finished;
    buf_t list;

    int64_t wait_ms;
    int64_t due_ms; /* on the steady clock */
    alarm_t alarm;
    bool steered;
    until_t until; /* a worker's while it is `searching` */
    bool searching;
} task_call_t;

static void ask(task_call_t *self, const msg_t *msg, receive_fn *on_reply)
{
    peer_ask(self->shell->actor->peer, &self->request, NAME_REGISTRY, msg, NULL, on_reply, self);
}

/* The id of the task's command. */
static const char *command_id(const task_call_t *self)
{
    return shell_id(self->shell, self->job->session,
                    session_call_of_task(self->shell->actor->scratch, self->task));
}

static void finish(task_call_t *self, tool_finished_event_t result)
{
    self->finished = true;
    alarm_cancel(&self->alarm);
    request_cancel(&self->request);
    background_unwatch(self->shell, command_id(self), self->job->call);
    job_finish(self->job, NULL, result);
}

static void finish_with(task_call_t *self, result_t status, const char *output)
{
    finish(self, (tool_finished_event_t){.status = status, .output = output});
}

static void finish_unknown(task_call_t *self)
{
    arena_t *arena = self->job->arena;
    finish_with(self, RESULT_ERROR,
                arena_printf(arena,
                             "This session has no task \"%s\". Give the id that bash returned, "
                             "such as t3; task_output with no `task` lists them.",
                             text_line(arena, self->task, NAME_SIZE_MAX)));
}

static const char *state_of(arena_t *arena, const task_row_t *row)
{
    if (row->status == TASK_RUNNING)
        return arena_printf(arena, "Task %s is running (pid %" PRId64 ").", row->task, row->pid);
    if (row->status == TASK_EXITED && row->exit.known)
        return arena_printf(arena, "Task %s has exited with status %" PRId64 ".", row->task,
                            row->exit.value);
    return arena_printf(arena, "Task %s was %s.", row->task,
                        row->status == TASK_LOST ? "lost, and how it ended is unknown" : "killed");
}

/* Asks for the rows of one task or of all. */
static void ask_rows(task_call_t *self, int64_t after, receive_fn *on_reply)
{
    list_tasks_msg_t query = {self->job->session, *self->task ? self->task : NULL, after};
    ask(self, &(msg_t){MSG_LIST_TASKS, .list_tasks = query}, on_reply);
}

/* Takes the task's row from the registry's reply, or else finishes the call. */
static bool take_row(task_call_t *self, const msg_t *reply)
{
    const task_row_t *row =
        reply->type == MSG_TASKS && reply->tasks.tasks.count ? reply->tasks.tasks.items : NULL;
    if (reply->type == MSG_REFUSED && reply->refused.code != REFUSAL_UNKNOWN)
        finish_with(self, RESULT_ERROR, reply->refused.reason);
    else if (!row || !text_equal(row->task, self->task))
        finish_unknown(self);
    else
        self->row = *(task_row_t *)record_copy(self->job->arena, &kind_task_row, row);
    return !self->finished;
}

static void release(void *object)
{
    task_call_t *self = object;
    request_cancel(&self->request);
    alarm_cancel(&self->alarm);
    buf_free(&self->list);
    free(self->until.line);
    free(self->until.error);
}

static const char *task_of(const job_t *job)
{
    const char *task = json_str(job->input, "task");
    return task ? task : "";
}

static void judge(job_t *job, verdict_t *verdict)
{
    *verdict = ruling_judge_free(job->arena, &job->policy.rules, job->name, task_of(job));
}

static void cancel(void *state, job_t *job)
{
    (void)state;
    finish_with(job->own, RESULT_CANCELLED, "This call was stopped before it finished.");
}

/* NULL if the call has been finished instead. */
static task_call_t *begin(shell_t *shell, job_t *job)
{
    task_call_t *self = arena_alloc(job->arena, sizeof *self);
    *self = (task_call_t){.shell = shell, .job = job, .task = task_of(job)};
    job->own = arena_adopt(job->arena, self, release);
    if (job->cancelled)
        cancel(shell, job);
    else if (*self->task && !name_is_valid(self->task))
        finish_unknown(self);
    return self->finished ? NULL : self;
}

/* task_kill. It returns once the task is gone, so that the next call finds its port or lock free.
 */

static void on_killed_row(void *context, const envelope_t *in)
{
    task_call_t *self = context;
    if (take_row(self, &in->msg) && self->row.status != TASK_RUNNING)
        finish_with(self, RESULT_OK, state_of(self->job->arena, &self->row));
}

static void on_kill_logged(void *context, const envelope_t *in)
{
    if (in->msg.type == MSG_REFUSED && in->msg.refused.code != REFUSAL_UNKNOWN &&
        in->msg.refused.code != REFUSAL_STALE)
        on_killed_row(context, in);
    else
        ask_rows(context, 0, on_killed_row);
}

static void run_kill(void *state, job_t *job)
{
    task_call_t *self = begin(state, job);
    if (self)
        ask(self, &(msg_t){MSG_KILL_TASK, .kill_task = {job->session, self->task}}, on_kill_logged);
}

static void update_kill(void *state, job_t *job, const session_t *session)
{
    (void)state;
    task_call_t *self = job->own;
    if (!session_task(session, self->task))
        ask_rows(self, 0, on_killed_row);
}

const tool_ops_t task_kill_tool = {
    .judge = judge, .run = run_kill, .update = update_kill, .cancel = cancel};

/* task_output with no task. */

static void on_page(void *context, const envelope_t *in)
{
    task_call_t *self = context;
    arena_t *scratch = self->shell->actor->scratch;
    if (in->msg.type != MSG_TASKS) {
        take_row(self, &in->msg);
        return;
    }
    LIST_EACH (row, &in->msg.tasks.tasks)
        buf_printf(&self->list, "%s Its command: %s\n", state_of(scratch, row),
                   text_line(scratch, row->command, SHOWN_SIZE_MAX));
    if (in->msg.tasks.next)
        ask_rows(self, in->msg.tasks.next, on_page);
    else
        finish_with(self, RESULT_OK,
                    self->list.size ? self->list.data : "This session has no tasks.");
}

/* task_output of one task. */

static printed_t printed_since(const task_call_t *self, int64_t position)
{
    shell_t *shell = self->shell;
    return printed_after(shell->actor->scratch, output_path(shell, self->job->session, self->task),
                         position);
}

/* Why the wait for a task that still runs is over. */
static const char *wait_outcome(const task_call_t *self)
{
    arena_t *arena = self->job->arena;
    if (self->row.status != TASK_RUNNING)
        return "";
    if (self->until.line)
        return arena_printf(arena, " `until` matched: \"%s\".",
                            text_line(arena, self->until.line, SHOWN_SIZE_MAX));
    if (!self->wait_ms)
        return "";
    if (self->steered)
        return " The wait was cut short, since the user has sent a message.";
    return arena_printf(arena, " It has not %s within %g s.",
                        self->until.pattern ? "matched `until`" : "ended",
                        (double)self->wait_ms / SECOND_MS);
}

/* What the sandbox has kept the task from doing. */
static const char *remarks_on(const task_call_t *self)
{
    job_t *job = self->job;
    const char *remarks =
        self->row.status == TASK_RUNNING
            ? connections_with_refusals(self->shell, job->arena, command_id(self), "")
            : output_saved_remarks(self->shell, job->session, self->task);
    return text_excerpt(job->arena, remarks, job->room / 2, "for want of room");
}

static void show_output(task_call_t *self)
{
    job_t *job = self->job;
    const char *state =
        ARENA_CONCAT(job->arena, state_of(job->arena, &self->row), wait_outcome(self));
    const char *heading = self->row.seen ? " Its new output:\n" : " Its output:\n";
    printed_t printed = printed_since(self, self->row.seen);
    printed.grows = self->row.status == TASK_RUNNING;
    const char *remarks = remarks_on(self);
    size_t taken = strlen(state) + strlen(heading) + (*remarks ? strlen(remarks) + 1 : 0);
    const char *text = printed_text(job->arena, printed, &job->secrets, job->room - taken, NULL);
    if (!*text && self->row.seen)
        heading = arena_printf(job->arena, " It has printed nothing new. All of it is in %s",
                               printed.path);
    else if (!*text)
        heading = " It has printed nothing.";
    text = ARENA_CONCAT(job->arena, state, heading, text);
    finish(self, (tool_finished_event_t){.status = RESULT_OK,
                                         .output = output_with_lines(job->arena, text, remarks),
                                         .task = self->task,
                                         .seen = printed.end});
}

static void look(void *context);

/* Finishes the call, or has it look again later. */
static void decide(task_call_t *self)
{
    peer_t *peer = self->shell->actor->peer;
    int64_t left_ms = self->due_ms - peer->alarms.now_ms;
    bool runs = self->row.status == TASK_RUNNING;
    /* If the task's end is on its way to the log, wait for it: it may rely on this call to tell the
     * model, in place of a wake-up. */
    if (runs && !background_watch(self->shell, command_id(self), self->job->call))
        return;
    if (runs && self->until.error)
        finish_with(self, RESULT_ERROR, self->until.error);
    else if (!runs || self->until.line || self->steered || left_ms <= 0)
        show_output(self);
    else
        peer_after(peer, &self->alarm,
                   self->until.pattern ? MIN(left_ms, SEARCH_INTERVAL_MS) : left_ms, look, self);
}

static void search(job_t *job)
{
    until_search(&((task_call_t *)job->own)->until, job);
}

static void on_searched(void *state, job_t *job)
{
    (void)state;
    task_call_t *self = job->own;
    self->searching = false;
    if (!self->finished)
        decide(self);
}

/* Searches what has been printed since the last look, if there is an `until`, and then decides. */
static void look(void *context)
{
    task_call_t *self = context;
    until_t *until = &self->until;
    if (self->searching)
        return;
    if (until->pattern && !until->line && !until->error && self->row.status == TASK_RUNNING) {
        printed_t fresh = printed_since(self, MAX(until->printed.end, self->row.seen));
        self->searching = !until->printed.path || fresh.from < fresh.to;
        fresh.path =
            until->printed.path ? until->printed.path : arena_strdup(self->job->arena, fresh.path);
        until->printed = fresh;
    }
    if (self->searching)
        job_offload(self->job, search, on_searched);
    else
        decide(self);
}

static void on_row(void *context, const envelope_t *in)
{
    if (take_row(context, &in->msg))
        look(context);
}

static void run_output(void *state, job_t *job)
{
    task_call_t *self = begin(state, job);
    if (!self)
        return;
    if (!*self->task) {
        ask_rows(self, 0, on_page);
        return;
    }
    const char *pattern = json_str(job->input, "until");
    self->until.pattern = pattern && *pattern ? pattern : NULL;
    json_object *wait = json_get(job->input, "wait");
    double seconds = !wait && self->until.pattern ? BASH_TIMEOUT_S : json_object_get_double(wait);
    self->wait_ms = (int64_t)ceil(fmin(seconds, WAIT_MAX_S) * SECOND_MS);
    if (self->wait_ms)
        self->due_ms = self->shell->actor->peer->alarms.now_ms +
                       commands_time_left(self->shell, job->id, self->wait_ms);
    ask_rows(self, 0, on_row);
}

static void update_output(void *state, job_t *job, const session_t *session)
{
    (void)state;
    task_call_t *self = job->own;
    self->steered = session->run.steered;
    if (*self->task && !session_task(session, self->task))
        ask_rows(self, 0, on_row);
    else if (self->row.task && self->steered)
        look(self);
}

static void drop_output(void *state, job_t *job)
{
    task_call_t *self = job->own;
    request_cancel(&self->request);
    alarm_cancel(&self->alarm);
    if (self->wait_ms)
        commands_remove(state, job->id);
}

const tool_ops_t task_output_tool = {.judge = judge,
                                     .run = run_output,
                                     .update = update_output,
                                     .cancel = cancel,
                                     .drop = drop_output};
