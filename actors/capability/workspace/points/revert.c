#include "actors/capability/workspace/points/revert.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/file.h"

#include <fcntl.h>

/* A file's times come from a coarse clock, which may be this far behind the real one. */
enum { FILE_CLOCK_LAG_MS = 10 };

typedef struct {
    const shadow_t *shadow;
    bool force;
    map_t *present; /* the versions to start from; NULL for the changesets' own */
    map_t *deltas;  /* by path */
    revert_t *result;
} reverter_t;

static bool is_same(version_t one, version_t other)
{
    return text_equal(one.blob, other.blob) && one.mode == other.mode;
}

/* The blob of `ours` with the change from `base` to `theirs`. NULL on a conflict, which a file that
 * is not text always is. */
static const char *merge_text(const reverter_t *self, const char *ours, const char *base,
                              const char *theirs)
{
    const char *stage = shadow_fresh(self->shadow, "stage");
    git_t git = git_in(&self->shadow->git, stage);
    if (shadow_make_folder(self->shadow, stage) != 0)
        return NULL;
    const char *files[] = {ours, base, theirs};
    for (size_t i = 0; i < ARRAY_COUNT(files); i++)
        if (!(files[i] = GIT(&git, "unpack-file", files[i])))
            return NULL;
    const char *blob =
        GIT(&git, "merge-file", self->force ? "--theirs" : "-q", files[0], files[1], files[2])
            ? GIT(&git, "hash-object", "-w", "--no-filters", files[0])
            : NULL;
    file_remove_tree(stage);
    return blob;
}

/* Takes one change out of a version. False on a conflict. */
static bool undo(const reverter_t *self, const delta_t *change, version_t *version)
{
    version_t before = change->before;
    version_t after = change->after;
    if (text_equal(before.blob, after.blob) && (before.mode & S_IFMT) == (after.mode & S_IFMT)) {
        if (version->mode == after.mode)
            version->mode = before.mode;
        return true;
    }
    if (S_ISREG(before.mode) && S_ISREG(after.mode) && S_ISREG(version->mode)) {
        bool is_either =
            text_equal(version->blob, after.blob) || text_equal(version->blob, before.blob);
        const char *blob =
            is_either ? before.blob : merge_text(self, version->blob, after.blob, before.blob);
        *version = (version_t){blob ? blob : before.blob,
                               version->mode == after.mode ? before.mode : version->mode};
        return blob;
    }
    if (text_equal(version->blob, before.blob) &&
        (version->mode & S_IFMT) == (before.mode & S_IFMT))
        return true;
    bool is_untouched = text_equal(version->blob, after.blob);
    *version = before;
    return is_untouched;
}

/* A point of format 1 does not list what was ignored. Adds to its list the files of `to` that its
 * own .gitignore files ignore. */
static int find_ignored(const shadow_t *shadow, point_t *from, const point_t *to)
{
    arena_t *arena = shadow->git.arena;
    const char *stage = shadow_fresh(shadow, "stage");
    git_t git = git_in(&shadow->git, stage);
    str_list_t paths = {0};
    str_list_t rules = {0};
    str_list_t ignored = {0};
    point_t draft;
    if (shadow_make_folder(shadow, stage) != 0 ||
        point_open(&draft, &git, shadow_fresh(shadow, "staged"), from->id) != 0 ||
        GIT_NAMES(&draft.git, &paths, "ls-files", "-z") != 0)
        return -1;
    LIST_EACH (path, &paths)
        if (paths_is_rules(*path))
            *LIST_PUSH(arena, &rules) = *path;
    git = git_fed_names(&draft.git, &rules);
    if (!GIT(&git, "checkout-index", "-z", "--stdin") ||
        !GIT(&draft.git, "read-tree", point_files(&git, to->id)) ||
        GIT_NAMES(&draft.git, &ignored, "ls-files", "-zci", "--exclude-standard") != 0)
        return -1;
    LIST_EACH (path, &ignored)
        point_omit(from, *path, POINT_IGNORED);
    return 0;
}

/* Adds to the list `left` each of these files that no longer matches its `before` version. */
static int find_changed(reverter_t *self, const delta_list_t *files)
{
    const shadow_t *shadow = self->shadow;
    point_t draft;
    if (point_of_deltas(&draft, &shadow->git, shadow_fresh(shadow, "staged"), files, true) != 0 ||
        !GIT(&draft.git, "update-index", "-q", "--refresh"))
        return -1;
    return GIT_NAMES(&draft.git, &self->result->left, "diff-files", "--ignore-submodules=dirty",
                     "-z", "--name-only");
}

static void revert_change(reverter_t *self, point_t *to, const delta_t *change)
{
    arena_t *arena = self->shadow->git.arena;
    const char *path = change->path;
    const version_t *start = self->present ? map_get(self->present, path) : &change->after;
    if (!start && point_stat(to, path, &(struct stat){0})) {
        *LIST_PUSH(arena, &self->result->left) = path;
        return;
    }
    delta_t *delta = map_get(self->deltas, path);
    if (!delta) {
        map_put(self->deltas, path, delta = arena_alloc(arena, sizeof *delta));
        delta->path = path;
        delta->before = delta->after = start ? *start : (version_t){0};
    }
    if (!undo(self, change, &delta->after) && !self->force)
        *LIST_PUSH(arena, &self->result->conflicts) = path;
}

static bool is_before(struct statx_timestamp time, int64_t limit_ms)
{
    return time.tv_sec * SECOND_MS + time.tv_nsec / 1000000 < limit_ms - FILE_CLOCK_LAG_MS;
}

/* Whether the file is older than the changeset in which it appears, and so was moved there. Unless
 * it came from a path that points cover, as its blob would then tell, it has no other copy. */
static bool is_only_copy(const git_t *git, const delta_t *change, map_t *old_blobs, int64_t since)
{
    struct statx file;
    return change->after.blob && !map_get(old_blobs, change->after.blob) &&
           statx(AT_FDCWD, git_path(git, change->path), AT_SYMLINK_NOFOLLOW,
                 STATX_BTIME | STATX_MTIME | STATX_NLINK, &file) == 0 &&
           file.stx_mask & STATX_BTIME && file.stx_nlink == 1 && is_before(file.stx_btime, since) &&
           is_before(file.stx_mtime, since);
}

static int revert_changeset(reverter_t *self, changeset_t changeset)
{
    const git_t *git = &self->shadow->git;
    point_t from;
    point_t to;
    delta_list_t changes = {0};
    if (text_equal(changeset.from, changeset.to))
        return 0;
    if (point_adopt(&from, git, changeset.from) != 0 || point_adopt(&to, git, changeset.to) != 0 ||
        point_compare(&from, &to, &changes) != 0 ||
        (from.lacks_omitted && find_ignored(self->shadow, &from, &to) != 0))
        return -1;
    point_compare_omitted(&from, &to, &self->result->left);
    map_t *old_blobs = paths_set(git->arena, NULL);
    LIST_EACH (change, &changes)
        if (change->before.blob)
            map_put(old_blobs, change->before.blob, change);
    /* A file that a point omits may still have existed when the point was taken. */
    delta_list_t newly_omitted = {0};
    LIST_EACH (change, &changes) {
        const char *path = change->path;
        if (shadow_is_own(self->shadow, path) || (!change->before.blob && point_omits(&from, path)))
            continue;
        if (!change->after.blob && point_omits(&to, path) &&
            point_stat(&to, path, &(struct stat){0}))
            *LIST_PUSH(git->arena, &newly_omitted) = *change;
        else if (self->present && is_only_copy(git, change, old_blobs, changeset.since))
            *LIST_PUSH(git->arena, &self->result->left) = path;
        else
            revert_change(self, &to, change);
    }
    return newly_omitted.count ? find_changed(self, &newly_omitted) : 0;
}

static int revert_all(reverter_t *self, const changeset_list_t *changesets, const char *now)
{
    arena_t *arena = self->shadow->git.arena;
    self->deltas = paths_set(arena, NULL);
    *self->result = (revert_t){0};
    for (size_t i = changesets->count; i-- > 0;) {
        changeset_t changeset = changesets->items[i];
        changeset.to = changeset.to ? changeset.to : now;
        if (revert_changeset(self, changeset) != 0)
            return -1;
    }
    MAP_EACH (delta_t, delta, self->deltas, arena)
        if (!is_same(delta->before, delta->after))
            *LIST_PUSH(arena, &self->result->deltas) = *delta;
    return 0;
}

int revert_from(const shadow_t *shadow, const changeset_list_t *changesets, const char *now,
                bool force, revert_t *revert)
{
    reverter_t self = {shadow, force, .result = revert};
    point_t point;
    if (point_adopt(&point, &shadow->git, now) != 0 || !(self.present = point_versions(&point)))
        return -1;
    return revert_all(&self, changesets, now);
}

int revert_alone(const shadow_t *shadow, const changeset_list_t *changesets, const char *now,
                 revert_t *revert)
{
    return revert_all(&(reverter_t){shadow, true, .result = revert}, changesets, now);
}
