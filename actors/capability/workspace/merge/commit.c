/* The commit of the worktree's files on the session's branch, by way of a copy of its index. */
#include "actors/capability/workspace/merge/parts.h"

#include "actors/capability/workspace/worktrees/fill.h"
#include "actors/capability/workspace/worktrees/unmerged.h"
#include "proto/base/text.h"

/* The model may have left the session's branch. What it has done since is merged, so long as that
 * neither brings the commits of some other branch nor drops any of the session's. */
int commit_check_position(const merge_t *self, const position_t *at)
{
    if (text_equal(at->ref, self->branch))
        return 0;
    const git_t *own = &self->own;
    const char *target = self->progress.target;
    const char *name = self->session->worktree.branch;
    const char *holder = GIT(own, "for-each-ref", "--format=%(worktreepath)", self->branch);
    if (holder && *holder)
        return err_set(self->err, "%s is checked out in %s; check out another branch there", name,
                       holder);
    const char *tip = at->branch_tip ? at->branch_tip : target;
    const char *arrival = GIT(own, "log", "--walk-reflogs", "--no-show-signature", "-1",
                              "--grep-reflog=^checkout: ", "--format=%H");
    arrival = arrival && *arrival ? arrival : at->commit;
    if ((git_is_ancestor(own, arrival, target) || git_is_ancestor(own, arrival, tip)) &&
        (git_is_ancestor(own, tip, target) || git_is_ancestor(own, tip, at->commit)))
        return 0;
    return err_set(self->err,
                   "%s is on %s, which has parted from the session's branch; run `git switch %s` "
                   "there, `git merge %s` too if you want its commits, and merge again",
                   own->folder, at->ref ? at->ref + strlen(HEADS) : "a detached HEAD", name,
                   at->commit);
}

int commit_move_to(const merge_t *self, const position_t *to)
{
    const git_t *own = &self->own;
    if (!(to->branch_tip ? GIT(own, "update-ref", self->branch, to->branch_tip)
                         : GIT(own, "update-ref", "-d", self->branch)))
        return -1;
    const char *moved = to->ref ? GIT(own, "symbolic-ref", "HEAD", to->ref)
                                : GIT(own, "update-ref", "--no-deref", "HEAD", to->commit);
    return moved ? 0 : -1;
}

int commit_gather(const merge_t *self, gathered_t *work)
{
    work->aside = self->own;
    work->aside.config = "core.sparseCheckout=false"; /* or `add` would pass over some new files */
    if (unmerged_copy_index(&work->aside, merge_file(self, "index")) != 0 ||
        !GIT(&work->aside, "add", "--all"))
        return -1;
    work->tree = GIT(&work->aside, "write-tree");
    return work->tree ? 0 : -1;
}

/* The files that this tree, or a commit that would come with it, adds to the target's. */
static int list_added(const merge_t *self, const char *tree, str_list_t *names)
{
    const git_t *own = &self->own;
    const char *target = self->progress.target;
    if (GIT_NAMES(own, names, "diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", target,
                  tree) != 0)
        return -1;
    if (self->operation->terms.squash)
        return 0;
    const char *commits = GIT(own, "rev-list", "HEAD", "--not", target, "--");
    if (!commits || !*commits)
        return commits ? 0 : -1;
    commits = ARENA_CONCAT(self->arena, commits, "\n");
    git_t fed = git_fed_text(own, commits);
    return GIT_NAMES(&fed, names, "diff-tree", "--stdin", "--root", "-m", "--no-commit-id", "-r",
                     "-z", "--name-only", "--diff-filter=A");
}

int commit_check_included(const merge_t *self, const char *tree)
{
    str_list_t included = {0};
    str_list_t added = {0};
    if (fill_list_included(&self->user, &included) != 0 ||
        (included.count && list_added(self, tree, &added) != 0))
        return -1;
    str_list_t exposed = {0};
    map_t *is_added = paths_set(self->arena, &added);
    LIST_EACH (name, &included)
        if (map_get(is_added, *name))
            *LIST_PUSH(self->arena, &exposed) = *name;
    if (!exposed.count)
        return 0;
    return err_set(self->err,
                   "it would commit %s, which you ignore and .worktreeinclude names. Put that back "
                   "in the .gitignore of %s; if it was added or committed there, also `git rm "
                   "--cached` it, and merge with --squash",
                   paths_line(self->arena, &exposed), self->own.folder);
}

static bool is_committed(const merge_t *self, const gathered_t *work)
{
    return text_equal(work->tree, git_resolve(&self->own, "HEAD^{tree}"));
}

const char *commit_draft(const merge_t *self, const position_t *at, const gathered_t *work)
{
    return is_committed(self, work) ? at->commit
                                    : GIT(&self->own, "commit-tree", work->tree, "-p", at->commit,
                                          "-m", "Work to merge");
}

int commit_work(merge_t *self, const position_t *at, const gathered_t *work)
{
    self->has_moved = true;
    if (commit_move_to(self, &(position_t){self->branch, at->commit, at->commit}) != 0)
        return -1;
    if (is_committed(self, work))
        return 0;
    const char *message = merge_message(self);
    git_t hooked = merge_with_hooks(self, &work->aside);
    hooked = git_fed_text(&hooked, message);
    /* Without --allow-empty, git overlooks a submodule that the config says to ignore. */
    if (GIT(&hooked, "commit", "--quiet", "--allow-empty", "--file=-"))
        return 0;
    return merge_hook_failed(self, "the work could not be committed");
}
