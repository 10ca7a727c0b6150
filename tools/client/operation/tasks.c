#include "tools/client/operation/tasks.h"

#include "proto/session/session.h"
#include "tools/client/operation/step.h"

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

/* `in` is the `found`, and then each page of tasks. All three requests list first, so that the
 * registry refuses a task that it does not know. */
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

void tasks_start(client_op_t *self)
{
    find_msg_t find = {tasks_named(&self->request).session, .recovered = true};
    step_ask(self, (msg_t){MSG_FIND, .find = find}, list_tasks);
}
