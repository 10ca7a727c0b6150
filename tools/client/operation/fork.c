#include "tools/client/operation/fork.h"

#include "proto/base/text.h"
#include "proto/session/session.h"
#include "store/config/settings.h"
#include "store/project/settings.h"
#include "tools/client/operation/step.h"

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
    settings_t settings = {.sandbox = self->fork.sandbox};
    project_settings_t found =
        settings_of_folder(self->arena, client_home(self->client), self->fork.config,
                           session_origin(fork), fork->root);
    settings_merge(self->arena, &found, &settings, &(secrets_t){0});
    step_ask_git(self, (msg_t){MSG_MAKE_WORKTREE, .make_worktree = {*fork, settings.sandbox}},
                 step_on_any_reply, on_worktree_made);
}

static void on_batch(client_op_t *self, const envelope_t *in)
{
    if (!in->msg.copied.session)
        step_ask(self, self->request, on_batch);
    else if (self->request.fork.worktree)
        step_find(self, in->msg.copied.session, make_worktree);
}

static int read_settings(client_op_t *self, err_t *err)
{
    config_t *config = self->fork.config = arena_alloc(self->arena, sizeof *config);
    if (config_read(self->arena, client_home(self->client)->config, config, err) != 0)
        return -1;
    return settings_sandbox(self->arena, config, &self->fork.sandbox, err);
}

/* The settings are read first, so that a mistake in them leaves no fork behind. */
void fork_start(client_op_t *self)
{
    err_t err;
    if (self->request.fork.worktree && read_settings(self, &err) != 0)
        *step_fail(self) = err;
    else
        step_ask(self, self->request, on_batch);
}
