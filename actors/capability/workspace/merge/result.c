/* The merged tree and its commit, both worked out aside from any checkout. */
#include "actors/capability/workspace/merge/parts.h"

#include "actors/capability/workspace/worktrees/squash.h"
#include "proto/base/text.h"
#include "proto/os/file.h"

enum { USAGE_STATUS = 129 };

static const char *tree_of(const merge_t *self, const char *commit)
{
    return GIT(&self->user, "rev-parse", ARENA_CONCAT(self->arena, commit, "^{tree}"));
}

const char *result_tree(const merge_t *self, const char *head, const char *tip, bool *conflicts)
{
    const worktree_t *worktree = &self->session->worktree;
    const char *into = merge_target_name(self);
    *conflicts = false;
    if (git_is_ancestor(&self->user, head, tip))
        return tree_of(self, tip);
    const char *view = squash_view(&self->user, worktree->branch, head);
    captured_t result;
    if (!view || git_run(&self->user,
                         GIT_ARGS("merge-tree", "--write-tree", "--name-only", "--no-messages",
                                  "-z", view, tip),
                         MIB, &result) != 0)
        return NULL;
    str_list_t said = {0}; /* the tree, and then each path with a conflict */
    git_unpack(self->arena, result.output, '\0', &said);
    if (result.exit == USAGE_STATUS) {
        err_set(self->err, "%s has moved on, and to merge into it takes git 2.38 or later", into);
    } else if (!said.count) {
        git_failed(&self->user, "merge-tree", &result);
    } else if (result.exit) {
        LIST_DROP(&said, said.items);
        *conflicts = true;
        err_set(self->err,
                "%s and %s conflict in %s; %scommit the work in %s, run `git merge %s` there and "
                "resolve it, and then merge again",
                worktree->branch, into, paths_line(self->arena, &said),
                self->operation->terms.resolve ? ""
                                               : "hand that to the session with --resolve, or ",
                worktree->folder, into);
    } else {
        return *said.items;
    }
    return NULL;
}

static bool has_hook(const git_t *hooked, const char *name)
{
    const char *path = git_file(hooked, arena_printf(hooked->arena, "hooks/%s", name));
    return path && access(path, X_OK) == 0;
}

/* The pre-merge-commit hook may test the merged files, so it runs in a checkout of them. */
static int run_pre_merge_commit(const merge_t *self, const git_t *staged)
{
    const char *git_dir = GIT(staged, "rev-parse", "--absolute-git-dir");
    const char *files = merge_file(self, "files");
    file_remove_tree(files);
    if (!git_dir || file_make_folder(files, 0700, self->err) != 0)
        return -1;
    git_t git = git_in(staged, files);
    git = git_with(&git, "GIT_DIR", git_dir);
    git = git_with(&git, "GIT_WORK_TREE", files);
    git_t hooked = merge_with_hooks(self, &git);
    bool passed = GIT(&git, "checkout-index", "--all", "--index") &&
                  GIT(&hooked, "hook", "run", "pre-merge-commit");
    file_remove_tree(files);
    return passed ? 0 : -1;
}

/* Runs the hooks that `git merge` runs before it commits, in its order. They may edit the
 * message file. */
static int run_merge_hooks(const merge_t *self, const char *tree, const char *message)
{
    git_t staged = git_with(&self->user, "GIT_EDITOR", ":");
    if (merge_read_aside(self, &staged, tree) != 0)
        return -1;
    git_t hooked = merge_with_hooks(self, &staged);
    if (has_hook(&hooked, "pre-merge-commit") && run_pre_merge_commit(self, &staged) != 0)
        return merge_hook_failed(self, "the hook pre-merge-commit failed");
    if (!GIT(&hooked, "hook", "run", "--ignore-missing", "prepare-commit-msg", "--", message,
             self->operation->terms.squash ? "squash" : "merge"))
        return merge_hook_failed(self, "the hook prepare-commit-msg failed");
    if (!GIT(&hooked, "hook", "run", "--ignore-missing", "commit-msg", "--", message))
        return merge_hook_failed(self, "the hook commit-msg failed");
    return 0;
}

/* Commits the tree on top of `head`, and of `tip` too unless that is NULL. */
static const char *commit_tree(const merge_t *self, const char *tree, const char *head,
                               const char *tip, const char *text)
{
    const git_t *user = &self->user;
    const char *message = merge_file(self, "MERGE_MSG");
    text = text_ends(text, "\n") ? text : ARENA_CONCAT(self->arena, text, "\n");
    if (file_save(message, (bytes_t){text, strlen(text)}, self->err) != 0 ||
        run_merge_hooks(self, tree, message) != 0)
        return NULL;
    bool signs = text_equal(GIT(user, "config", "--type=bool", "commit.gpgSign"), "true");
    const char *signing = signs ? "--gpg-sign" : "--no-gpg-sign";
    return tip ? GIT(user, "commit-tree", signing, tree, "-p", head, "-p", tip, "-F", message)
               : GIT(user, "commit-tree", signing, tree, "-p", head, "-F", message);
}

/* Work that changes nothing gets no commit, and still counts as merged. */
static const char *commit_squashed(const merge_t *self, const char *head, const char *tip,
                                   const char *tree)
{
    const char *commit = text_equal(tree, tree_of(self, head))
                             ? head
                             : commit_tree(self, tree, head, NULL, merge_message(self));
    return commit && squash_note(&self->user, self->session->worktree.branch, commit, tip) == 0
               ? commit
               : NULL;
}

const char *result_commit(const merge_t *self, const char *head, const char *tip, const char *tree)
{
    const merge_terms_t *terms = &self->operation->terms;
    if (terms->squash)
        return commit_squashed(self, head, tip, tree);
    const char *rule = GIT(&self->user, "config", "--type=bool-or-str", "merge.ff");
    bool must_forward = text_equal(rule, "only");
    /* If the model has committed all its work, only a merge commit can carry the user's message. */
    bool wants_commit =
        text_equal(rule, "false") || (terms->message && text_equal(tip, self->progress.start));
    if (git_is_ancestor(&self->user, head, tip) && (must_forward || !wants_commit))
        return tip;
    if (!must_forward)
        return commit_tree(self, tree, head, tip,
                           terms->message ? terms->message
                                          : arena_printf(self->arena, "Merge branch '%s'",
                                                         self->session->worktree.branch));
    err_set(self->err,
            "%s has moved on, and your merge.ff is \"only\"; use --squash, or commit the work in "
            "%s, run `git rebase %s` there, and merge again",
            merge_target_name(self), self->own.folder, merge_target_name(self));
    return NULL;
}
