#include "actors/capability/workspace/worktrees/worktree.h"

#include "actors/capability/workspace/worktrees/planted.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "store/home/trash.h"

#include <fts.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

static const char *worktree_ref(const git_t *git, const char *branch)
{
    return ARENA_CONCAT(git->arena, HEADS, branch);
}

const char *worktree_check(const git_t *git, const char *branch, const char *start)
{
    if (!GIT(git, "rev-parse", "--git-dir")) {
        err_wrap(git->err, "a worktree needs a git repository, and %s is none", git->folder);
        return NULL;
    }
    if (planted_check_commondir(git) != 0)
        return NULL;
    bool is_chosen = start && !text_equal(start, "HEAD");
    /* In two steps, since a name such as :/fix takes all that follows it as a pattern. */
    const char *named = GIT(git, "rev-parse", "--quiet", "--verify", "--end-of-options",
                            is_chosen ? start : "HEAD");
    const char *head = named && *named != '^'
                           ? git_resolve(git, ARENA_CONCAT(git->arena, named, "^{commit}"))
                           : NULL;
    if (!head && is_chosen)
        err_set(git->err,
                "%s has no commit \"%s\" for the worktree to start from; name a branch, a tag or a "
                "commit that it has",
                git->folder, start);
    else if (!head)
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
static const char *make_branch(const git_t *git, const char *session, const worktree_t *worktree)
{
    const char *branch = worktree->branch;
    const char *base = worktree_check(git, branch, worktree->start);
    if (!base)
        return NULL;
    const char *commands =
        arena_printf(git->arena, "create %s %s\ncreate %s %s\n", git_ref(git, session, "base"),
                     base, worktree_ref(git, branch), base);
    git_t fed = git_fed_text(git, commands);
    return GIT(&fed, "update-ref", "--stdin") ? base : NULL;
}

/* Once the folder is gone, git drops its record of the worktree, whatever state that was in. */
static int remove_folder(const git_t *git, const char *folder)
{
    if (trash_destroy(folder, git->err) != 0)
        return -1;
    GIT(git, "worktree", "remove", "--force", "--force", folder);
    return 0;
}

const char *worktree_make(const git_t *git, const char *session, const worktree_t *worktree)
{
    const char *base = git_resolve(git, git_ref(git, session, "base"));
    if (!base && !(base = make_branch(git, session, worktree)))
        return NULL;
    const char *ref = worktree_ref(git, worktree->branch);
    const char *worktrees = file_parent(git->arena, worktree->folder);
    if (remove_folder(git, worktree->folder) != 0 ||
        (!git_resolve(git, ref) && !GIT(git, "update-ref", ref, base)) ||
        git_make_folder(git, file_parent(git->arena, worktrees), worktrees) != 0)
        return NULL;
    /* Locked, or git would prune it while the home is moved or not mounted. */
    if (!GIT(git, "worktree", "add", "--quiet", "--lock", "--reason",
             arena_printf(git->arena, "`troupe rm %s` removes it", session), worktree->folder,
             worktree->branch))
        return NULL;
    return base;
}

/* The tip of the session's branch. NULL if the branch is gone, or existed before the session. */
static const char *own_tip(const git_t *git, const char *session, const worktree_t *worktree)
{
    return git_resolve(git, git_ref(git, session, "base"))
               ? git_resolve(git, worktree_ref(git, worktree->branch))
               : NULL;
}

static const char *common_dir(const git_t *git)
{
    const char *path = GIT(git, "rev-parse", "--git-common-dir");
    return path ? file_real_folder(git->arena, git_path(git, path), git->err) : NULL;
}

int worktree_open(const git_t *git, const worktree_t *worktree, git_t *own)
{
    *own = git_in(git, worktree->folder);
    if (!file_exists(git_path(git, ".git")))
        return err_set(git->err,
                       "the repository is no longer at %s; move it back, or link that path to it. "
                       "The session's files are in %s",
                       git->folder, own->folder);
    const char *repository = common_dir(git);
    if (!repository || planted_check_commondir(git) != 0 ||
        planted_check_links(git, repository) != 0)
        return -1;
    if (!file_exists(own->folder))
        return err_set(git->err, "the worktree %s is gone; `git merge %s` takes what was committed",
                       own->folder, worktree->branch);
    if (!text_equal(repository, common_dir(own)))
        return err_set(git->err,
                       "%s is no longer a worktree of the repository at %s; if its own has moved, "
                       "move that back, and otherwise copy out the files that you want",
                       own->folder, git->folder);
    return planted_check_scripts(git, own, worktree->base);
}

int worktree_check_merged(const git_t *git, const char *session, const worktree_t *worktree,
                          contents_t *contents)
{
    *contents = (contents_t){0};
    git_t own;
    bool has_folder = file_exists(worktree->folder);
    if (has_folder && (worktree_open(git, worktree, &own) != 0 ||
                       unmerged_check_files(&own, worktree, contents) != 0))
        return -1;
    const char *tip = own_tip(git, session, worktree);
    if (tip && unmerged_check_branch(git, tip, worktree->branch) != 0)
        return -1;
    return has_folder ? unmerged_check_detached(&own, worktree->branch) : 0;
}

static bool is_before(struct timespec one, struct timespec other)
{
    return one.tv_sec != other.tv_sec ? one.tv_sec < other.tv_sec : one.tv_nsec < other.tv_nsec;
}

static void remove_empty_folders(const char *top)
{
    FTS *walk = fts_open((char *[]){(char *)top, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return;
    for (const FTSENT *entry; (entry = fts_read(walk));)
        if (entry->fts_info == FTS_DP)
            rmdir(entry->fts_path);
    fts_close(walk);
}

/* The whole folder moves in one step, and only then loses the files that the check found in git.
 * So neither a crash nor a write that comes after the check can lose a file. */
int worktree_discard(const git_t *git, const home_t *home, const char *session,
                     const worktree_t *worktree)
{
    struct timespec checked;
    clock_gettime(CLOCK_REALTIME_COARSE, &checked); /* the clock of files' times */
    contents_t contents;
    if (worktree_check_merged(git, session, worktree, &contents) != 0)
        return -1;
    if (file_exists(worktree->folder) &&
        trash_put(git->arena, home, session, worktree->folder, git->err) != 0)
        return -1;
    const char *trash = trash_path(git->arena, home, session);
    LIST_EACH (file, &contents.tracked) {
        const char *path =
            arena_printf(git->arena, "%s%s", trash, *file + strlen(worktree->folder));
        struct stat info;
        if (lstat(path, &info) == 0 && is_before(info.st_ctim, checked))
            unlink(path);
    }
    remove_empty_folders(trash);
    return worktree_remove(git, session, worktree);
}

int worktree_remove(const git_t *git, const char *session, const worktree_t *worktree)
{
    if (remove_folder(git, worktree->folder) != 0)
        return -1;
    if (!own_tip(git, session, worktree))
        return 0;
    return GIT(git, "branch", "--delete", "--force", worktree->branch) ? 0 : -1;
}
