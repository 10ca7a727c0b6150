#include "actors/capability/workspace/points/restore.h"

#include "actors/capability/workspace/points/snapshot.h"
#include "proto/base/text.h"
#include "proto/os/file.h"

#include <dirent.h>
#include <inttypes.h>
#include <string.h>

/* The point, with these paths as they are on disk; or NULL. */
static const char *amend(const shadow_t *shadow, const char *point, const str_list_t *paths)
{
    if (!paths->count)
        return point;
    point_t draft;
    return point_open(&draft, &shadow->git, shadow_fresh(shadow, "amended"), point) == 0 &&
                   point_record(&draft, paths) == 0
               ? point_close(&draft)
               : NULL;
}

/* Adds all in a folder that must make way for a file. */
static int add_contents(const git_t *git, const char *top, str_list_t *paths)
{
    str_list_t folders = {0};
    *LIST_PUSH(git->arena, &folders) = top;
    while (folders.count) {
        const char *folder = folders.items[--folders.count];
        if (file_exists(git_path(git, arena_printf(git->arena, "%s/.git", folder))))
            return err_set(git->err, "the repository at %s is in the way; move it, and try again",
                           folder);
        DIR *listing = opendir(git_path(git, folder));
        if (!listing)
            return err_errno(git->err, "cannot read %s, which is in the way", folder);
        for (const struct dirent *entry; (entry = readdir(listing));) {
            const char *path = arena_printf(git->arena, "%s/%s", folder, entry->d_name);
            struct stat status;
            if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, "..") ||
                lstat(git_path(git, path), &status) != 0)
                continue;
            str_list_t *list = S_ISDIR(status.st_mode) ? &folders : paths;
            *LIST_PUSH(git->arena, list) = path;
        }
        closedir(listing);
    }
    return 0;
}

/* Adds what would be lost if a file were put at this path: what is there, or a file on the way. */
static int add_obstacles(const git_t *git, const char *path, str_list_t *paths)
{
    for (const char *end = strchrnul(path, '/');; end = strchrnul(end + 1, '/')) {
        const char *start = arena_copy(git->arena, path, (size_t)(end - path));
        struct stat status;
        if (lstat(git_path(git, start), &status) != 0)
            return 0;
        if (!S_ISDIR(status.st_mode)) {
            *LIST_PUSH(git->arena, paths) = start;
            return 0;
        }
        if (!*end)
            return add_contents(git, path, paths);
    }
}

/* Finds what blocks a file that must be restored, and is not itself to be removed. */
static int find_obstacles(const git_t *git, const delta_list_t *deltas, str_list_t *obstacles)
{
    str_list_t leaving = {0};
    LIST_EACH (delta, deltas) {
        if (!delta->after.blob)
            *LIST_PUSH(git->arena, &leaving) = delta->path;
        else if (!delta->before.blob && add_obstacles(git, delta->path, obstacles) != 0)
            return -1;
    }
    *obstacles = paths_less(git->arena, obstacles, &leaving);
    return 0;
}

static int refuse(const git_t *git, const char *trouble, str_list_t paths)
{
    paths_t some = paths_summary(git->arena, paths);
    return err_set(git->err, "%s: %s; --force drops that, and --undo then brings it back", trouble,
                   paths_line(git->arena, &some.names));
}

int restore_plan(const shadow_t *shadow, const changeset_list_t *changesets, bool force,
                 plan_t *plan)
{
    const git_t *git = &shadow->git;
    const revert_t *revert = &plan->revert;
    const char *now = snapshot_take(shadow, NULL);
    str_list_t obstacles = {0};
    if (!now || revert_from(shadow, changesets, now, force, &plan->revert) != 0 ||
        find_obstacles(git, &revert->deltas, &obstacles) != 0)
        return -1;
    if (revert->conflicts.count)
        return refuse(git, "a later change overlaps what is to be taken back in",
                      revert->conflicts);
    if (obstacles.count && !force)
        return refuse(git, "a file must come back where there is now", obstacles);

    point_t draft;
    if (!(plan->saved = amend(shadow, now, &obstacles)) ||
        point_open(&draft, git, shadow_fresh(shadow, "amended"), plan->saved) != 0 ||
        point_drop(&draft, &obstacles) != 0 || point_apply(&draft, &revert->deltas) != 0)
        return -1;
    plan->goal = point_close(&draft);
    return plan->goal ? 0 : -1;
}

static const char *ref_of(const git_t *git, const char *session, int64_t seq, const char *part)
{
    return git_ref(git, session, arena_printf(git->arena, "rewind-%" PRId64 "-%s", seq, part));
}

bool restore_recall(const shadow_t *shadow, const char *session, int64_t seq, plan_t *plan)
{
    const git_t *git = &shadow->git;
    plan->saved = git_resolve(git, ref_of(git, session, seq, "saved"));
    plan->goal = git_resolve(git, ref_of(git, session, seq, "goal"));
    return plan->saved && plan->goal;
}

int restore_remember(const shadow_t *shadow, const char *session, int64_t seq, const plan_t *plan)
{
    const git_t *git = &shadow->git;
    return shadow_keep(shadow, ref_of(git, session, seq, "goal"), plan->goal) == 0
               ? shadow_keep(shadow, ref_of(git, session, seq, "saved"), plan->saved)
               : -1;
}

/* A file that matches neither point was edited by the user, unless it is missing or empty, as a
 * killed git leaves the file it was writing. Returns the point to save, with those edits, or
 * NULL. */
static const char *save_edits(const shadow_t *shadow, point_t *draft, const char *now,
                              const plan_t *plan)
{
    const git_t *git = &shadow->git;
    str_list_t moved = {0};
    str_list_t unfinished = {0};
    if (point_changes(git, plan->saved, now, &moved) != 0 ||
        point_changes(git, now, plan->goal, &unfinished) != 0)
        return NULL;
    str_list_t finished = paths_less(git->arena, &moved, &unfinished);
    str_list_t strange = paths_less(git->arena, &moved, &finished);
    str_list_t edited = {0};
    LIST_EACH (path, &strange) {
        struct stat status;
        if (point_stat(draft, *path, &status) && status.st_size)
            *LIST_PUSH(git->arena, &edited) = *path;
    }
    return amend(shadow, plan->saved, &edited);
}

int restore_apply(const shadow_t *shadow, const char *session, int64_t seq, plan_t *plan)
{
    const git_t *git = &shadow->git;
    str_list_t paths = {0};
    point_t goal;
    point_t draft;
    if (point_changes(git, plan->saved, plan->goal, &paths) != 0 ||
        point_adopt(&goal, git, plan->goal) != 0 ||
        point_open(&draft, git, shadow_fresh(shadow, "restored"), plan->saved) != 0 ||
        point_record(&draft, &paths) != 0)
        return -1;
    const char *now = point_close(&draft);
    plan_t latest = *plan;
    latest.saved = now ? save_edits(shadow, &draft, now, plan) : NULL;
    if (!latest.saved || (!text_equal(latest.saved, plan->saved) &&
                          restore_remember(shadow, session, seq, &latest) != 0))
        return -1;
    *plan = latest;

    /* Git writes nothing if one of the files has changed since it was recorded. It only warns of
     * one that it cannot remove. */
    const char *const *args =
        GIT_ARGS("read-tree", "-m", "-u", point_files(git, now), point_files(git, plan->goal));
    captured_t result;
    draft.git.for_user = true;
    /* A task may put a link in a folder's place after git has looked at it. */
    const char *writable[] = {git->folder, shadow->folder};
    if (git->untrusted.count)
        draft.git.writable = (str_list_t){.items = writable, .count = ARRAY_COUNT(writable)};
    if (git_run(&draft.git, args, MIB, &result) != 0)
        return -1;
    if (result.exit || strstr(result.errors, "unable to unlink"))
        return git_failed(git, *args, &result);
    return point_set_modes(&goal, &draft, &paths);
}
