#include "actors/capability/workspace/worktrees/unmerged.h"

#include "actors/capability/workspace/git/paths.h"
#include "actors/capability/workspace/worktrees/planted.h"
#include "actors/capability/workspace/worktrees/squash.h"
#include "proto/base/text.h"
#include "proto/os/file.h"

#include <ctype.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>

enum { ID_SIZE_MIN = 40 };

#define GITLINK_MODE "160000"

typedef struct {
    bool removing;       /* the worktree is to be removed, and not merged */
    str_list_t git_dirs; /* of the submodules that have been checked */
    contents_t contents;
} survey_t;

static FTS *open_walk(const char *folder, err_t *err)
{
    FTS *walk =
        fts_open((char *[]){(char *)folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    if (!walk)
        err_errno(err, "cannot read %s", folder);
    return walk;
}

/* Files. */

static int clear_mark(const git_t *git, const char *option, const str_list_t *names)
{
    git_t fed = git_fed_names(git, names);
    return !names->count || GIT(&fed, "update-index", option, "-z", "--stdin") ? 0 : -1;
}

int unmerged_copy_index(git_t *git, const char *path)
{
    const char *index = git_file(git, "index");
    struct stat info;
    bytes_t content;
    if (!index)
        return -1;
    if (stat(index, &info) != 0)
        return err_errno(git->err, "cannot read %s", index);
    if (git_read(git, index, &content) != 0 || file_save(path, content, git->err) != 0)
        return -1;
    /* Git compares the bytes of a file that is as new as the index, so the copy keeps its time. */
    if (utimensat(AT_FDCWD, path, (struct timespec[]){info.st_atim, info.st_mtim}, 0) != 0)
        return err_errno(git->err, "cannot write %s", path);
    unlink(arena_printf(git->arena, "%s.lock", path));
    *git = git_with(git, "GIT_INDEX_FILE", path);

    str_list_t entries = {0}; /* each a letter, a space and a name */
    str_list_t assumed = {0};
    str_list_t skipped = {0};
    if (GIT_NAMES(git, &entries, "ls-files", "-v", "-z") != 0)
        return -1;
    LIST_EACH (entry, &entries) {
        const char *name = *entry + 2;
        if (islower(**entry))
            *LIST_PUSH(git->arena, &assumed) = name;
        /* A file that a sparse checkout leaves out has not been deleted. */
        if (toupper(**entry) == 'S' && lstat(git_path(git, name), &info) == 0)
            *LIST_PUSH(git->arena, &skipped) = name;
    }
    return clear_mark(git, "--no-assume-unchanged", &assumed) == 0
               ? clear_mark(git, "--no-skip-worktree", &skipped)
               : -1;
}

/* What `git status` lists, whatever the config hides; or NULL. Submodules have their own check. */
static const char *changes_in(const git_t *git)
{
    const char *index = git_file(git, "troupe-index");
    git_t aside = *git;
    if (!index || unmerged_copy_index(&aside, index) != 0)
        return NULL;
    const char *changes = GIT(&aside, "status", "--porcelain", "--untracked-files=normal",
                              "--ignore-submodules=dirty");
    unlink(index);
    return changes;
}

static int check_at_rest(const git_t *git)
{
    static const struct {
        const char *file;
        const char *command;
    } operations[] = {
        {"rebase-merge", "rebase"},   {"rebase-apply/applying", "am"},
        {"rebase-apply", "rebase"},   {"MERGE_HEAD", "merge"},
        {"REVERT_HEAD", "revert"},    {"CHERRY_PICK_HEAD", "cherry-pick"},
        {"sequencer", "cherry-pick"}, {"BISECT_LOG", "bisect"},
    };
    const char *git_dir = GIT(git, "rev-parse", "--absolute-git-dir");
    if (!git_dir)
        return -1;
    for (size_t i = 0; i < ARRAY_COUNT(operations); i++)
        if (file_exists(arena_printf(git->arena, "%s/%s", git_dir, operations[i].file)))
            return err_set(git->err, "a `git %s` is under way in %s; finish it or abort it there",
                           operations[i].command, git->folder);
    const char *conflicts = GIT(git, "ls-files", "--unmerged");
    if (conflicts && *conflicts)
        return err_set(git->err, "%s has conflicts; resolve them there, and `git add` the files",
                       git->folder);
    return conflicts ? 0 : -1;
}

/* Other repositories. */

static bool has_repository(arena_t *arena, const char *folder)
{
    const char *path = arena_printf(arena, "%s/.git", folder);
    struct stat info;
    return stat(path, &info) == 0 &&
           (S_ISDIR(info.st_mode) ? file_exists(arena_printf(arena, "%s/HEAD", path))
                                  : info.st_size > 0);
}

static git_t open_inner(const git_t *git, const char *folder)
{
    git_t inner = git_in(git, folder);
    return git_offline(&inner);
}

/* HEAD, and each detached HEAD that a checkout has left behind. */
static str_list_t list_heads(const git_t *git)
{
    static const char moved[] = "checkout: moving from ";
    str_list_t moves = {0};
    str_list_t heads = {0};
    *LIST_PUSH(git->arena, &heads) = "HEAD";
    GIT_NAMES(git, &moves, "log", "--walk-reflogs", "--no-show-signature", "-z", "--format=%gs");
    LIST_EACH (move, &moves) {
        const char *from = text_starts(*move, moved) ? *move + strlen(moved) : "";
        size_t size = strspn(from, "0123456789abcdef");
        if (size >= ID_SIZE_MIN)
            str_list_add(&heads, arena_copy(git->arena, from, size), git->arena);
    }
    return heads;
}

/* Whether a commit may have been made in this repository, and not only fetched. */
static bool has_committed(const git_t *git)
{
    return !text_equal(GIT(git, "log", "--walk-reflogs", "--no-show-signature", "-1",
                           "--grep-reflog=^commit", "--format=%H"),
                       "");
}

/* Fails if a repository has commits that were neither fetched nor pushed. `known` may name one more
 * that exists elsewhere. */
static int check_pushed(const git_t *git, const char *known)
{
    str_list_t heads = list_heads(git);
    git_t fed = git_fed_lines(git, &heads);
    str_list_t args = git_arg_list(git->arena, GIT_ARGS("rev-list", "-1", "--ignore-missing",
                                                        "--stdin", "refs/stash", "--branches",
                                                        "--not", "--remotes", "FETCH_HEAD"));
    if (known)
        *LIST_PUSH(git->arena, &args) = known;
    /* A clone may have commits that only a fetched tag names. */
    if (!has_committed(git))
        *LIST_PUSH(git->arena, &args) = "--tags";
    const char *own = git_text(&fed, str_list_vector(&args, git->arena));
    if (own && *own)
        return err_set(git->err,
                       "the repository in %s has commits that exist nowhere else, such as %s; push "
                       "them, or move it out of the worktree",
                       git->folder, own);
    return own ? 0 : -1;
}

static int refuse_repository(const git_t *git, const char *folder, bool is_linked)
{
    return err_set(git->err,
                   "%s is a git repository of its own, which a merge cannot bring home; move it "
                   "out of the worktree, or to merge its files, move only its .git away%s",
                   folder, is_linked ? " and `git rm --cached` the folder" : "");
}

static bool is_submodule(const git_t *git, const char *name)
{
    str_list_t settings = {0}; /* each a key, a newline and a value */
    GIT_NAMES(git, &settings, "config", "--file", ".gitmodules", "-z", "--get-regexp",
              "^submodule\\..*\\.path$");
    LIST_EACH (setting, &settings)
        if (text_ends(*setting, arena_printf(git->arena, "\n%s", name)))
            return true;
    return false;
}

static int check_unfilled(const char *folder, err_t *err)
{
    FTS *walk = open_walk(folder, err);
    if (!walk)
        return -1;
    const FTSENT *entry = fts_read(walk);
    while (entry && (entry->fts_info == FTS_D || entry->fts_info == FTS_DP))
        entry = fts_read(walk);
    bool has_file = entry;
    fts_close(walk);
    return has_file ? err_set(err,
                              "%s has files that a merge cannot bring home, since git takes it "
                              "for a submodule; move them out of it, or `git rm --cached` the "
                              "folder to make them ordinary files",
                              folder)
                    : 0;
}

static int survey_checkout(survey_t *self, const git_t *git, const char *base);

/* The index has a commit's id for this folder, and so git passes over the files in it. */
static int check_gitlink(survey_t *self, const git_t *git, const char *base, const char *name)
{
    const char *folder = git_path(git, name);
    if (!has_repository(git->arena, folder))
        return check_unfilled(folder, git->err);
    const char *known =
        base ? git_resolve(git, arena_printf(git->arena, "%s:%s", base, name)) : NULL;
    if (!known && !is_submodule(git, name))
        return refuse_repository(git, folder, true);
    git_t inner = open_inner(git, folder);
    if (planted_check_filters(git, &inner) != 0)
        return -1;
    const char *git_dir = GIT(&inner, "rev-parse", "--absolute-git-dir");
    const char *changes = git_dir ? changes_in(&inner) : NULL;
    if (!changes)
        return err_wrap(git->err, "the submodule %s may have work of its own", folder);
    if (*changes)
        return err_set(git->err,
                       "the submodule %s has changes that a merge cannot bring home; commit and "
                       "push them there, or move them out of it",
                       folder);
    *LIST_PUSH(git->arena, &self->git_dirs) = git_dir;
    if (check_at_rest(&inner) != 0 || check_pushed(&inner, known) != 0)
        return -1;
    return survey_checkout(self, &inner, known);
}

/* An ignored repository is no part of a merge, and goes to the trash if it is only a clone. */
static int check_nested(survey_t *self, const git_t *git, const char *name)
{
    git_t inner = open_inner(git, git_path(git, name));
    if (!GIT(git, "check-ignore", "--quiet", arena_printf(git->arena, "./%s", name)))
        return refuse_repository(git, inner.folder, false);
    return self->removing && GIT(&inner, "rev-parse", "--git-dir") ? check_pushed(&inner, NULL) : 0;
}

/* Visits all that is below a checkout. `modes` has those of its index, by name. */
static int walk_checkout(survey_t *self, const git_t *git, const char *base, map_t *modes)
{
    FTS *walk = open_walk(git->folder, git->err);
    if (!walk)
        return -1;
    int result = 0;
    for (FTSENT *entry; result == 0 && (entry = fts_read(walk));) {
        if (entry->fts_level == FTS_ROOTLEVEL || entry->fts_info == FTS_DP)
            continue;
        const char *name = entry->fts_path + strlen(git->folder) + 1;
        const char *mode = map_get(modes, name);
        if (entry->fts_info != FTS_D && (mode || text_equal(name, ".git"))) {
            *LIST_PUSH(git->arena, &self->contents.tracked) = git_path(git, name);
        } else if (entry->fts_info != FTS_D) {
            self->contents.has_ignored = true;
        } else if (mode && text_starts(mode, GITLINK_MODE)) {
            result = check_gitlink(self, git, base, name);
            fts_set(walk, entry, FTS_SKIP);
        } else if (has_repository(git->arena, entry->fts_path)) {
            result = check_nested(self, git, name);
        }
    }
    fts_close(walk);
    return result;
}

/* `base` is the commit that the checkout had when the session began, or NULL. */
static int survey_checkout(survey_t *self, const git_t *git, const char *base)
{
    str_list_t entries = {0}; /* each begins with its mode, and has its name after a tab */
    str_list_t filtered = {0};
    if (GIT_NAMES(git, &entries, "ls-files", "--stage", "-z") != 0 ||
        GIT_NAMES(git, &filtered, "ls-files", "-z", ":(exclude,attr:!filter)",
                  ":(exclude,attr:filter=lfs)") != 0)
        return -1;
    map_t *modes = paths_set(git->arena, NULL);
    LIST_EACH (entry, &entries)
        map_put(modes, strchr(*entry, '\t') + 1, (void *)*entry);
    /* A filter may keep part of a file out of git, such as a notebook's results. So its files go to
     * the trash like ignored ones. */
    LIST_EACH (name, &filtered) {
        const char *mode = map_get(modes, *name);
        if (mode && !text_starts(mode, GITLINK_MODE))
            map_remove(modes, *name);
    }
    return walk_checkout(self, git, base, modes);
}

/* Git keeps the repository of a submodule that was emptied or removed, and deletes it with the
 * worktree. */
static int check_former_submodules(const survey_t *self, const git_t *own)
{
    const char *modules = git_file(own, "modules");
    FTS *walk = modules ? open_walk(modules, own->err) : NULL;
    if (!walk)
        return -1;
    int result = 0;
    for (const FTSENT *entry; result == 0 && (entry = fts_read(walk));) {
        if (entry->fts_info != FTS_D || !text_equal(entry->fts_name, "objects"))
            continue;
        const char *git_dir = file_parent(own->arena, entry->fts_path);
        git_t former = open_inner(own, git_dir);
        former = git_with(&former, "GIT_DIR", git_dir);
        former = git_with(&former, "GIT_WORK_TREE", git_dir); /* its own may be gone */
        if (!str_list_has(&self->git_dirs, git_dir) && GIT(&former, "rev-parse", "--git-dir"))
            result = check_pushed(&former, NULL);
    }
    fts_close(walk);
    return result;
}

static int survey_worktree(survey_t *self, const git_t *own, const worktree_t *worktree)
{
    return check_at_rest(own) == 0 && survey_checkout(self, own, worktree->base) == 0
               ? check_former_submodules(self, own)
               : -1;
}

int unmerged_check_committable(const git_t *own, const worktree_t *worktree)
{
    return survey_worktree(&(survey_t){0}, own, worktree);
}

int unmerged_check_nested(const git_t *own, const worktree_t *worktree)
{
    return survey_checkout(&(survey_t){0}, own, worktree->base);
}

int unmerged_check_files(const git_t *own, const worktree_t *worktree, contents_t *contents)
{
    survey_t survey = {.removing = true};
    const char *changes = survey_worktree(&survey, own, worktree) == 0 ? changes_in(own) : NULL;
    *contents = survey.contents;
    if (changes && *changes)
        return err_set(own->err, "%s has changes that are " UNMERGED, own->folder);
    return changes ? 0 : -1;
}

/* Commits. */

/* The newest commit that `commit` has and no tag or branch but `branch`, whole or squashed; "" for
 * none; or NULL. */
static const char *first_unmerged(const git_t *git, const char *commit, const char *branch)
{
    str_list_t squashed = squash_kept_tips(git, branch);
    LIST_EACH (tip, &squashed)
        *tip = ARENA_CONCAT(git->arena, "^", *tip);
    git_t fed = git_fed_lines(git, &squashed);
    return GIT(&fed, "rev-list", "-1", "--ignore-missing", "--stdin", commit, "--not",
               arena_printf(git->arena, "--exclude=%s", branch), "--branches", "--tags",
               "--remotes");
}

int unmerged_check_branch(const git_t *git, const char *tip, const char *branch)
{
    const char *own = first_unmerged(git, tip, branch);
    if (own && *own)
        return err_set(git->err, "%s has commits that are " UNMERGED, branch);
    return own ? 0 : -1;
}

int unmerged_check_detached(const git_t *own, const char *branch)
{
    str_list_t tips = list_heads(own);
    *LIST_PUSH(own->arena, &tips) = "--glob=refs/worktree/*";
    LIST_EACH (tip, &tips) {
        const char *commit = first_unmerged(own, *tip, branch);
        if (!commit)
            return -1;
        if (*commit)
            return err_set(own->err,
                           "%s has commits that are not merged and are on no branch; `git branch "
                           "NAME %s` keeps them",
                           own->folder, commit);
    }
    return 0;
}
