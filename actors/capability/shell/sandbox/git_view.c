/* Keeps git working in the sandbox. To git a masked file looks changed and cannot be added, and a
 * guarded ref cannot be locked. So a command gets settings, an exclude file or an index of its own.
 */
#include "actors/capability/shell/sandbox/parts.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/policy/git_files.h"
#include "proto/policy/resolve.h"
#include "proto/policy/user_files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { INDEX_SIZE_MAX = 256 * MIB, INDEX_VERSION_AT = 7, NAMES_SIZE_MAX = 200 };

static void set_config(layout_t *self, const char *const *pairs)
{
    const char *set = user_variable(self->policy, "GIT_CONFIG_COUNT");
    long count = set ? strtol(set, NULL, 10) : 0;
    for (; *pairs; pairs += 2, count++) {
        layout_set(self, arena_printf(self->arena, "GIT_CONFIG_KEY_%ld", count), pairs[0]);
        layout_set(self, arena_printf(self->arena, "GIT_CONFIG_VALUE_%ld", count), pairs[1]);
    }
    layout_set(self, "GIT_CONFIG_COUNT", arena_printf(self->arena, "%ld", count));
}

/* Troupe may write its first ref to refs/troupe while the command runs, so a later undo could not
 * tell whose the folder is. It is made now, to be masked. Git takes no notice of an empty one. */
static void guard_troupes_refs(layout_t *self, const char *common)
{
    const char *path = ARENA_CONCAT(self->arena, common, "/refs/troupe");
    if (bounds_access(&self->bounds, path) != ACCESS_GUARDED)
        return;
    int refs = open(file_parent(self->arena, path), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (refs >= 0 && mkdirat(refs, "troupe", 0777) == 0)
        mounts_add(self, MOUNT_GUARD, path, NULL);
    file_close(&refs);
}

/* `git gc` gives up if it cannot lock the refs of other worktrees, or troupe's. */
static void spare_guarded_refs(layout_t *self, const char *common)
{
    const char *worktrees = ARENA_CONCAT(self->arena, common, "/worktrees");
    const char *refs = ARENA_CONCAT(self->arena, common, "/refs/troupe");
    if (bounds_access(&self->bounds, worktrees) == ACCESS_GUARDED ||
        file_list(self->arena, refs).count)
        set_config(self, (const char *[]){"gc.reflogExpire", "never", "gc.reflogExpireUnreachable",
                                          "never", "gc.worktreePruneExpire", "never", "gc.packRefs",
                                          "false", NULL});
}

/* What is hidden in the checkout, from its top. */
static str_list_t hidden_names(const layout_t *self)
{
    str_list_t names = {0};
    LIST_EACH (bound, &self->bounds) {
        const char *below = file_below(self->policy->top, bound->path);
        if (bound->access == ACCESS_HIDDEN && below && file_exists(bound->path))
            *LIST_PUSH(self->arena, &names) = below;
    }
    return names;
}

/* Adds the hidden names to a copy of info/exclude, so that `git add .` passes over them. */
static void exclude(layout_t *self, const char *common, const str_list_t *names)
{
    const char *path = ARENA_CONCAT(self->arena, common, "/info/exclude");
    const char *real = resolve_real(self->arena, "/", path, &(err_t){0});
    bytes_t old = text_equal(real, path) ? git_content(self->arena, path) : (bytes_t){0};
    if (!old.data || bounds_access(&self->bounds, path) == ACCESS_HIDDEN)
        return;
    buf_t text = {0};
    buf_add(&text, old.data, old.size);
    LIST_EACH (name, names) {
        buf_printf(&text, "\n/");
        for (const char *at = *name; *at; at++)
            buf_printf(&text, strchr("\\*?[ ", *at) ? "\\%c" : "%c", *at == '\n' ? '?' : *at);
    }
    mounts_substitute(self, path, (bytes_t){text.data, text.size});
    buf_free(&text);
}

/* Runs git on a copy of the index, with the names as its last arguments if there are any. */
static bytes_t on_index(const layout_t *self, const char *folder, const char *index,
                        const char *command, const str_list_t *names, bytes_t input)
{
    arena_t *arena = self->arena;
    str_list_t words = {0};
    ADD_WORDS(arena, &words, "-C", self->policy->top, "--git-dir", folder, "--literal-pathspecs",
              "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null", "-c",
              "core.splitIndex=false");
    char *rest = arena_strdup(arena, command);
    for (const char *word; (word = strsep(&rest, " "));)
        *LIST_PUSH(arena, &words) = word;
    LIST_PUSH_ALL(arena, &words, names);
    return git_output(arena, str_list_vector(&words, arena),
                      ARENA_CONCAT(arena, "GIT_INDEX_FILE=", index), input);
}

/* Before version 4, an index has each path whole. */
static bool may_track(bytes_t index, const str_list_t *names)
{
    LIST_EACH (name, names)
        if (memmem(index.data, index.size, *name, strlen(*name)))
            return true;
    return index.size > INDEX_VERSION_AT && index.data[INDEX_VERSION_AT] >= 4;
}

/* A command that only looks gets an index in which the hidden files are taken to be unchanged. */
static const char *assume_unchanged(layout_t *self, const char *folder, const str_list_t *names)
{
    arena_t *arena = self->arena;
    const char *path = ARENA_CONCAT(arena, folder, "/index");
    struct stat info;
    bytes_t index;
    if (lstat(path, &info) != 0 || !S_ISREG(info.st_mode) ||
        bounds_access(&self->bounds, path) == ACCESS_HIDDEN ||
        file_read(arena, path, INDEX_SIZE_MAX, &index, &(err_t){0}) != 0 ||
        !may_track(index, names))
        return NULL;
    const char *copy = mounts_substitute(self, path, index);
    if (!copy)
        return NULL;
    /* Git uses the index's own time to decide which of its entries it may trust. */
    utimensat(AT_FDCWD, copy, (struct timespec[]){info.st_atim, info.st_mtim}, 0);
    bytes_t changed = on_index(self, folder, copy, "diff-files --name-only --ignore-submodules --",
                               names, (bytes_t){0});
    bytes_t tracked = on_index(self, folder, copy, "ls-files -z --", names, (bytes_t){0});
    if (tracked.size) {
        on_index(self, folder, copy, "update-index --assume-unchanged -z --stdin", &(str_list_t){0},
                 tracked);
        /* Otherwise `git grep` would search their blobs instead. */
        on_index(self, folder, copy, "update-index --skip-worktree -z --stdin", &(str_list_t){0},
                 tracked);
    }
    if (!changed.size)
        return NULL;
    return arena_printf(arena,
                        "Git cannot see in the sandbox that these hidden files seem to be "
                        "modified: %s",
                        text_line(arena, changed.data, NAMES_SIZE_MAX));
}

const char *git_view_add(layout_t *self, const char *command)
{
    git_folders_t git = git_folders_of(self->arena, self->policy->top);
    if (!git.own)
        return NULL;
    str_list_t names = hidden_names(self);
    if (self->read_only)
        return names.count && strstr(command, "git") ? assume_unchanged(self, git.own, &names)
                                                     : NULL;
    guard_troupes_refs(self, git.common);
    spare_guarded_refs(self, git.common);
    if (names.count)
        exclude(self, git.common, &names);
    return NULL;
}
