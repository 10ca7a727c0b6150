#include "tools/client/operation/deletion.h"

#include "proto/os/file.h"
#include "proto/session/session.h"
#include "store/home/trash.h"
#include "tools/client/operation/step.h"

enum { TRASH_RETRY_MS = 20, TRASH_TRY_COUNT_MAX = 150 };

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
    /* A session that was found a moment ago and is unknown now has been deleted, perhaps by an
     * earlier copy of this request whose reply was lost. */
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

/* The deletion is sent even if the session was not found, since a damaged one can be deleted. In
 * any other case the registry refuses the deletion as it refused the lookup. */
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

void deletion_start(client_op_t *self)
{
    const delete_session_msg_t *request = &self->request.delete_session;
    find_msg_t find = {request->session, .recovered = !request->force};
    step_send(self, (query_t){.msg = {MSG_FIND, .find = find}}, step_on_any_reply, check_merged);
}
