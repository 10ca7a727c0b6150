#include "actors/capability/workspace/new_worktree.h"

#include "actors/capability/workspace/git/paths.h"
#include "actors/capability/workspace/points/seed.h"
#include "actors/capability/workspace/points/shadow.h"
#include "actors/capability/workspace/worktrees/fill.h"
#include "actors/capability/workspace/worktrees/submodules.h"
#include "actors/capability/workspace/worktrees/worktree.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/session/session.h"

/* It is only for a notice, so what git cannot say is left out. A submodule's own config could have
 * git run any program, so its files are not looked at. */
static paths_t list_uncommitted(const git_t *git)
{
    str_list_t entries = {0};
    git_t unfiltered;
    if (git_unfiltered(git, &unfiltered) == 0)
        GIT_NAMES(&unfiltered, &entries, "status", "-z", "--porcelain", "--no-renames",
                  "--untracked-files=normal", "--ignore-submodules=dirty");
    str_list_t paths = {0};
    LIST_EACH (entry, &entries) {
        const char *path = *entry + strlen("?? ");
        if (!text_equal(path, INCLUDES)) /* which holds whether or not it is committed */
            *LIST_PUSH(git->arena, &paths) = path;
    }
    return paths_summary(git->arena, paths);
}

int new_worktree_check(git_job_t *job)
{
    const check_worktree_msg_t *check = &job->request->check_worktree;
    const char *branch = check->name ? session_branch(job->arena, check->name) : NULL;
    const char *commit = worktree_check(&job->git, branch, check->base);
    if (commit && check->base)
        job->reply = (msg_t){MSG_WORKTREE_CHECKED,
                             .worktree_checked = {commit, list_uncommitted(&job->git)}};
    return commit ? 0 : -1;
}

static const char *make_plain(git_job_t *job, const git_t *filler)
{
    const worktree_t *worktree = &job->session->worktree;
    const char *base = worktree_make(&job->git, job->session->id, worktree);
    git_t own = git_in(filler, worktree->folder);
    return base && submodules_fill(&own, filler->folder, base, &job->notes) == 0 &&
                   fill_included(filler, worktree->folder, &job->notes) == 0
               ? base
               : NULL;
}

/* Whether the source's files in this submodule differ from the fork's. They are read through the
 * fork's repository, since the config of their own could have git run any program. */
static bool differs_in_source(const git_t *inner, const char *source)
{
    const char *git_dir = GIT(inner, "rev-parse", "--absolute-git-dir");
    if (!git_dir || !file_exists(ARENA_CONCAT(inner->arena, source, ".git")))
        return false;
    git_t git = git_with(inner, "GIT_DIR", git_dir);
    git = git_with(&git, "GIT_WORK_TREE", source);
    return !text_equal(
        GIT(&git, "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=all"),
        "");
}

static void note_left(git_job_t *job, const git_t *own, const str_list_t *left)
{
    str_list_t names = {0};
    LIST_EACH (name, left) {
        git_t inner = git_in(own, git_path(own, *name));
        if (!file_exists(ARENA_CONCAT(job->arena, inner.folder, ".git")) ||
            differs_in_source(&inner,
                              ARENA_CONCAT(job->arena, job->session->worktree.source, "/", *name)))
            *LIST_PUSH(job->arena, &names) = *name;
    }
    str_list_sort(&names);
    if (names.count)
        *LIST_PUSH(job->arena, &job->notes) = ARENA_CONCAT(
            job->arena,
            "Restore points hold no large file, nested repository or change in a submodule, so "
            "these are missing, or are as they were committed: ",
            paths_line(job->arena, &names));
}

/* A model may have written the commit as well as the point, so nothing is fetched for it. A
 * submodule that the user's checkout lacks may be in the source's. */
static int fill_seeded(git_job_t *job, const git_t *filler, const char *private)
{
    const worktree_t *worktree = &job->session->worktree;
    const char *index = ARENA_CONCAT(job->arena, private, "/seed-index");
    const char *folder = file_real_folder(job->arena, worktree->folder, &job->err);
    if (!folder)
        return -1;
    git_t own = git_in(filler, folder);
    str_list_t left = {0};
    int result = seed_apply(&own, git_job_shadow(job->arena, job->home, worktree->source),
                            worktree->seed, index, &left);
    unlink(index);
    if (result != 0 || submodules_fill(&own, filler->folder, NULL, &(str_list_t){0}) != 0 ||
        submodules_fill(&own, worktree->source, NULL, &job->notes) != 0)
        return -1;
    note_left(job, &own, &left);
    return fill_included(filler, folder, &job->notes);
}

/* Both the fork's client and its first turn may ask for it, and by then it may have been worked in,
 * or its source be gone. So a file in its private folder has the base once it is whole. */
static const char *make_seeded(git_job_t *job, const git_t *filler)
{
    const worktree_t *worktree = &job->session->worktree;
    const char *private = git_job_shadow(job->arena, job->home, worktree->folder);
    const char *mark = ARENA_CONCAT(job->arena, private, "/" SHADOW_SEEDED);
    bytes_t made;
    if (file_read(job->arena, mark, KIB, &made, &job->err) == 0)
        return made.data;
    git_t git;
    file_remove_tree(private);
    if (git_make_folder(filler, job->home->folder, private) != 0 ||
        git_unfiltered(filler, &git) != 0)
        return NULL;
    git = git_with(&git, "GIT_ALLOW_PROTOCOL", "");
    git_t uncut = git;
    uncut.cancelled = NULL;
    const char *base = worktree_make(&uncut, job->session->id, worktree);
    return base && fill_seeded(job, &git, private) == 0 &&
                   file_save(mark, (bytes_t){base, strlen(base)}, &job->err) == 0
               ? base
               : NULL;
}

int new_worktree_make(git_job_t *job)
{
    if (git_job_require_env(job) != 0)
        return -1;
    job->git.for_user = true;
    git_t filler = job->git;
    filler.cancelled = &job->cancelled;
    const char *base =
        job->session->worktree.seed ? make_seeded(job, &filler) : make_plain(job, &filler);
    job->event = (event_t){EVENT_WORKTREE_MADE, .worktree_made = {base}};
    LIST_EACH (note, &job->notes)
        *note = text_repaired(job->arena, *note, strlen(*note));
    return base ? git_job_keep_cwd(job) : -1;
}
