#include "actors/capability/workspace/worktree.h"

#include "proto/base/file.h"

#include <string.h>

static const char *worktree_ref(const git_t *git, const char *branch)
{
    return arena_printf(git->arena, "refs/heads/%s", branch);
}

const char *worktree_check(const git_t *git, const char *branch)
{
    if (!GIT(git, "rev-parse", "--git-dir")) {
        err_wrap(git->err, "a worktree needs a git repository, and %s is none", git->folder);
        return NULL;
    }
    const char *head = git_resolve(git, "HEAD^{commit}");
    if (!head)
        err_set(git->err, "a worktree starts from HEAD, and %s has no commit yet; make one first",
                git->folder);
    else if (branch && !GIT(git, "check-ref-format", worktree_ref(git, branch)))
        err_set(git->err,
                "git allows no branch called \"%s\"; choose a --name of letters, digits and dashes",
                branch);
    else if (branch && git_resolve(git, worktree_ref(git, branch)))
        err_set(git->err, "the branch %s exists already; choose another --name, or delete it",
                branch);
    else
        return head;
    return NULL;
}

/* The ref of the base says that the branch is the session's, and so comes in one step with it. */
static const char *make_branch(const git_t *git, const char *session, const char *branch)
{
    const char *base = worktree_check(git, branch);
    if (!base)
        return NULL;
    const char *orders =
        arena_printf(git->arena, "create %s %s\ncreate %s %s\n", git_ref(git, session, "base"),
                     base, worktree_ref(git, branch), base);
    git_t fed = git_fed(git, (bytes_t){orders, strlen(orders)});
    return GIT(&fed, "update-ref", "--stdin") ? base : NULL;
}

/* Git takes back its note of a worktree whose folder is gone, in whatever state that was. */
static void remove_folder(const git_t *git, const char *folder)
{
    file_remove_tree(folder);
    GIT(git, "worktree", "remove", "--force", "--force", folder);
}

const char *worktree_make(const git_t *git, const char *session, const worktree_t *worktree)
{
    const char *base = git_resolve(git, git_ref(git, session, "base"));
    if (!base && !(base = make_branch(git, session, worktree->branch)))
        return NULL;
    remove_folder(git, worktree->folder);
    const char *ref = worktree_ref(git, worktree->branch);
    if ((!git_resolve(git, ref) && !GIT(git, "update-ref", ref, base)) ||
        file_make_folder(file_parent(git->arena, worktree->folder), 0700, git->err) != 0)
        return NULL;
    return GIT(git, "worktree", "add", "--quiet", worktree->folder, worktree->branch) ? base : NULL;
}

/* NULL if its branch is gone, or is one of that name which was there before it. */
static const char *own_tip(const git_t *git, const char *session, const worktree_t *worktree)
{
    return git_resolve(git, git_ref(git, session, "base"))
               ? git_resolve(git, worktree_ref(git, worktree->branch))
               : NULL;
}

static int check_commits(const git_t *git, const char *tip, const char *branch)
{
    if (!tip)
        return 0;
    const char *own =
        GIT(git, "rev-list", "-1", tip, "--not", arena_printf(git->arena, "--exclude=%s", branch),
            "--branches", "--tags", "--remotes");
    if (!own)
        return -1;
    return *own ? err_set(git->err, "%s has commits that are not merged", branch) : 0;
}

int worktree_check_merged(const git_t *git, const char *session, const worktree_t *worktree)
{
    if (check_commits(git, own_tip(git, session, worktree), worktree->branch) != 0)
        return -1;
    if (!file_exists(worktree->folder))
        return 0;
    git_t own = git_in(git, worktree->folder);
    const char *changes = GIT(&own, "status", "--porcelain", "--untracked-files=normal");
    if (!changes)
        return err_wrap(git->err, "%s may have work that is not merged", worktree->folder);
    if (*changes)
        return err_set(git->err, "%s has changes that are not merged", worktree->folder);
    return check_commits(git, git_resolve(&own, "HEAD"), worktree->branch);
}

int worktree_remove(const git_t *git, const char *session, const worktree_t *worktree)
{
    remove_folder(git, worktree->folder);
    if (file_exists(worktree->folder))
        return err_set(git->err, "cannot remove all of %s", worktree->folder);
    if (!own_tip(git, session, worktree))
        return 0;
    return GIT(git, "branch", "--delete", "--force", worktree->branch) ? 0 : -1;
}
