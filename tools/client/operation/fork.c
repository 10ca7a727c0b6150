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
        step_find(self, in->msg.copied.session, make_worktree);
}

void fork_start(client_op_t *self)
{
    step_ask(self, self->request, on_batch);
}
