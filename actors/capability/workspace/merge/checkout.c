/* The one step that touches the user's checkout: a fast-forward, which can be repeated. */
#include "actors/capability/workspace/merge/parts.h"

#include "proto/base/text.h"
#include "proto/os/file.h"

#include <sys/stat.h>

int checkout_check_unlocked(const git_t *git, const char *branch)
{
    const char *const files[] = {"index", "HEAD", "ORIG_HEAD", branch};
    for (size_t i = 0; i < ARRAY_COUNT(files); i++) {
        const char *lock = git_file(git, arena_printf(git->arena, "%s.lock", files[i]));
        if (lock && file_exists(lock))
            return err_set(git->err,
                           "%s exists, so a git is at work there or one was cut short; if none is "
                           "running, remove that file, and merge again",
                           lock);
    }
    return 0;
}

/* The files that an interrupted fast-forward wrote would be in the way of the next. Those that are
 * whole are staged, and those that it left empty are removed. Any other may be the user's. */
static int adopt_written(const merge_t *self, const char *head, const char *next)
{
    git_t aside = self->user;
    str_list_t changed = {0};
    str_list_t differing = {0};
    str_list_t whole = {0};
    if (GIT_NAMES(&self->user, &changed, "diff-tree", "-r", "--name-only", "--diff-filter=d", "-z",
                  head, next) != 0 ||
        merge_read_aside(self, &aside, next) != 0 ||
        !GIT(&aside, "update-index", "-q", "--refresh") ||
        GIT_NAMES(&aside, &differing, "diff-files", "--name-only", "-z") != 0)
        return -1;
    map_t *differs = paths_set(self->arena, &differing);
    LIST_EACH (name, &changed) {
        const char *path = git_path(&self->user, *name);
        struct stat info;
        if (lstat(path, &info) != 0 || S_ISDIR(info.st_mode))
            continue;
        if (!map_get(differs, *name))
            *LIST_PUSH(self->arena, &whole) = *name;
        else if (info.st_size == 0)
            unlink(path);
    }
    git_t fed = git_fed_names(&self->user, &whole);
    return GIT(&fed, "update-index", "--add", "--replace", "-z", "--stdin") ? 0 : -1;
}

const char *checkout_status(const git_t *git)
{
    git_t quiet = *git;
    quiet.err = &(err_t){0};
    return GIT(&quiet, "status", "--porcelain", "--untracked-files=all",
               "--ignore-submodules=dirty");
}

int checkout_fast_forward(merge_t *self, const char *head, const char *next)
{
    const git_t *user = &self->user;
    /* Hooks take time, in which the user may have gone on. */
    if (!text_equal(GIT(user, "symbolic-ref", "--quiet", "HEAD"), self->progress.target) ||
        !text_equal(git_resolve(user, "HEAD"), head))
        return err_set(self->err, "%s has left %s or moved it meanwhile; merge again", user->folder,
                       merge_target_name(self));
    bool was_writing = self->progress.writing;
    if (was_writing && adopt_written(self, head, next) != 0)
        return -1;
    const char *before = checkout_status(user);
    self->progress.writing = true;
    if (merge_save_progress(self) != 0) {
        self->progress.writing = was_writing;
        return -1;
    }
    git_t hooked = merge_with_hooks(self, user);
    if (GIT(&hooked, "merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore",
            "--no-squash", "--no-verify-signatures", next))
        return 0;
    if (!text_equal(before, checkout_status(user)))
        return -1;
    self->progress.writing = was_writing;
    return err_wrap(self->err,
                    "%s did not take it; if something of yours is in the way, commit, stash or "
                    "move that, and merge again",
                    user->folder);
}
