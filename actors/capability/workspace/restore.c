#include "actors/capability/workspace/restore.h"

#include "actors/capability/workspace/point.h"
#include "proto/base/file.h"
#include "proto/base/text.h"

#include <dirent.h>
#include <inttypes.h>
#include <string.h>

#define ANY_CHANGE "ADMT"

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

/* The files of `now` that the point's own rules ignore. */
static int find_ignored_then(const shadow_t *shadow, const char *now, const char *point,
                             str_list_t *ignored)
{
    arena_t *arena = shadow->git.arena;
    const char *stage = shadow_fresh(shadow, "stage");
    git_t git = git_in(&shadow->git, stage);
    str_list_t paths = {0};
    str_list_t rules = {0};
    point_t draft;
    if (file_make_folder(stage, 0700, git.err) != 0 ||
        point_open(&draft, &git, shadow_fresh(shadow, "staged"), point) != 0 ||
        GIT_NAMES(&draft.git, &paths, "ls-files", "-z") != 0)
        return -1;
    LIST_EACH (path, &paths)
        if (paths_is_rules(*path))
            *LIST_PUSH(arena, &rules) = *path;
    git = git_fed(&draft.git, git_pack(arena, &rules));
    if (!GIT(&git, "checkout-index", "-z", "--stdin") ||
        !GIT(&draft.git, "read-tree", point_files(&git, now)) ||
        GIT_NAMES(&draft.git, ignored, "ls-files", "-zci", "--exclude-standard") != 0)
        return -1;
    *ignored = paths_less(arena, ignored, &paths);
    return 0;
}

int restore_plan(const shadow_t *shadow, const char *point, plan_t *plan)
{
    const git_t *git = &shadow->git;
    const char *now = shadow_snapshot(shadow);
    str_list_t changed = {0};
    str_list_t added = {0};
    if (!now || point_changes(git, now, point, ANY_CHANGE, &changed) != 0 ||
        point_changes(git, now, point, "A", &added) != 0)
        return -1;
    str_list_t obstacles = {0};
    LIST_EACH (path, &added)
        if (add_obstacles(git, *path, &obstacles) != 0)
            return -1;

    /* That the point lacks a file which was ignored does not mean that it was not there. */
    bool rules_differ = false;
    LIST_EACH (path, &changed)
        rules_differ |= paths_is_rules(*path);
    str_list_t spared = {0};
    if (rules_differ && find_ignored_then(shadow, now, point, &spared) != 0)
        return -1;
    spared = paths_less(git->arena, &spared, &obstacles);
    plan->saved = amend(shadow, now, &obstacles);
    plan->goal = plan->saved ? amend(shadow, point, &spared) : NULL;
    return plan->goal ? 0 : -1;
}

static const char *name_of(const shadow_t *shadow, int64_t seq, const char *part)
{
    return arena_printf(shadow->git.arena, "rewind-%" PRId64 "-%s", seq, part);
}

bool restore_recall(const shadow_t *shadow, const char *session, int64_t seq, plan_t *plan)
{
    const git_t *git = &shadow->user;
    plan->saved = git_resolve(git, git_ref(git, session, name_of(shadow, seq, "saved")));
    plan->goal = git_resolve(git, git_ref(git, session, name_of(shadow, seq, "goal")));
    return plan->saved && plan->goal;
}

int restore_remember(const shadow_t *shadow, const char *session, int64_t seq, const plan_t *plan)
{
    return shadow_keep(shadow, session, NULL, plan->saved) == 0 &&
                   shadow_keep(shadow, session, name_of(shadow, seq, "goal"), plan->goal) == 0
               ? shadow_keep(shadow, session, name_of(shadow, seq, "saved"), plan->saved)
               : -1;
}

/* A file that is as in neither point is the user's doing, unless it is gone or empty, as git leaves
 * the one that it was writing when it died. Gives what is then to be saved, or NULL. */
static const char *save_edits(const shadow_t *shadow, point_t *draft, const char *now,
                              const plan_t *plan)
{
    const git_t *git = &shadow->git;
    str_list_t moved = {0};
    str_list_t unfinished = {0};
    if (point_changes(git, plan->saved, now, ANY_CHANGE, &moved) != 0 ||
        point_changes(git, now, plan->goal, ANY_CHANGE, &unfinished) != 0)
        return NULL;
    str_list_t finished = paths_less(git->arena, &moved, &unfinished);
    str_list_t strange = paths_less(git->arena, &moved, &finished);
    str_list_t edited = {0};
    LIST_EACH (path, &strange) {
        struct stat status;
        if (point_look(draft, *path, &status) && status.st_size)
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
    if (point_changes(git, plan->saved, plan->goal, ANY_CHANGE, &paths) != 0 ||
        point_adopt(&goal, git, plan->goal) != 0 ||
        point_open(&draft, git, shadow_fresh(shadow, "restored"), plan->saved) != 0 ||
        point_record(&draft, &paths) != 0)
        return -1;
    const char *now = point_close(&draft);
    plan_t latest = {now ? save_edits(shadow, &draft, now, plan) : NULL, plan->goal};
    if (!latest.saved || (!text_equal(latest.saved, plan->saved) &&
                          restore_remember(shadow, session, seq, &latest) != 0))
        return -1;
    *plan = latest;

    /* Git writes nothing if one of the files has changed since it was recorded. It only warns of
     * one that it cannot remove. */
    const char *const *args =
        GIT_ARGS("read-tree", "-m", "-u", point_files(git, now), point_files(git, plan->goal));
    captured_t result;
    if (git_run(&draft.git, args, MIB, &result) != 0)
        return -1;
    if (result.exit || strstr(result.errors, "unable to unlink"))
        return git_failed(git, *args, &result);
    return point_set_modes(&goal, &draft, &paths);
}
