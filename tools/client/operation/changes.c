#include "tools/client/operation/changes.h"

#include "proto/base/text.h"
#include "proto/bus/follower.h"
#include "store/config/settings.h"
#include "tools/client/draft.h"
#include "tools/client/operation/step.h"

#include <inttypes.h>

enum { SHORT_COMMIT_SIZE = 10 };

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
        step_report(
            self, REPORT_NOTE,
            "Changed too, but %s, since restore points hold no nested repository, submodule, "
            "large file, ignored file or file from elsewhere:%s",
            outcome, list_paths(self->arena, left));
}

static void report_folders(client_op_t *self, const char *outcome)
{
    const str_list_t *folders = &self->session->folders;
    paths_t paths = {.names = *folders, .count = (int64_t)folders->count};
    if (folders->count)
        step_report(self, REPORT_NOTE,
                    "Any change in the session's further folders is %s, since they have no restore "
                    "points:%s",
                    outcome, list_paths(self->arena, &paths));
}

static void on_diff(client_op_t *self, const envelope_t *in)
{
    const output_msg_t *output = &in->msg.output;
    if (in->secrets.output && *in->secrets.output)
        step_report(self, REPORT_OUTPUT, "%s", in->secrets.output);
    else if (self->request.type == MSG_DIFF && self->session->merged)
        step_report(self, REPORT_HINT,
                    "Nothing is left to merge; `troupe diff %s --all` shows what it changed",
                    self->session->id);
    else if (!output->left.count)
        step_report(self, REPORT_HINT, "No file differs");
    report_left(self, &output->left,
                self->request.type == MSG_REWIND ? "would be left alone" : "not shown");
    report_folders(self, self->request.type == MSG_REWIND ? "left alone" : "not shown");
    if (output->next)
        err_set(step_fail(self), "the diff was cut at %d MiB; look at --stat, or at one --turn",
                CONTENT_SIZE_MAX / MIB);
}

static void on_points(client_op_t *self, const envelope_t *in)
{
    const points_msg_t *points = &in->msg.points;
    if (!points->from) {
        step_report(self, REPORT_HINT, "Nothing has run that could have changed a file");
        return;
    }
    if (!self->request.find_points.turn && points->turn > 1)
        step_report(self, REPORT_NOTE, "Since turn %" PRId64 ", the first with a restore point",
                    points->turn);
    diff_msg_t diff = {*self->session, points->from, points->to, .stat = self->diff.stat};
    if (!self->diff.all) {
        diff.changesets = points->changesets;
        LIST_EACH (note, &points->notes)
            step_report(self, REPORT_NOTE, "Note that %s", *note);
    }
    step_ask_git(self, (msg_t){MSG_DIFF, .diff = diff}, step_on_reply, on_diff);
}

void changes_diff(client_op_t *self, const envelope_t *in)
{
    (void)in;
    const worktree_t *worktree = &self->session->worktree;
    if (!worktree->branch || !worktree->base || self->diff.all || self->request.find_points.turn) {
        step_ask(self, self->request, on_points);
        return;
    }
    self->request =
        (msg_t){MSG_DIFF, .diff = {*self->session, .stat = self->diff.stat, .merge = true}};
    step_ask_git(self, self->request, step_on_reply, on_diff);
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
        step_report(self, REPORT_OUTPUT, "Would rewind %s\n", what);
        diff_msg_t diff = {*self->session,      NULL, goal->tree, true, goal->changesets,
                           .force = goal->force};
        if (goal->tree)
            step_ask_git(self, (msg_t){MSG_DIFF, .diff = diff}, step_on_reply, on_diff);
        return;
    }
    step_report(self, REPORT_OUTPUT, "Rewound %s%s\n", what,
                list_paths(self->arena, &rewound->files));
    report_left(self, &rewound->left, "left alone");
    if (!self->request.rewind.chat || self->request.rewind.files)
        report_folders(self, "left alone");
    step_report(self, REPORT_HINT, "`troupe rewind %s --undo` takes that back", self->session->id);
}

static void on_merged(client_op_t *self, const envelope_t *in)
{
    const merged_msg_t *merged = &in->msg.merged;
    const char *branch = self->session->worktree.branch;
    follower_stop(&self->follower);
    if (merged->commit)
        step_report(self, REPORT_OUTPUT, "Merged %s into %s, which is now at %.*s\n", branch,
                    merged->into, SHORT_COMMIT_SIZE, merged->commit);
    else
        step_report(self, REPORT_OUTPUT, "%s has all of %s already\n", merged->into, branch);
}

static void on_merge_step(void *context, const event_t *event)
{
    client_op_t *self = context;
    const script_t *script = &event->script_due.script;
    if (event->type == EVENT_SCRIPT_DUE && script->folder)
        step_report(self, REPORT_NOTE, "%s the merged files: %s",
                    script->kind == SCRIPT_SETUP ? "Setting up" : "Checking", script->command);
    else if (event->type == EVENT_MERGE_CONFLICTED)
        step_report(self, REPORT_NOTE, "The session is to settle a conflict with %s in:%s",
                    event->merge_conflicted.into,
                    list_paths(self->arena, &event->merge_conflicted.files));
    else
        step_report_notice(context, event);
}

/* The follow was refused. The merge's own reply will give the reason. */
static void on_merge_lost(void *context, const refused_msg_t *refusal)
{
    (void)refusal;
    follower_stop(&((client_op_t *)context)->follower);
}

/* For a merge that may run a check or prompt the session, and so take long. */
static void merge_and_follow(client_op_t *self)
{
    static const follower_ops_t ops = {on_merge_step, .on_refused = on_merge_lost};
    const session_t *session = self->session;
    config_t config;
    draft_t draft = {0};
    err_t err;
    if (config_read(self->arena, client_home(self->client)->config, &config, &err) != 0 ||
        draft_merge(&draft, self->arena, &config, session, &self->request.merge, &err) != 0) {
        *step_fail(self) = err;
        return;
    }
    LIST_EACH (warning, &draft.warnings)
        step_report(self, REPORT_NOTE, "%s", *warning);
    follow_msg_t query = {
        .session = session->id, .after = session->revision, .wait = true, .attentive = true};
    query.types = FOLLOW_TYPES(self->arena, EVENT_SCRIPT_DUE, EVENT_MERGE_CONFLICTED, EVENT_NOTICE);
    follower_start(&self->follower, client_peer(self->client), &query, &ops, self);
    int64_t timeout_ms = self->ops->timeout_ms ? self->ops->timeout_ms : -1;
    step_send(self,
              (query_t){.msg = self->request, .secrets = &draft.secrets, .timeout_ms = timeout_ms},
              step_on_reply, on_merged);
}

void changes_rewind_or_merge(client_op_t *self, const envelope_t *in)
{
    (void)in;
    const merge_terms_t *terms = &self->request.merge.terms;
    if (self->request.type == MSG_REWIND)
        step_ask_git(self, self->request, step_on_reply, on_rewound);
    else if (terms->check || terms->resolve)
        merge_and_follow(self);
    else
        step_ask_git(self, self->request, step_on_reply, on_merged);
}
