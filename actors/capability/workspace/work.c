#include "actors/capability/workspace/work.h"

#include "actors/capability/workspace/changes/changes.h"
#include "actors/capability/workspace/merge/merge.h"
#include "actors/capability/workspace/owned_refs.h"
#include "actors/capability/workspace/points/restore.h"
#include "actors/capability/workspace/points/snapshot.h"
#include "actors/capability/workspace/worktrees/worktree.h"
#include "proto/base/text.h"
#include "proto/policy/git_files.h"
#include "proto/policy/programs.h"
#include "proto/policy/resolve.h"
#include "proto/policy/user_files.h"
#include "proto/session/review/review.h"
#include "proto/session/session.h"
#include "store/home/trash.h"
#include "store/project/session_policy.h"

#include <limits.h>

static int open_shadow(git_job_t *job, shadow_t *shadow)
{
    return shadow_open(shadow, job) == 0 ? owned_refs_import(job, shadow) : -1;
}

/* Opens the private directory for work that may be cancelled half way. */
static int open_cancellable(git_job_t *job, shadow_t *shadow)
{
    int result = open_shadow(job, shadow);
    shadow->git.cancelled = &job->cancelled;
    return result;
}

static int take_point(git_job_t *job, shadow_t *shadow, const char **tree, str_list_t *large)
{
    str_list_t paths;
    if (open_cancellable(job, shadow) != 0)
        return -1;
    const char *point = snapshot_take(shadow, &paths);
    if (!point || shadow_keep(shadow, git_ref(&job->git, job->session->id, point), point) != 0)
        return -1;
    *tree = point;
    *large = paths_summary(job->arena, paths).names;
    return 0;
}

static str_list_t list_hidden(arena_t *arena, const policy_t *policy)
{
    const str_list_t lists[] = {policy->own, user_credentials(arena, policy), policy->sandbox.hide};
    str_list_t hidden = {0};
    for (size_t i = 0; i < ARRAY_COUNT(lists); i++) {
        LIST_EACH (path, &lists[i]) {
            const char *real = resolve_real(arena, policy->workspace,
                                            resolve_tilde(arena, policy->home, *path), &(err_t){0});
            if (real)
                *LIST_PUSH(arena, &hidden) = real;
        }
    }
    return hidden;
}

void work_distrust(git_job_t *job, const sandbox_t *sandbox)
{
    policy_t policy = session_policy(job->arena, job->home, job->session, &job->git.env);
    policy.sandboxed = session_is_sandboxed(job->session, NULL);
    if (sandbox)
        policy.sandbox = *sandbox;
    if (job->session->worktree.branch)
        job->git.hidden = list_hidden(job->arena, &policy);
    job->git.program = programs_find(job->arena, &policy, "git");
    /* The user's filters may be in their own checkout, which a worktree's commands cannot write. */
    policy.root = policy.top;
    job->git.untrusted = programs_untrusted(job->arena, &policy);
}

static const char *current_branch(const git_t *git)
{
    const char *plain = git_branch(git->arena, git->folder);
    if (plain)
        return plain;
    captured_t said;
    if (git_run(git, GIT_ARGS("symbolic-ref", "--quiet", "HEAD"), PATH_MAX, &said) != 0)
        return NULL;
    if (said.exit != 0)
        return said.exit == 1 ? BRANCH_DETACHED : NULL;
    const char *ref = text_repaired(git->arena, said.output.data, strcspn(said.output.data, "\n"));
    return text_starts(ref, HEADS) ? ref + strlen(HEADS) : ref;
}

/* `git status` could run a filter of the repository's, so this compares the point with the last
 * commit. Where attributes may convert files, the two differ anyway, and it gives 0. */
static int64_t count_uncommitted(const shadow_t *shadow, const char *point)
{
    const git_t *git = &shadow->git;
    const char *attributes = shadow_read(shadow, git_path(git, ".gitattributes")).data;
    if (strstr(attributes, "filter=") || strstr(attributes, "crlf"))
        return 0;
    str_list_t paths = {0};
    if (shadow->head)
        GIT_NAMES(git, &paths, "diff-tree", "-r", "-z", "--name-only", "--no-renames",
                  "--ignore-submodules", shadow->head, point_files(git, point));
    return (int64_t)paths.count;
}

static paths_t changed_between(const shadow_t *shadow, const char *from, const char *to)
{
    str_list_t paths = {0};
    if (from && !text_equal(from, to))
        point_changes(&shadow->git, from, to, &paths);
    return paths_summary(shadow->git.arena, paths);
}

/* Adds what the model is to be told of the checkout. The point is good without it, so what git
 * cannot say is left out. */
static void describe_checkout(const shadow_t *shadow, const session_t *session,
                              turn_saved_event_t *saved)
{
    saved->branch = current_branch(&shadow->user);
    saved->changed = changed_between(shadow, session->seen, saved->tree);
    if ((!session->informed || session_current(session)->ahead) && !session->worktree.branch)
        saved->uncommitted = count_uncommitted(shadow, saved->tree);
}

int work_save(git_job_t *job)
{
    turn_saved_event_t *saved = &job->event.turn_saved;
    shadow_t shadow;
    if (take_point(job, &shadow, &saved->tree, &saved->large) != 0)
        return -1;
    saved->head = shadow.head;
    if (!job->session->agent && !session_current(job->session)->shell)
        describe_checkout(&shadow, job->session, saved);
    saved->changes = changes_measure(&shadow, job->session, (changeset_t){.to = saved->tree});
    return 0;
}

int work_record(git_job_t *job)
{
    turn_recorded_event_t *recorded = &job->event.turn_recorded;
    shadow_t shadow;
    if (take_point(job, &shadow, &recorded->tree, &recorded->large) != 0)
        return -1;
    recorded->head = shadow.head;
    const turn_t *turn = session_current(job->session);
    if (!job->session->agent && !(turn && turn->shell))
        recorded->changed = changed_between(&shadow, job->session->recording.tree, recorded->tree);
    changeset_t step = {review_last_point(job->session), .to = recorded->tree};
    recorded->changes = changes_measure(&shadow, job->session, step);
    return 0;
}

/* The given changesets, or if there are none, the one between the points `from` and `to`. */
static changeset_list_t changesets_or(arena_t *arena, changeset_list_t given, const char *from,
                                      const char *to)
{
    if (!given.count)
        *LIST_PUSH(arena, &given) = (changeset_t){from, .to = to};
    return given;
}

static int plan_rewind(git_job_t *job, shadow_t *shadow, plan_t *plan)
{
    const session_t *session = job->session;
    const operation_t *operation = &session->operation;
    changeset_list_t changesets =
        changesets_or(job->arena, operation->goal.changesets, operation->goal.tree, NULL);
    if (open_shadow(job, shadow) != 0)
        return -1;
    if (!restore_recall(shadow, session->id, operation->seq, plan))
        return git_job_require_env(job) == 0 &&
                       restore_plan(shadow, &changesets, operation->goal.force, plan) == 0
                   ? restore_remember(shadow, session->id, operation->seq, plan)
                   : -1;
    /* This only finds the files' names, so its failure does not stop a rewind that has begun. */
    revert_from(shadow, &changesets, plan->saved, true, &plan->revert);
    return 0;
}

int work_rewind(git_job_t *job)
{
    const session_t *session = job->session;
    rewind_ended_event_t *ended = &job->event.rewind_ended;
    shadow_t shadow;
    plan_t plan = {0};
    if (plan_rewind(job, &shadow, &plan) != 0)
        return err_wrap(&job->err, "nothing was rewound");
    int result = restore_apply(&shadow, session->id, session->operation.seq, &plan);
    ended->saved = plan.saved;
    ended->restored = plan.goal;
    if (result != 0)
        return err_wrap(&job->err, "the files may be rewound in part, which --undo takes back");
    str_list_t paths = {0};
    LIST_EACH (delta, &plan.revert.deltas)
        *LIST_PUSH(job->arena, &paths) = delta->path;
    point_changes(&shadow.git, plan.saved, plan.goal, &paths); /* with what --force has dropped */
    ended->files = paths_summary(job->arena, paths);
    ended->left = paths_summary(job->arena, plan.revert.left);
    ended->changes = changes_measure(&shadow, session, (changeset_t){plan.saved, .to = plan.goal});
    return git_job_keep_cwd(job);
}

/* Diffs. */

static bool is_id(const char *text)
{
    return text && *text && !text[strspn(text, "0123456789abcdef")];
}

static int compare(git_job_t *job, const shadow_t *shadow, comparison_t *comparison)
{
    const diff_msg_t *diff = &job->request->diff;
    if (diff->merge && !(diff->session.worktree.branch && diff->session.worktree.base))
        return err_set(&job->err, "the session has no worktree");
    if (diff->merge)
        return changes_incoming(shadow, job->session, comparison);
    changeset_list_t changesets =
        changesets_or(job->arena, diff->changesets, diff->from ? diff->from : diff->to,
                      diff->from ? diff->to : NULL);
    bool needs_now = false;
    LIST_EACH (changeset, &changesets) {
        if (!is_id(changeset->from) || (changeset->to && !is_id(changeset->to)) ||
            (diff->from && !is_id(diff->from)))
            return err_set(&job->err, "it needs the id of a restore point");
        needs_now |= !changeset->to;
    }
    changeset_t points;
    str_list_t left;
    if (diff->from) {
        const char *now = needs_now ? snapshot_take(shadow, NULL) : NULL;
        if ((needs_now && !now) || changes_joined(shadow, &changesets, now, &points, &left) != 0)
            return -1;
    } else {
        plan_t plan;
        if (restore_plan(shadow, &changesets, diff->force, &plan) != 0)
            return -1;
        points = (changeset_t){plan.saved, .to = plan.goal};
        left = plan.revert.left;
    }
    const git_t *git = &shadow->git;
    *comparison =
        (comparison_t){*git, point_files(git, points.from), point_files(git, points.to), left};
    return 0;
}

int work_diff(git_job_t *job)
{
    const diff_msg_t *diff = &job->request->diff;
    shadow_t shadow;
    comparison_t comparison;
    captured_t result;
    const git_t *git = &comparison.git;
    job->reply = (msg_t){.type = MSG_OUTPUT};
    if (open_cancellable(job, &shadow) != 0 || compare(job, &shadow, &comparison) != 0 ||
        git_run(git,
                GIT_ARGS("diff-tree", "-r", "--find-renames",
                         diff->stat ? "--stat=1000,900" : "--patch",
                         diff->stat ? "--stat-graph-width=30" : "--no-ext-diff", comparison.from,
                         comparison.to),
                CONTENT_SIZE_MAX, &result) != 0 ||
        (result.exit && !result.cut && git_failed(git, "diff-tree", &result) != 0))
        return err_wrap(&job->err, diff->from || diff->merge ? "cannot compare the files"
                                                             : "it would be refused");
    bytes_t text = result.output;
    /* Bytes that are not UTF-8 stay, so that the diff applies; a NUL cannot travel. */
    job->told.output = strlen(text.data) == text.size
                           ? text.data
                           : text_repaired(git->arena, text.data, text.size);
    job->reply.output.next = result.cut ? (int64_t)text.size : 0;
    job->reply.output.left = paths_summary(job->arena, comparison.left);
    return 0;
}

/* Worktrees. */

int work_merge(git_job_t *job)
{
    const char *obstacle =
        git_job_require_env(job) == 0 ? NULL : arena_strdup(job->arena, job->err.text);
    job->git.for_user = true;
    return merge_work(&job->git, job->home, job->session, obstacle, &job->event);
}

int work_check_merged(git_job_t *job)
{
    const session_t *session = job->session;
    contents_t contents;
    if (worktree_check_merged(&job->git, session->id, &session->worktree, &contents) == 0) {
        if (contents.has_ignored)
            job->told.output = trash_path(job->arena, job->home, session->id);
        return 0;
    }
    const char *why = arena_strdup(job->arena, job->err.text);
    if (text_ends(why, UNMERGED))
        return err_set(&job->err,
                       "%s; `troupe merge %s` brings them home, and --force deletes them", why,
                       session->id);
    return err_set(&job->err, "%s. Nothing was deleted; --force deletes the worktree as it is",
                   why);
}
