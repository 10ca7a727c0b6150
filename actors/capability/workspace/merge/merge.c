#include "actors/capability/workspace/merge/merge.h"

#include "actors/capability/workspace/merge/parts.h"
#include "actors/capability/workspace/worktrees/unmerged.h"
#include "actors/capability/workspace/worktrees/worktree.h"
#include "proto/base/text.h"
#include "proto/os/file.h"

/* Git as the user has set it up. */

static git_t with_identity(const git_t *git)
{
    static const char *const people[] = {"AUTHOR", "COMMITTER"};
    arena_t *arena = git->arena;
    git_t known = *git;
    for (size_t i = 0; i < ARRAY_COUNT(people); i++) {
        if (GIT(git, "var", arena_printf(arena, "GIT_%s_IDENT", people[i])))
            continue;
        known = git_with(&known, arena_printf(arena, "GIT_%s_NAME", people[i]), "troupe");
        known =
            git_with(&known, arena_printf(arena, "GIT_%s_EMAIL", people[i]), "troupe@localhost");
    }
    return known;
}

/* A relative core.hooksPath means the hooks in the user's checkout. The worktree lacks them if they
 * are ignored, as husky's are, and otherwise has them as the model left them. */
static const char *find_hooks_path(const git_t *user)
{
    git_t hooked = *user;
    hooked.hooks = true;
    const char *path = GIT(&hooked, "config", "--type=path", "core.hooksPath");
    return path && *path && *path != '/'
               ? arena_printf(user->arena, "core.hooksPath=%s", git_path(user, path))
               : NULL;
}

/* One pass. */

static bool has_arrived(const merge_t *self)
{
    return merge_has(self, self->progress.target, self->branch);
}

/* Whether a pass that a crash cut has brought all of the work to the target. */
static bool has_landed(const merge_t *self, const position_t *at, bool was_committed)
{
    const char *head = git_resolve(&self->user, self->progress.target);
    bool had_nothing_to_commit = !text_equal(head, self->progress.head) &&
                                 text_equal(at->ref, self->branch) &&
                                 text_equal(checkout_status(&self->own), "");
    return (was_committed || had_nothing_to_commit) && has_arrived(self);
}

/* Merges the session's branch, which has all the work. The hooks of its commit may have changed
 * files, and the target may have moved, so what was worked out before that no longer holds. */
static int land(merge_t *self, const char *head)
{
    const char *tip = git_resolve(&self->user, self->branch);
    bool conflicts = false;
    const char *tree = head && tip ? result_tree(self, head, tip, &conflicts) : NULL;
    if (!tree)
        return conflicts && conflict_is_for_session(self, head) ? conflict_hand_over(self, head)
                                                                : -1;
    if (trial_is_needed(self, tree))
        return GIT(&self->own, "reset", "--quiet") ? trial_stage(self, head, tip, tree) : -1;
    const char *next = result_commit(self, head, tip, tree);
    if (next && checkout_fast_forward(self, head, next) == 0)
        return 0;
    /* A git that fails after it has moved the branch, as in a post-merge hook, has still merged. */
    err_t failure = *self->err;
    bool arrived = has_arrived(self);
    *self->err = failure;
    return arrived ? 0 : -1;
}

/* Commits the work, or ends the pass at a trial. Conflicts and the check come first, so that no
 * hook runs and nothing is signed for a merge that must fail. */
static int commit_or_stage(merge_t *self, const position_t *at)
{
    gathered_t work;
    if (unmerged_check_committable(&self->own, &self->session->worktree) != 0 ||
        commit_check_position(self, at) != 0 || commit_gather(self, &work) != 0 ||
        commit_check_included(self, work.tree) != 0 || conflict_check_markers(self, work.tree) != 0)
        return -1;
    const char *head = git_resolve(&self->user, self->progress.target);
    const char *draft = commit_draft(self, at, &work);
    if (!head || !draft)
        return -1;
    if (merge_has(self, head, draft))
        return commit_work(self, at, &work);
    bool conflicts;
    const char *tree = result_tree(self, head, draft, &conflicts);
    if (!tree && !(conflicts && conflict_is_for_session(self, head)))
        return -1;
    return tree && trial_is_needed(self, tree) ? trial_stage(self, head, draft, tree)
                                               : commit_work(self, at, &work);
}

static int commit_and_merge(merge_t *self, const position_t *at, bool is_committed)
{
    if (is_committed && has_arrived(self))
        return 0;
    if (checkout_check_unlocked(&self->user, self->progress.target) != 0 ||
        checkout_check_unlocked(&self->own, self->branch) != 0 ||
        (!is_committed && commit_or_stage(self, at) != 0))
        return -1;
    if (self->outcome->type || has_arrived(self))
        return 0;
    const char *head = git_resolve(&self->user, self->progress.target);
    if (land(self, head) == 0)
        return 0;
    /* A merge with a check outlasts a target that moves, even while the last hooks run. */
    if (!self->operation->terms.check || self->progress.writing)
        return -1;
    err_t failure = *self->err;
    const char *moved = git_resolve(&self->user, self->progress.target);
    *self->err = failure;
    return text_equal(moved, head) ? -1 : land(self, moved);
}

static position_t position_of(const merge_t *self)
{
    return (position_t){GIT(&self->own, "symbolic-ref", "--quiet", "HEAD"),
                        git_resolve(&self->own, "HEAD"), git_resolve(&self->own, self->branch)};
}

/* Takes up the progress of this pass if a crash cut it, and otherwise starts afresh. All the passes
 * of a merge have the same target. */
static int begin(merge_t *self, const position_t *at)
{
    progress_t *progress = &self->progress;
    const operation_t *operation = self->operation;
    bytes_t bytes;
    if (git_read(&self->own, merge_file(self, "progress"), &bytes) != 0 ||
        record_decode(self->arena, bytes, &kind_progress, progress, self->err) != 0)
        *progress = (progress_t){0};
    if (operation->conflicts && !progress->conflict.ours &&
        !text_equal(progress->key, operation->key))
        return err_set(self->err,
                       "the record of its conflict is lost; look over %s, and merge again",
                       self->own.folder);
    int64_t pass = operation->trial.number + operation->conflicts;
    if (!text_equal(progress->key, operation->key))
        progress->target = GIT(&self->user, "symbolic-ref", "--quiet", "HEAD");
    else if (progress->pass == pass)
        return 0;
    progress->key = operation->key;
    progress->pass = pass;
    progress->handing = false;
    progress->head = progress->target ? git_resolve(&self->user, progress->target) : NULL;
    progress->start = at->commit;
    if (!progress->head)
        return err_set(self->err, "%s is on no branch; check out the one to merge into",
                       self->user.folder);
    if (!at->commit)
        return err_set(self->err, "%s is on a branch with no commit; run `git switch %s` there",
                       self->own.folder, self->session->worktree.branch);
    return file_make_folder(self->folder, 0700, self->err) == 0 ? merge_save_progress(self) : -1;
}

/* Takes back what this pass did in the worktree, and says what is left. */
static int refuse(merge_t *self, const position_t *at, bool was_committed)
{
    err_t failure = *self->err;
    bool is_open = conflict_is_open(self);
    if (was_committed && !is_open)
        GIT(&self->own, "reset", "--quiet");
    else if (self->has_moved)
        commit_move_to(self, at);
    merge_save_progress(self);
    *self->err = failure;
    if (self->progress.writing)
        return err_wrap(self->err,
                        "%s has not moved, but git was interrupted while it wrote the files of %s, "
                        "so some of them may be merged or cut short",
                        merge_target_name(self), self->user.folder);
    return err_wrap(self->err,
                    is_open ? "nothing was merged, and the conflict is still open in the worktree"
                            : "nothing was merged");
}

static int finish(merge_t *self)
{
    const char *head = git_resolve(&self->user, self->progress.target);
    *self->outcome =
        (event_t){EVENT_MERGE_ENDED,
                  .merge_ended = {.into = merge_target_name(self),
                                  .commit = text_equal(head, self->progress.head) ? NULL : head}};
    self->progress.writing = false;
    self->progress.conflict = (conflict_t){0};
    if (merge_save_progress(self) == 0 && GIT(&self->own, "reset", "--quiet"))
        return 0;
    return err_wrap(self->err, "%s has the work, but the index of %s is behind; merge again",
                    merge_target_name(self), self->own.folder);
}

static int run_pass(merge_t *self, const char *obstacle)
{
    position_t at = position_of(self);
    if (begin(self, &at) != 0)
        return err_wrap(self->err, "nothing was merged");
    if (!obstacle && conflict_is_open(self)) {
        if (conflict_take_up(self) != 0)
            return refuse(self, &at, false);
        if (self->outcome->type)
            return 0;
        at = position_of(self);
    }
    bool was_committed =
        text_equal(at.ref, self->branch) && !text_equal(at.commit, self->progress.start);
    if (obstacle && !has_landed(self, &at, was_committed)) {
        err_set(self->err, "%s", obstacle);
        return refuse(self, &at, was_committed);
    }
    if (!obstacle && commit_and_merge(self, &at, was_committed) != 0)
        return refuse(self, &at, was_committed);
    return self->outcome->type ? 0 : finish(self);
}

static const char *first_line(arena_t *arena, const char *text)
{
    return arena_copy(arena, text, strcspn(text, "\n"));
}

int merge_work(const git_t *git, const home_t *home, const session_t *session, const char *obstacle,
               event_t *outcome)
{
    merge_t self = {
        .arena = git->arena,
        .err = git->err,
        .home = home,
        .session = session,
        .operation = &session->operation,
        .user = with_identity(git),
        .branch = arena_printf(git->arena, HEADS "%s", session->worktree.branch),
        .hooks_path = find_hooks_path(git),
        .outcome = outcome,
    };
    if (session->operation.terms.check)
        merge_remove_trial(git, home, session->id);
    if (worktree_open(&self.user, &session->worktree, &self.own) != 0 ||
        !(self.folder = git_file(&self.own, "troupe-merge")))
        return -1;
    return run_pass(&self, session->operation.failure
                               ? first_line(self.arena, session->operation.failure)
                               : obstacle);
}
