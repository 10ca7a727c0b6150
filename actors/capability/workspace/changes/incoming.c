/* A rehearsal of a worktree's merge, in a git directory that is made for the purpose. It borrows
 * the objects of the repository, and converts line ends as that does. It has none of its other
 * settings, since a command may have written those. */
#include "actors/capability/workspace/changes/changes.h"

#include "actors/capability/workspace/points/objects.h"
#include "actors/capability/workspace/points/point.h"
#include "actors/capability/workspace/worktrees/squash.h"
#include "actors/capability/workspace/worktrees/unmerged.h"
#include "proto/base/text.h"
#include "proto/os/file.h"

#include <fcntl.h>

#define FOLDER "rehearsal"
#define NO_PROGRAMS "* -filter merge=text\n"
#define SETTINGS_TAKEN "^core\\.(autocrlf|filemode|symlinks)$"

static const char *own_path(const shadow_t *shadow, const char *name)
{
    return shadow_path(shadow, ARENA_CONCAT(shadow->git.arena, FOLDER "/", name));
}

static const char *config_of(const shadow_t *shadow)
{
    arena_t *arena = shadow->git.arena;
    str_list_t settings = {0}; /* each a key, a newline and a value */
    GIT_NAMES(&shadow->user, &settings, "config", "-z", "--type=bool-or-str", "--get-regexp",
              SETTINGS_TAKEN);
    buf_t config = {0};
    buf_printf(&config, "%s[core]\nsafecrlf=false\n",
               shadow_read(shadow, shadow_path(shadow, "config")).data);
    LIST_EACH (setting, &settings) {
        const char *name = *setting + strlen("core.");
        const char *value = strchr(name, '\n');
        if (value && !value[1 + strspn(value + 1, "abcdefghijklmnopqrstuvwxyz")])
            buf_printf(&config, "%.*s=%s\n", (int)(value - name), name, value + 1);
    }
    return buf_finish(&config, arena);
}

static int open_folder(const shadow_t *shadow, git_t *git)
{
    arena_t *arena = shadow->git.arena;
    *git = git_with(&shadow->git, "GIT_DIR", shadow_fresh(shadow, FOLDER));
    *git = git_with(git, "GIT_ALTERNATE_OBJECT_DIRECTORIES",
                    ARENA_CONCAT(arena, objects_quoted(arena, shadow->user_objects), ":",
                                 objects_quoted(arena, shadow_path(shadow, "objects"))));
    const char *const files[][2] = {
        {"HEAD", "ref: refs/heads/none\n"},
        {"config", config_of(shadow)},
        {"info/attributes", NO_PROGRAMS},
        {"info/exclude", shadow_read(shadow, shadow_path(shadow, "info/exclude")).data},
    };
    for (size_t i = 0; i < ARRAY_COUNT(files); i++)
        if (shadow_write(shadow, own_path(shadow, files[i][0]), files[i][1]) != 0)
            return -1;
    return shadow_make_folder(shadow, own_path(shadow, "objects")) == 0
               ? shadow_make_folder(shadow, own_path(shadow, "refs"))
               : -1;
}

/* A split index cannot be read from another directory, and so is made again. */
static int copy_index(const shadow_t *shadow, git_t *git)
{
    const char *index = git_file(&shadow->user, "index");
    git_t copied = git_with(git, "GIT_INDEX_FILE", index ? index : "");
    if (index && unmerged_copy_index(&copied, own_path(shadow, "index")) == 0)
        return 0;
    const char *head = git_resolve(&shadow->user, "HEAD");
    unlink(own_path(shadow, "index"));
    return head && GIT(git, "read-tree", head) ? 0 : -1;
}

/* Without its filter, a file such as one of LFS never has the bytes of its blob. Git compares those
 * for a file that is as new as the index, so this makes the index newer, and goes by sizes and
 * times alone. */
static int drop_untouched(const shadow_t *shadow, const git_t *git, str_list_t *paths)
{
    str_list_t filtered = {0};
    str_list_t touched = {0};
    if (GIT_NAMES(&shadow->user, &filtered, "ls-files", "-z", ":(exclude,attr:!filter)") != 0)
        return -1;
    if (!filtered.count)
        return 0;
    const char *copy = own_path(shadow, "newer");
    struct timespec later = {.tv_sec = time(NULL) + 2};
    git_t newer = *git;
    if (unmerged_copy_index(&newer, copy) != 0 ||
        utimensat(AT_FDCWD, copy, (struct timespec[]){later, later}, 0) != 0 ||
        GIT_NAMES(&newer, &touched, "ls-files", "-z", "--modified") != 0)
        return -1;
    str_list_t untouched = paths_less(git->arena, &filtered, &touched);
    *paths = paths_less(git->arena, paths, &untouched);
    return 0;
}

static int update_index(const git_t *git, const char *option, const str_list_t *paths)
{
    git_t fed = git_fed_names(git, paths);
    return !paths->count || GIT(&fed, "update-index", option, "--replace", "-z", "--stdin") ? 0
                                                                                            : -1;
}

/* The tree of the worktree's files, or NULL. `git add` would run a git in each submodule. */
static const char *stage_files(const shadow_t *shadow, const git_t *git, str_list_t *left)
{
    arena_t *arena = git->arena;
    str_list_t paths = {0};
    str_list_t present = {0};
    str_list_t gone = {0};
    point_t disk;
    point_adopt(&disk, git, NULL);
    if (GIT_NAMES(git, &paths, "ls-files", "-z", "--modified", "--others", "--exclude-standard") !=
            0 ||
        (paths.count && drop_untouched(shadow, git, &paths) != 0))
        return NULL;
    LIST_EACH (name, &paths) {
        const char *path = git_path(git, *name);
        struct stat file;
        bool is_nested = text_ends(*name, "/");
        str_list_t *list = &present;
        if (!is_nested && !point_stat(&disk, *name, &file))
            list = file_exists(ARENA_CONCAT(arena, path, "/.git")) ? &present : &gone;
        else if (is_nested || (S_ISREG(file.st_mode) && (file.st_size > POINT_UNTRACKED_SIZE_MAX ||
                                                         access(path, R_OK) != 0)))
            list = left;
        *LIST_PUSH(arena, list) = *name;
    }
    return update_index(git, "--force-remove", &gone) == 0 &&
                   update_index(git, "--add", &present) == 0
               ? GIT(git, "write-tree")
               : NULL;
}

/* The last commit that the worktree shares with the target, also by way of a squash, or of a merge
 * that is under way in it. */
static const char *find_base(const git_t *own, const char *branch, const char *target)
{
    const char *merging = git_file(own, "MERGE_HEAD");
    if (merging && file_exists(merging))
        return GIT(own, "merge-base", target, "HEAD", "MERGE_HEAD");
    str_list_t squashed = squash_kept_tips(own, branch);
    str_list_t args = git_arg_list(own->arena, GIT_ARGS("merge-base", "HEAD", target));
    LIST_PUSH_ALL(own->arena, &args, &squashed);
    return git_text(own, str_list_vector(&args, own->arena));
}

/* A new commit with the files of a tree or of another commit. */
static const char *commit_files(const git_t *git, const char *files, const char *parent)
{
    git_t known = git_as_troupe(git);
    return GIT(&known, "commit-tree", ARENA_CONCAT(git->arena, files, "^{tree}"), "-m", "rehearsal",
               parent ? "-p" : NULL, parent);
}

/* The tree that merges the files with the target; NULL if there is a conflict. Git finds the base
 * by itself, so it gets a history of just these three. */
static const char *merge_files(const git_t *git, const char *tree, const char *base,
                               const char *target)
{
    const char *first = commit_files(git, base, NULL);
    const char *ours = first ? commit_files(git, target, first) : NULL;
    const char *theirs = ours ? commit_files(git, tree, first) : NULL;
    return theirs ? GIT(git, "merge-tree", "--write-tree", ours, theirs) : NULL;
}

int changes_incoming(const shadow_t *shadow, const session_t *session, comparison_t *comparison)
{
    *comparison = (comparison_t){0};
    git_t *git = &comparison->git;
    git_t root = git_in(&shadow->user, session->root);
    const char *target = git_resolve(&root, "HEAD^{commit}");
    const char *base = target ? find_base(&shadow->user, session->worktree.branch, target) : NULL;
    if (open_folder(shadow, git) != 0 || copy_index(shadow, git) != 0 ||
        !(comparison->to = stage_files(shadow, git, &comparison->left)))
        return -1;
    const char *merged =
        base && !text_equal(base, target) ? merge_files(git, comparison->to, base, target) : NULL;
    comparison->from = base ? base : session->worktree.base;
    if (merged) {
        comparison->from = target;
        comparison->to = merged;
    }
    return 0;
}
