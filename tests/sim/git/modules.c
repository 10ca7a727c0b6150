/* The functions of `workspace` that walk a checkout, stat its files or pack them into a point. Here
 * a checkout has only plain files, none of them ignored, and no submodule. */
#include "tests/sim/git/repository.h"

#include "actors/capability/workspace/changes/changes.h"
#include "actors/capability/workspace/points/point.h"
#include "actors/capability/workspace/points/seed.h"
#include "actors/capability/workspace/points/snapshot.h"
#include "actors/capability/workspace/worktrees/fill.h"
#include "actors/capability/workspace/worktrees/planted.h"
#include "actors/capability/workspace/worktrees/submodules.h"
#include "actors/capability/workspace/worktrees/unmerged.h"
#include "proto/base/text.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

/* Points. The `id` of a draft says what it holds so far. */

WRAPPER(shadow_open);
int __wrap_shadow_open(shadow_t *self, git_job_t *job)
{
    const checkout_t *checkout = checkout_at(job->git.folder);
    if (!checkout)
        return err_set(&job->err, "%s is not a git repository", job->git.folder);
    *self = (shadow_t){.user = job->git,
                       .git = git_with(&job->git, "GIT_DIR", job->shadow),
                       .folder = job->shadow,
                       .head = commit_named(checkout, "HEAD")->id};
    return 0;
}

WRAPPER(snapshot_take);
const char *__wrap_snapshot_take(const shadow_t *shadow, str_list_t *large)
{
    if (large)
        *large = (str_list_t){0};
    if (!git_meets_fault(shadow->git.lock, true))
        return lines_id(checkout_at(shadow->git.folder)->files);
    err_set(shadow->git.err, DISK_IS_FULL);
    return NULL;
}

WRAPPER(point_adopt);
int __wrap_point_adopt(point_t *self, const git_t *git, const char *point)
{
    __real_point_adopt(self, git, NULL);
    self->id = point ? point : lines_id(0);
    return 0;
}

WRAPPER(point_open);
int __wrap_point_open(point_t *self, const git_t *git, const char *index, const char *point)
{
    return __wrap_point_adopt(self, git, point);
}

WRAPPER(point_close);
const char *__wrap_point_close(point_t *self)
{
    return self->id;
}

static version_t version_in(const point_t *point, int file)
{
    lines_t lines = lines_of(NULL, point->id) & file_lines(file);
    return lines ? (version_t){lines_id(lines), S_IFREG | 0644} : (version_t){0};
}

static void put_file(point_t *draft, const char *path, lines_t lines)
{
    lines_t mask = file_lines(*path - *file_name(0));
    draft->id = lines_id((lines_of(NULL, draft->id) & ~mask) | (lines & mask));
}

WRAPPER(point_versions);
map_t *__wrap_point_versions(const point_t *self)
{
    map_t *versions = paths_set(self->git.arena, NULL);
    for (int file = 0; file < FILE_COUNT; file++) {
        version_t *version = arena_alloc(self->git.arena, sizeof *version);
        *version = version_in(self, file);
        if (version->blob)
            map_put(versions, file_name(file), version);
    }
    return versions;
}

WRAPPER(point_compare);
int __wrap_point_compare(const point_t *from, const point_t *to, delta_list_t *deltas)
{
    for (int file = 0; file < FILE_COUNT; file++) {
        delta_t delta = {file_name(file), version_in(from, file), version_in(to, file)};
        if (!text_equal(delta.before.blob, delta.after.blob))
            *LIST_PUSH(from->git.arena, deltas) = delta;
    }
    return 0;
}

WRAPPER(point_stat);
bool __wrap_point_stat(point_t *self, const char *path, struct stat *status)
{
    lines_t lines = checkout_at(self->git.folder)->files & file_lines(*path - *file_name(0));
    *status = (struct stat){.st_mode = S_IFREG | 0644, .st_size = __builtin_popcountll(lines)};
    return lines;
}

WRAPPER(point_record);
int __wrap_point_record(point_t *self, const str_list_t *paths)
{
    LIST_EACH (path, paths)
        put_file(self, *path, checkout_at(self->git.folder)->files);
    return 0;
}

WRAPPER(point_apply);
int __wrap_point_apply(point_t *self, const delta_list_t *deltas)
{
    LIST_EACH (delta, deltas)
        put_file(self, delta->path, delta->after.blob ? lines_of(NULL, delta->after.blob) : 0);
    return 0;
}

WRAPPER(point_of_deltas);
int __wrap_point_of_deltas(point_t *self, const git_t *git, const char *index,
                           const delta_list_t *deltas, bool before)
{
    __wrap_point_adopt(self, git, NULL);
    LIST_EACH (delta, deltas) {
        const char *blob = before ? delta->before.blob : delta->after.blob;
        put_file(self, delta->path, blob ? lines_of(NULL, blob) : 0);
    }
    return 0;
}

WRAPPER(changes_incoming);
int __wrap_changes_incoming(const shadow_t *shadow, const session_t *session,
                            comparison_t *comparison)
{
    const checkout_t *own = checkout_at(shadow->git.folder);
    const commit_t *base = commit_base(commit_named(own, "HEAD"), commit_named(own, MAIN_BRANCH));
    *comparison = (comparison_t){shadow->git, base->id, .to = lines_id(own->files)};
    return 0;
}

/* New worktrees. */

WRAPPER(seed_apply);
int __wrap_seed_apply(const git_t *own, const char *points, const char *point, const char *index,
                      str_list_t *left)
{
    DEMAND(points_have(points, NULL, point), "G32: the restore point %s is gone", point);
    checkout_at(own->folder)->files = lines_of(NULL, point);
    git_meets_fault(own->lock, false);
    return 0;
}

WRAPPER(submodules_fill);
int __wrap_submodules_fill(const git_t *checkout, const char *donor, const char *vouched,
                           str_list_t *notes)
{
    return 0;
}

WRAPPER(fill_checkout);
int __wrap_fill_checkout(const git_t *user, const char *folder, str_list_t *notes)
{
    return 0;
}

WRAPPER(fill_included);
int __wrap_fill_included(const git_t *user, const char *folder, str_list_t *notes)
{
    return 0;
}

WRAPPER(fill_list_included);
int __wrap_fill_list_included(const git_t *user, str_list_t *names)
{
    return 0;
}

/* What a worktree holds. */

WRAPPER(unmerged_copy_index);
int __wrap_unmerged_copy_index(git_t *git, const char *path)
{
    *git = git_with(git, "GIT_INDEX_FILE", path);
    return 0;
}

WRAPPER(unmerged_check_committable);
int __wrap_unmerged_check_committable(const git_t *own, const worktree_t *worktree)
{
    return checkout_at(own->folder)->merge_head ? err_set(own->err, "a merge is under way") : 0;
}

WRAPPER(unmerged_check_files);
int __wrap_unmerged_check_files(const git_t *own, const worktree_t *worktree, contents_t *contents)
{
    const checkout_t *checkout = checkout_at(own->folder);
    return checkout->files == lines_of(checkout, "HEAD")
               ? 0
               : err_set(own->err, "%s has changes that are " UNMERGED, own->folder);
}

WRAPPER(unmerged_check_branch);
int __wrap_unmerged_check_branch(const git_t *git, const char *tip, const char *branch)
{
    return lines_of(NULL, tip) & ~repository_landed()
               ? err_set(git->err, "%s has commits that are " UNMERGED, branch)
               : 0;
}

WRAPPER(unmerged_check_nested);
int __wrap_unmerged_check_nested(const git_t *own, const worktree_t *worktree)
{
    return 0;
}

WRAPPER(unmerged_check_detached);
int __wrap_unmerged_check_detached(const git_t *own, const char *branch)
{
    return 0;
}

WRAPPER(planted_check_commondir);
int __wrap_planted_check_commondir(const git_t *user)
{
    return 0;
}

WRAPPER(planted_check_links);
int __wrap_planted_check_links(const git_t *git, const char *git_dir)
{
    return 0;
}

WRAPPER(planted_check_scripts);
int __wrap_planted_check_scripts(const git_t *user, const git_t *own, const char *base)
{
    return 0;
}

// NOLINTEND(misc-unused-parameters)
