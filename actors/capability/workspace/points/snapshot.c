#include "actors/capability/workspace/points/snapshot.h"

#include "actors/capability/workspace/points/borrow.h"
#include "actors/capability/workspace/points/objects.h"
#include "actors/capability/workspace/points/point.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/os/file.h"

#include <time.h>
#include <unistd.h>

enum {
    SETTLED_AFTER_S = 2,
    /* Of the repositories in a checkout, how many are watched for changes. Each takes a git. */
    NESTED_COUNT_MAX = 100,
    /* Git tries each path that it is given on each file that it has. */
    PATHSPEC_COUNT_MAX = 32,
};

/* The memo that is saved beside the private index. Git compares times by the second, and could
 * miss a chmod of a file that had just changed, so such files are listed as `recent` and checked
 * again. So are files that are tracked, ignored and absent, whose return git would miss. `omitted`
 * is a hash of the point's list of omitted paths, and `scattered` says that those are many. */
#define MEMO_FIELDS(F)                                                                             \
    F(str, point, REQUIRED)                                                                        \
    F(str, stamp, REQUIRED)                                                                        \
    F(str, omitted, REQUIRED) F(str_list, recent, ALWAYS) F(flag, scattered, OPTIONAL)
PRIVATE_RECORD(memo, MEMO_FIELDS);

/* How the checkout differs from the private index. */
typedef struct {
    const shadow_t *shadow;
    const point_t *borrowed; /* the draft to go on from, if the index is a copy of the user's */
    str_list_t indexed;      /* paths that the index has, and that may have changed */
    str_list_t added;        /* paths that it lacks */
    point_t omissions;       /* a point with no files, for its list of what is left out */
    str_list_t large;
    str_list_t absent; /* files that are gone, and that the user tracks in spite of a rule */
    map_t *tracked;    /* by the user; listed only once there is a large file */
    int nested_count;
} survey_t;

static void describe_file(buf_t *out, const struct stat *status)
{
    buf_printf(out, "%o:%jd:%jd.%ld", status->st_mode, (intmax_t)status->st_size,
               (intmax_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
}

/* Another repository's files are listed by our git directory, since its own config could run any
 * program. */
static void describe_repository(survey_t *self, const char *folder, buf_t *out)
{
    git_t git = git_in(&self->shadow->git, folder);
    git = git_with(&git, "GIT_INDEX_FILE", shadow_path(self->shadow, "no-index"));
    git.err = &(err_t){0};
    str_list_t names = {0};
    if (self->nested_count++ < NESTED_COUNT_MAX)
        GIT_NAMES(&git, &names, "ls-files", "-zo", "--exclude-standard");
    LIST_EACH (name, &names) {
        const char *path = ARENA_CONCAT(git.arena, folder, *name);
        struct stat status;
        buf_puts(out, *name);
        if (text_ends(path, "/"))
            describe_repository(self, path, out);
        else if (lstat(path, &status) == 0)
            describe_file(out, &status);
    }
}

static void omit_described(survey_t *self, const char *path, buf_t *description)
{
    arena_t *arena = self->shadow->git.arena;
    point_omit(&self->omissions, path, hash_bytes(arena, buf_text(description), description->size));
    buf_free(description);
}

/* The files and whole folders that the index lacks, ignored or not. Git leaves out a folder that
 * has taken the place of a file. */
static int list_unindexed(const survey_t *self, str_list_t *unindexed)
{
    const git_t *git = &self->shadow->git;
    LIST_EACH (path, &self->indexed) {
        struct stat status;
        if (lstat(git_path(git, *path), &status) == 0 && S_ISDIR(status.st_mode))
            *LIST_PUSH(git->arena, unindexed) = *path;
    }
    return GIT_NAMES(git, unindexed, "ls-files", "-zo", "--directory");
}

/* `git status` would look at every file of the index once more, and name it. So it is asked only
 * about the paths that the index lacks, unless those are many. */
static int ask_status(const survey_t *self, bool is_scattered, str_list_t *entries)
{
    git_t git = git_with(&self->shadow->git, "GIT_LITERAL_PATHSPECS", "1");
    str_list_t unindexed = {0};
    if (!is_scattered && list_unindexed(self, &unindexed) != 0)
        return -1;
    if (!is_scattered && !unindexed.count)
        return 0;
    str_list_t args =
        git_arg_list(git.arena, GIT_ARGS("status", "-z", "--porcelain", "--no-renames",
                                         "--ignore-submodules=dirty", "--untracked-files=all",
                                         "--ignored=matching", "--"));
    if (unindexed.count <= PATHSPEC_COUNT_MAX)
        LIST_PUSH_ALL(git.arena, &args, &unindexed);
    return git_names(&git, entries, str_list_vector(&args, git.arena));
}

static int list_untracked(survey_t *self, bool is_scattered)
{
    const git_t *git = &self->shadow->git;
    str_list_t entries = {0};
    if (ask_status(self, is_scattered, &entries) != 0)
        return -1;
    LIST_EACH (entry, &entries) {
        const char *path = *entry + strlen("?? ");
        if (!strchr("?!", **entry) || shadow_is_own(self->shadow, path))
            continue;
        if (**entry == '!') {
            point_omit(&self->omissions, path, POINT_IGNORED);
        } else if (text_ends(path, "/")) {
            buf_t description = {0};
            describe_repository(self, git_path(git, path), &description);
            omit_described(self, path, &description);
        } else {
            *LIST_PUSH(git->arena, &self->added) = path;
        }
    }
    return 0;
}

/* Git overlooks a repository that was made in a folder whose files the index has. Those files stay
 * covered, and only the .git is omitted. */
static int list_overlooked(survey_t *self, const char *last_point)
{
    const git_t *git = &self->shadow->git;
    str_list_t folders = {0};
    if (last_point && GIT_NAMES(git, &folders, "ls-tree", "-rdz", "--name-only",
                                point_files(git, last_point)) != 0)
        return -1;
    LIST_EACH (folder, &folders) {
        const char *path = ARENA_CONCAT(git->arena, *folder, "/.git/");
        if (file_exists(git_path(git, path)))
            point_omit(&self->omissions, path, "repository");
    }
    return 0;
}

/* A file that the user tracks counts even if a rule would ignore it. Appends any other that the
 * index has and a rule has come to ignore. */
static int heed_ignore_rules(survey_t *self, str_list_t *ignored)
{
    const shadow_t *shadow = self->shadow;
    arena_t *arena = shadow->git.arena;
    str_list_t tracked = {0};
    if (GIT_NAMES(&shadow->git, ignored, "ls-files", "-zci", "--exclude-standard") != 0 ||
        GIT_NAMES(&shadow->user, &tracked, "ls-files", "-zci", "--exclude-standard") != 0)
        return -1;
    *ignored = paths_less(arena, ignored, &tracked);
    self->indexed = paths_less(arena, &self->indexed, ignored);
    LIST_EACH (path, ignored)
        if (!shadow_is_own(shadow, *path))
            point_omit(&self->omissions, *path, POINT_IGNORED);
    LIST_EACH (path, &tracked) {
        map_remove(self->omissions.omitted, *path);
        *LIST_PUSH(arena, &self->indexed) = *path;
        if (!point_stat(&self->omissions, *path, &(struct stat){0}))
            *LIST_PUSH(arena, &self->absent) = *path;
    }
    return 0;
}

static bool is_too_large(survey_t *self, const char *path, off_t size)
{
    if (size <= POINT_UNTRACKED_SIZE_MAX || size > POINT_FILE_SIZE_MAX)
        return size > POINT_FILE_SIZE_MAX;
    if (!self->tracked) {
        str_list_t names = {0};
        GIT_NAMES(&self->shadow->user, &names, "ls-files", "-z");
        self->tracked = paths_set(self->shadow->git.arena, &names);
    }
    return !map_get(self->tracked, path);
}

/* Whether a point can hold what is at this path, which may be nothing. If not, it is omitted. */
static bool is_covered(survey_t *self, const char *path)
{
    const git_t *git = &self->shadow->git;
    struct stat status;
    if (shadow_is_own(self->shadow, path))
        return false;
    if (!point_stat(&self->omissions, path, &status) || S_ISLNK(status.st_mode))
        return true;
    if (is_too_large(self, path, status.st_size))
        *LIST_PUSH(git->arena, &self->large) = path;
    else if (access(git_path(git, path), R_OK) == 0)
        return true;
    buf_t description = {0};
    describe_file(&description, &status);
    omit_described(self, path, &description);
    return false;
}

/* Whether one of these is a .gitignore, or is gone and so may be ignored when it returns. */
static bool needs_rules(survey_t *self, const str_list_t *paths)
{
    LIST_EACH (path, paths)
        if (paths_is_rules(*path) || !point_stat(&self->omissions, *path, &(struct stat){0}))
            return true;
    return false;
}

/* Writes a point with these changes to the last one, and the memo of that. */
static const char *write_point(survey_t *self, const memo_t *last, memo_t *memo,
                               const str_list_t *recorded, const str_list_t *dropped)
{
    const shadow_t *shadow = self->shadow;
    const git_t *git = &shadow->git;
    time_t settled = time(NULL) - SETTLED_AFTER_S;
    LIST_EACH (path, recorded) {
        struct stat status;
        if (point_stat(&self->omissions, *path, &status) && status.st_ctime > settled)
            *LIST_PUSH(git->arena, &memo->recent) = *path;
    }
    if (!text_equal(last->stamp, shadow->stamp) && objects_link(shadow) != 0)
        return NULL;

    /* The index is not trusted again until a new memo has been written. */
    const char *path = shadow_fresh(shadow, "memo");
    point_t draft;
    if (self->borrowed)
        draft = *self->borrowed;
    else if (point_adopt(&draft, git, last->point) != 0)
        return NULL;
    draft.omitted = self->omissions.omitted;
    if (point_drop(&draft, dropped) != 0 || point_record(&draft, recorded) != 0 ||
        !(memo->point = point_close(&draft)) || shadow_keep(shadow, "refs/latest", memo->point))
        return NULL;
    file_save(path, record_bytes(git->arena, &kind_memo, memo), git->err);
    return memo->point;
}

/* Brings the private index up to date from a memo, or from nothing if that is a zeroed one. */
static const char *catch_up(const shadow_t *shadow, const memo_t *last, const point_t *borrowed,
                            str_list_t *large)
{
    const git_t *git = &shadow->git;
    arena_t *arena = git->arena;
    survey_t self = {.shadow = shadow, .borrowed = borrowed};
    point_adopt(&self.omissions, git, NULL);
    if (!borrowed && GIT_NAMES(git, &self.indexed, "diff-files", "--ignore-submodules=dirty", "-z",
                               "--name-only") != 0)
        return NULL;
    if (list_untracked(&self, last->scattered) != 0 || list_overlooked(&self, last->point) != 0)
        return NULL;
    LIST_PUSH_ALL(arena, &self.indexed, &last->recent);
    bool rules_hold = text_equal(last->stamp, shadow->stamp) &&
                      !needs_rules(&self, &self.indexed) && !needs_rules(&self, &self.added);
    str_list_t dropped = {0};
    if (!rules_hold && heed_ignore_rules(&self, &dropped) != 0)
        return NULL;

    str_list_t recorded = {0};
    LIST_EACH (path, &self.indexed) {
        str_list_t *list = is_covered(&self, *path) ? &recorded : &dropped;
        *LIST_PUSH(arena, list) = *path;
    }
    LIST_EACH (path, &self.added)
        if (is_covered(&self, *path))
            *LIST_PUSH(arena, &recorded) = *path;
    if (large)
        *large = self.large;

    bytes_t omitted = point_pack(arena, self.omissions.omitted);
    memo_t memo = {.stamp = shadow->stamp,
                   .omitted = hash_bytes(arena, omitted.data, omitted.size),
                   .recent = self.absent,
                   .scattered = map_count(self.omissions.omitted) > PATHSPEC_COUNT_MAX};
    if (rules_hold && !recorded.count && !dropped.count && text_equal(memo.omitted, last->omitted))
        return last->point;
    return write_point(&self, last, &memo, &recorded, &dropped);
}

/* The quick ways to a point: from the last, or in a new private directory from the user's index.
 * Commands may have written that since, so it is never taken a second time. */
static const char *take_quickly(const shadow_t *shadow, str_list_t *large)
{
    const git_t *git = &shadow->git;
    memo_t memo;
    bytes_t bytes = shadow_read(shadow, shadow_path(shadow, "memo"));
    if (file_exists(shadow_path(shadow, "index")) &&
        record_decode(git->arena, bytes, &kind_memo, &memo, git->err) == 0)
        return catch_up(shadow, &memo, NULL, large);
    borrowed_t borrowed;
    if (file_exists(shadow_path(shadow, "refs/latest")) ||
        borrow_index(shadow, time(NULL) - SETTLED_AFTER_S, &borrowed) != 0)
        return NULL;
    /* The user's whole index already has the files that are tracked though a rule ignores them. */
    memo = (memo_t){.stamp = borrowed.is_whole ? shadow->stamp : NULL, .recent = borrowed.unsure};
    const char *point = catch_up(shadow, &memo, &borrowed.draft, large);
    /* Git reuses a tree that the index names, and does not look for the trees inside it. One of
     * those is missing here if it could not be linked, as when another user made it. */
    return point && GIT(git, "ls-tree", "-rd", "--name-only", point) ? point : NULL;
}

const char *snapshot_take(const shadow_t *shadow, str_list_t *large)
{
    const char *point = take_quickly(shadow, large);
    if (point || git_check_wanted(&shadow->git) != 0)
        return point;
    /* The index may be damaged, or locked by a git that was cut. */
    shadow_fresh(shadow, "memo");
    shadow_fresh(shadow, "index");
    return catch_up(shadow, &(memo_t){0}, NULL, large);
}
