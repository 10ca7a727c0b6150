/* `task_output` and `task_kill`. The registry knows the tasks, and a kill is an event in its log,
 * which background.c obeys: so both calls can safely be run again after a crash. */
#include "actors/capability/shell/parts.h"
#include "proto/base/text.h"
#include "proto/session/session.h"

#include <inttypes.h>

typedef struct {
    shell_t *shell;
    job_t *job;
    const char *task; /* as the model wrote it */
    bool kills;
    request_t request;
} task_call_t;

static void ask(task_call_t *self, const msg_t *msg, receive_fn *on_reply)
{
    peer_ask(self->shell->actor->peer, &self->request, NAME_REGISTRY, msg, NULL, on_reply, self);
}

static void finish_unknown(job_t *job, const char *task)
{
    job_finish_with(job, RESULT_ERROR,
                    "This session has no task \"%s\". Give the id that bash returned, such as t3.",
                    text_line(job->arena, task, NAME_SIZE_MAX));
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

static void finish(task_call_t *self, const task_row_t *row)
{
    job_t *job = self->job;
    const char *state = state_of(job->arena, row);
    if (self->kills) {
        job_finish_with(job, RESULT_OK, "%s", state);
        return;
    }
    const char *path = output_path(self->shell, job->session, row->task);
    const char *output = output_clipped(job->arena, path, 0, &job->secrets);
    job_finish_with(job, RESULT_OK, "%s %s%s", state,
                    *output ? "Its output:\n" : "It has printed nothing.", output);
}

static void on_listed(void *context, const envelope_t *in)
{
    task_call_t *self = context;
    const task_row_t *row = NULL;
    if (in->msg.type == MSG_TASKS && in->msg.tasks.tasks.count)
        row = in->msg.tasks.tasks.items;

    if (in->msg.type == MSG_REFUSED && in->msg.refused.code != REFUSAL_UNKNOWN)
        job_finish_with(self->job, RESULT_ERROR, "%s", in->msg.refused.reason);
    else if (!row || !text_equal(row->task, self->task))
        finish_unknown(self->job, self->task);
    /* A kill returns once the task is gone, so that the next call finds its port or lock free. */
    else if (!self->kills || row->status != TASK_RUNNING)
        finish(self, row);
}

static void list(task_call_t *self)
{
    ask(self, &(msg_t){MSG_LIST_TASKS, .list_tasks = {self->job->session, self->task, 0}},
        on_listed);
}

static void on_kill_logged(void *context, const envelope_t *in)
{
    if (in->msg.type == MSG_REFUSED && in->msg.refused.code != REFUSAL_UNKNOWN &&
        in->msg.refused.code != REFUSAL_STALE)
        on_listed(context, in);
    else
        list(context);
}

static void cancel_request(void *object)
{
    request_cancel(&((task_call_t *)object)->request);
}

static void judge(job_t *job, verdict_t *verdict)
{
    *verdict =
        ruling_judge_free(job->arena, &job->policy.rules, job->name, json_str(job->input, "task"));
}

static void cancel(void *state, job_t *job)
{
    (void)state;
    job_finish_with(job, RESULT_CANCELLED, "This call was stopped before it finished.");
}

static void run(void *state, job_t *job)
{
    task_call_t *task_call = arena_alloc(job->arena, sizeof *task_call);
    *task_call = (task_call_t){.shell = state,
                               .job = job,
                               .task = json_str(job->input, "task"),
                               .kills = text_equal(job->name, "task_kill")};
    job->own = arena_adopt(job->arena, task_call, cancel_request);
    if (job->cancelled)
        cancel(state, job);
    else if (!name_is_valid(task_call->task))
        finish_unknown(job, task_call->task);
    else if (task_call->kills)
        ask(task_call, &(msg_t){MSG_KILL_TASK, .kill_task = {job->session, task_call->task}},
            on_kill_logged);
    else
        list(task_call);
}

const tool_ops_t task_output_tool = {.judge = judge, .run = run, .cancel = cancel};
const tool_ops_t task_kill_tool = {.judge = judge, .run = run, .cancel = cancel};

void task_tools_reconcile(shell_t *self, const session_t *session)
{
    LIST_EACH (call, &session->calls) {
        if (!text_equal(call->name, "task_kill"))
            continue;
        const job_t *job =
            capability_job(self->capability, shell_id(self, session->id, call->call));
        task_call_t *task_call = job ? job->own : NULL;
        if (task_call && name_is_valid(task_call->task) && !session_task(session, task_call->task))
            list(task_call);
    }
}
