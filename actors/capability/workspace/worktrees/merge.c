#include "actors/capability/workspace/worktrees/merge.h"

#include "actors/capability/workspace/worktrees/worktree.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/os/file.h"

#include <sys/stat.h>

enum { NAMES_SIZE_MAX = 500, USAGE_STATUS = 129 };

#define HEADS "refs/heads/"

/* How far the last merge got. It is saved before each step that a repeat must know of. */
#define PROGRESS_FIELDS(F)                                                                         \
    F(str, key, OPTIONAL)      /* of its request */                                                \
    F(str, target, OPTIONAL)   /* the ref of the branch that it merges into */                     \
    F(str, head, OPTIONAL)     /* that branch's commit when it began */                            \
    F(str, start, OPTIONAL)    /* the worktree's commit when it began */                           \
    F(flag, writing, OPTIONAL) /* git began to write the user's checkout, and has not finished */
PRIVATE_RECORD(progress, PROGRESS_FIELDS);

typedef struct {
    arena_t *arena;
    err_t *err;
    const session_t *session;
    git_t user;             /* in the user's checkout */
    git_t own;              /* in the worktree */
    const char *branch;     /* the ref of the session's */
    const char *folder;     /* for the merge's own files, in the worktree's git directory */
    const char *hooks_path; /* a setting for git, or NULL */
    progress_t progress;
    bool has_moved; /* this attempt has changed the worktree's HEAD or branch, or may have */
} merge_t;

/* Where the worktree's HEAD and the session's branch stand. */
typedef struct {
    const char *ref; /* NULL if HEAD is detached */
    const char *commit;
    const char *branch_tip; /* NULL if the branch is gone */
} position_t;

static const char *own_file(const merge_t *self, const char *name)
{
    return arena_printf(self->arena, "%s/%s", self->folder, name);
}

static const char *target_name(const merge_t *self)
{
    return self->progress.target + strlen(HEADS);
}

static int save_progress(const merge_t *self)
{
    return file_save(own_file(self, "progress"),
                     record_bytes(self->arena, &kind_progress, &self->progress), self->err);
}

static bool contains(const git_t *git, const char *commit, const char *ancestor)
{
    return GIT(git, "merge-base", "--is-ancestor", ancestor, commit);
}

/* Git as the user has set it up. */

static git_t with_identity(const git_t *git)
{
    static const char *const people[] = {"AUTHOR", "COMMITTER"};
    arena_t *arena = git->arena;
    git_t known = *git;
    for (size_t i = 0; i < ARRAY_COUNT(people); i++) {
        if (GIT(git, "var", arena_printf(arena, "GIT_%s_IDENT", people[i])))
            continue;
        known = git_with(&known, arena_printf(arena, "GIT_%s_NAME", people[i]), "troupe");
        known =
            git_with(&known, arena_printf(arena, "GIT_%s_EMAIL", people[i]), "troupe@localhost");
    }
    return known;
}

static git_t with_hooks(const merge_t *self, const git_t *git)
{
    git_t hooked = *git;
    hooked.hooks = !self->session->operation.no_verify;
    hooked.config = hooked.hooks ? self->hooks_path : NULL;
    return hooked;
}

/* A relative core.hooksPath means the hooks in the user's checkout. The worktree lacks them if they
 * are ignored, as husky's are, and otherwise has them as the model left them. */
static const char *find_hooks_path(const git_t *user)
{
    git_t hooked = *user;
    hooked.hooks = true;
    const char *path = GIT(&hooked, "config", "--type=path", "core.hooksPath");
    return path && *path && *path != '/'
               ? arena_printf(user->arena, "core.hooksPath=%s", git_path(user, path))
               : NULL;
}

/* Gives `git` an index of its own, which holds `tree`. */
static int read_aside(const merge_t *self, git_t *git, const char *tree)
{
    const char *index = own_file(self, "index");
    unlink(index);
    unlink(own_file(self, "index.lock"));
    *git = git_with(git, "GIT_INDEX_FILE", index);
    return GIT(git, "read-tree", tree) ? 0 : -1;
}

/* Checks. */

static int check_unlocked(const git_t *git, const char *branch)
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

/* The model may have left the session's branch. What it has done since is merged, so long as that
 * neither brings the commits of some other branch nor drops any of the session's. */
static int check_position(const merge_t *self, const position_t *at)
{
    if (text_equal(at->ref, self->branch))
        return 0;
    const git_t *own = &self->own;
    const char *target = self->progress.target;
    const char *name = self->session->worktree.branch;
    const char *holder = GIT(own, "for-each-ref", "--format=%(worktreepath)", self->branch);
    if (holder && *holder)
        return err_set(self->err, "%s is checked out in %s; check out another branch there", name,
                       holder);
    const char *tip = at->branch_tip ? at->branch_tip : target;
    const char *arrival = GIT(own, "log", "--walk-reflogs", "--no-show-signature", "-1",
                              "--grep-reflog=^checkout: ", "--format=%H");
    arrival = arrival && *arrival ? arrival : at->commit;
    if ((contains(own, target, arrival) || contains(own, tip, arrival)) &&
        (contains(own, target, tip) || contains(own, at->commit, tip)))
        return 0;
    return err_set(self->err,
                   "%s is on %s, which has parted from the session's branch; run `git switch %s` "
                   "there, `git merge %s` too if you want its commits, and merge again",
                   own->folder, at->ref ? at->ref + strlen(HEADS) : "a detached HEAD", name,
                   at->commit);
}

/* The tree that merges two commits; or NULL, with the files in conflict. */
static const char *merge_trees(const merge_t *self, const char *head, const char *tip)
{
    const worktree_t *worktree = &self->session->worktree;
    const char *into = target_name(self);
    captured_t result;
    if (git_run(
            &self->user,
            GIT_ARGS("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", head, tip),
            MIB, &result) != 0)
        return NULL;
    str_list_t said = {0}; /* the tree, and then each path with a conflict */
    git_unpack(self->arena, result.output, '\0', &said);
    if (result.exit == USAGE_STATUS) {
        err_set(self->err, "%s has moved on, and to merge into it takes git 2.38 or later", into);
    } else if (!said.count) {
        git_failed(&self->user, "merge-tree", &result);
    } else if (result.exit) {
        LIST_DROP(&said, said.items);
        err_set(self->err,
                "%s and %s conflict in %s; commit the work in %s, run `git merge %s` there and "
                "resolve it, or prompt the session to, and then merge again",
                worktree->branch, into,
                text_line(self->arena, str_list_join(&said, ", ", self->arena), NAMES_SIZE_MAX),
                worktree->folder, into);
    } else {
        return *said.items;
    }
    return NULL;
}

/* Checks for conflicts first, so that no hook runs and nothing is signed for a merge that must
 * fail. */
static int check_conflicts(const merge_t *self, const char *tree)
{
    const char *target = self->progress.target;
    if (contains(&self->own, "HEAD", target))
        return 0;
    const char *trial = GIT(&self->own, "commit-tree", tree, "-p", "HEAD", "-m", "trial");
    return trial && merge_trees(self, target, trial) ? 0 : -1;
}

/* The commit of the work. */

static int move_to(const merge_t *self, const position_t *to)
{
    const git_t *own = &self->own;
    if (!(to->branch_tip ? GIT(own, "update-ref", self->branch, to->branch_tip)
                         : GIT(own, "update-ref", "-d", self->branch)))
        return -1;
    const char *moved = to->ref ? GIT(own, "symbolic-ref", "HEAD", to->ref)
                                : GIT(own, "update-ref", "--no-deref", "HEAD", to->commit);
    return moved ? 0 : -1;
}

static int hook_failed(const merge_t *self, const char *what)
{
    return err_wrap(self->err, "%s%s", what,
                    self->session->operation.no_verify ? "" : " (--no-verify skips the hooks)");
}

/* Leaves the worktree on the session's branch, with all of its files committed. */
static int commit_work(merge_t *self, const position_t *at)
{
    const session_t *session = self->session;
    git_t aside = self->own;
    aside.config = "core.sparseCheckout=false"; /* or `add` would pass over some new files */
    if (unmerged_check_committable(&self->own, &session->worktree) != 0 ||
        check_position(self, at) != 0 ||
        unmerged_copy_index(&aside, own_file(self, "index")) != 0 || !GIT(&aside, "add", "--all"))
        return -1;
    const char *tree = GIT(&aside, "write-tree");
    if (!tree || check_conflicts(self, tree) != 0)
        return -1;
    self->has_moved = true;
    if (move_to(self, &(position_t){self->branch, at->commit, at->commit}) != 0)
        return -1;
    if (text_equal(tree, git_resolve(&self->own, "HEAD^{tree}")))
        return 0;
    git_t hooked = with_hooks(self, &aside);
    /* Without --allow-empty, git overlooks a submodule that the config says to ignore. */
    if (GIT(&hooked, "commit", "--quiet", "--allow-empty", "-m",
            text_is_blank(session->title) ? session->worktree.branch : session->title))
        return 0;
    return hook_failed(self, "the work could not be committed");
}

/* The commit of the merge. */

static bool has_hook(const git_t *hooked, const char *name)
{
    const char *path = git_file(hooked, arena_printf(hooked->arena, "hooks/%s", name));
    return path && access(path, X_OK) == 0;
}

/* The pre-merge-commit hook may test the merged files, so it runs in a checkout of them. */
static int run_pre_merge_commit(const merge_t *self, const git_t *staged)
{
    const char *git_dir = GIT(staged, "rev-parse", "--absolute-git-dir");
    const char *files = own_file(self, "files");
    file_remove_tree(files);
    if (!git_dir || file_make_folder(files, 0700, self->err) != 0)
        return -1;
    git_t git = git_in(staged, files);
    git = git_with(&git, "GIT_DIR", git_dir);
    git = git_with(&git, "GIT_WORK_TREE", files);
    git_t hooked = with_hooks(self, &git);
    bool passed = GIT(&git, "checkout-index", "--all", "--index") &&
                  GIT(&hooked, "hook", "run", "pre-merge-commit");
    file_remove_tree(files);
    return passed ? 0 : -1;
}

/* Runs the hooks that `git merge` runs before it commits, in its order. They may edit the
 * message file. */
static int run_merge_hooks(const merge_t *self, const char *tree, const char *message)
{
    git_t staged = git_with(&self->user, "GIT_EDITOR", ":");
    if (read_aside(self, &staged, tree) != 0)
        return -1;
    git_t hooked = with_hooks(self, &staged);
    if (has_hook(&hooked, "pre-merge-commit") && run_pre_merge_commit(self, &staged) != 0)
        return hook_failed(self, "the hook pre-merge-commit failed");
    if (!GIT(&hooked, "hook", "run", "--ignore-missing", "prepare-commit-msg", "--", message,
             "merge"))
        return hook_failed(self, "the hook prepare-commit-msg failed");
    if (!GIT(&hooked, "hook", "run", "--ignore-missing", "commit-msg", "--", message))
        return hook_failed(self, "the hook commit-msg failed");
    return 0;
}

static const char *commit_merge(const merge_t *self, const char *head, const char *tip)
{
    const char *tree = merge_trees(self, head, tip);
    const char *message = own_file(self, "MERGE_MSG");
    const char *text =
        arena_printf(self->arena, "Merge branch '%s'\n", self->session->worktree.branch);
    if (!tree || file_save(message, (bytes_t){text, strlen(text)}, self->err) != 0 ||
        run_merge_hooks(self, tree, message) != 0)
        return NULL;
    bool signs = text_equal(GIT(&self->user, "config", "--type=bool", "commit.gpgSign"), "true");
    return GIT(&self->user, "commit-tree", signs ? "--gpg-sign" : "--no-gpg-sign", tree, "-p", head,
               "-p", tip, "-F", message);
}

/* The commit that the target is to move to, by the user's merge.ff; or NULL. */
static const char *choose_result(const merge_t *self, const char *head, const char *tip)
{
    const char *rule = GIT(&self->user, "config", "--type=bool-or-str", "merge.ff");
    if (contains(&self->user, tip, head))
        return text_equal(rule, "false") ? commit_merge(self, head, tip) : tip;
    if (!text_equal(rule, "only"))
        return commit_merge(self, head, tip);
    err_set(self->err,
            "%s has moved on, and your merge.ff is \"only\"; commit the work in %s, run `git "
            "rebase %s` there, and merge again",
            target_name(self), self->own.folder, target_name(self));
    return NULL;
}

/* The user's checkout. */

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
        read_aside(self, &aside, next) != 0 || !GIT(&aside, "update-index", "-q", "--refresh") ||
        GIT_NAMES(&aside, &differing, "diff-files", "--name-only", "-z") != 0)
        return -1;
    map_t *differs = map_new();
    LIST_EACH (name, &differing)
        map_put(differs, *name, differs);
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
    map_destroy(&differs, NULL);
    git_t fed = git_fed(&self->user, git_pack(self->arena, &whole));
    return GIT(&fed, "update-index", "--add", "--replace", "-z", "--stdin") ? 0 : -1;
}

static const char *status_of(const git_t *git)
{
    git_t quiet = *git;
    quiet.err = &(err_t){0};
    return GIT(&quiet, "status", "--porcelain", "--untracked-files=all",
               "--ignore-submodules=dirty");
}

static int fast_forward(merge_t *self, const char *head, const char *next)
{
    const git_t *user = &self->user;
    /* Hooks take time, in which the user may have gone on. */
    if (!text_equal(GIT(user, "symbolic-ref", "--quiet", "HEAD"), self->progress.target) ||
        !text_equal(git_resolve(user, "HEAD"), head))
        return err_set(self->err, "%s has left %s or moved it meanwhile; merge again", user->folder,
                       target_name(self));
    bool was_writing = self->progress.writing;
    if (was_writing && adopt_written(self, head, next) != 0)
        return -1;
    const char *before = status_of(user);
    self->progress.writing = true;
    if (save_progress(self) != 0) {
        self->progress.writing = was_writing;
        return -1;
    }
    git_t hooked = with_hooks(self, user);
    if (GIT(&hooked, "merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore",
            "--no-squash", "--no-verify-signatures", next))
        return 0;
    if (!text_equal(before, status_of(user)))
        return -1;
    self->progress.writing = was_writing;
    return err_wrap(self->err,
                    "%s did not take it; if something of yours is in the way, commit, stash or "
                    "move that, and merge again",
                    user->folder);
}

/* The merge, from start to end. */

static bool has_arrived(const merge_t *self)
{
    return contains(&self->user, self->progress.target, self->branch);
}

/* Whether an attempt that a crash cut has brought all of the work to the target. */
static bool has_landed(const merge_t *self, const position_t *at, bool was_committed)
{
    const char *head = git_resolve(&self->user, self->progress.target);
    bool had_nothing_to_commit = !text_equal(head, self->progress.head) &&
                                 text_equal(at->ref, self->branch) &&
                                 text_equal(status_of(&self->own), "");
    return (was_committed || had_nothing_to_commit) && has_arrived(self);
}

static int commit_and_merge(merge_t *self, const position_t *at, bool is_committed)
{
    if (is_committed && has_arrived(self))
        return 0;
    if (check_unlocked(&self->user, self->progress.target) != 0 ||
        check_unlocked(&self->own, self->branch) != 0 ||
        (!is_committed && commit_work(self, at) != 0))
        return -1;
    if (has_arrived(self))
        return 0;
    const char *head = git_resolve(&self->user, self->progress.target);
    const char *tip = git_resolve(&self->user, self->branch);
    if (!head || !tip)
        return -1;
    const char *next = choose_result(self, head, tip);
    /* A git that fails after it has moved the branch, as in a post-merge hook, has still merged. */
    if (next && fast_forward(self, head, next) == 0)
        return 0;
    err_t failure = *self->err;
    bool arrived = has_arrived(self);
    *self->err = failure;
    return arrived ? 0 : -1;
}

/* Takes up the progress of this request if a crash cut it, and otherwise starts afresh. */
static int begin(merge_t *self, const position_t *at)
{
    progress_t *progress = &self->progress;
    bytes_t bytes;
    if (git_read(&self->own, own_file(self, "progress"), &bytes) != 0 ||
        record_decode(self->arena, bytes, &kind_progress, progress, self->err) != 0)
        *progress = (progress_t){0};
    if (text_equal(progress->key, self->session->operation.key))
        return 0;
    progress->key = self->session->operation.key;
    progress->target = GIT(&self->user, "symbolic-ref", "--quiet", "HEAD");
    progress->head = git_resolve(&self->user, "HEAD^{commit}");
    progress->start = at->commit;
    if (!progress->target || !progress->head)
        return err_set(self->err, "%s is on no branch; check out the one to merge into",
                       self->user.folder);
    if (!at->commit)
        return err_set(self->err, "%s is on a branch with no commit; run `git switch %s` there",
                       self->own.folder, self->session->worktree.branch);
    return file_make_folder(self->folder, 0700, self->err) == 0 ? save_progress(self) : -1;
}

/* Takes back what this attempt did in the worktree, and says what is left. */
static int refuse(merge_t *self, const position_t *at, bool was_committed)
{
    err_t failure = *self->err;
    if (was_committed)
        GIT(&self->own, "reset", "--quiet");
    else if (self->has_moved)
        move_to(self, at);
    save_progress(self);
    *self->err = failure;
    if (self->progress.writing)
        return err_wrap(self->err,
                        "%s has not moved, but git was interrupted while it wrote the files of %s, "
                        "so some of them may be merged or cut short",
                        target_name(self), self->user.folder);
    return err_wrap(self->err, "nothing was merged");
}

int merge_work(const git_t *git, const session_t *session, const char *obstacle,
               merge_ended_event_t *outcome)
{
    merge_t self = {
        .arena = git->arena,
        .err = git->err,
        .session = session,
        .user = with_identity(git),
        .branch = arena_printf(git->arena, HEADS "%s", session->worktree.branch),
        .hooks_path = find_hooks_path(git),
    };
    if (worktree_open(&self.user, &session->worktree, &self.own) != 0 ||
        !(self.folder = git_file(&self.own, "troupe-merge")))
        return -1;
    position_t at = {GIT(&self.own, "symbolic-ref", "--quiet", "HEAD"),
                     git_resolve(&self.own, "HEAD"), git_resolve(&self.own, self.branch)};
    if (begin(&self, &at) != 0)
        return err_wrap(self.err, "nothing was merged");
    bool was_committed =
        text_equal(at.ref, self.branch) && !text_equal(at.commit, self.progress.start);
    if (obstacle && !has_landed(&self, &at, was_committed)) {
        err_set(self.err, "%s", obstacle);
        return refuse(&self, &at, was_committed);
    }
    if (!obstacle && commit_and_merge(&self, &at, was_committed) != 0)
        return refuse(&self, &at, was_committed);

    const char *head = git_resolve(&self.user, self.progress.target);
    outcome->into = target_name(&self);
    outcome->commit = text_equal(head, self.progress.head) ? NULL : head;
    self.progress.writing = false;
    if (save_progress(&self) == 0 && GIT(&self.own, "reset", "--quiet"))
        return 0;
    return err_wrap(self.err, "%s has the work, but the index of %s is behind; merge again",
                    outcome->into, self.own.folder);
}
