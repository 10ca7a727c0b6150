/* A conflict that the session is to settle. The host begins a `git merge` of the target in the
 * worktree and later commits it, so that the model needs only to edit files. */
#include "actors/capability/workspace/merge/parts.h"
#include "actors/capability/workspace/worktrees/squash.h"
#include "actors/capability/workspace/worktrees/unmerged.h"
#include "proto/base/text.h"

enum { CONFLICT_COUNT_MAX = 3, NAMED_COUNT_MAX = 100, FOUND_SIZE_MAX = 16 * MIB };

/* An attribute may make the markers longer. The middle one is also how a heading is underlined. */
#define OUTER_MARKER "^(<{7,}|>{7,}|[|]{7,})( |\r?$)"
#define ANY_MARKER OUTER_MARKER "|^={7}\r?$"

/* Markers. */

/* What `git grep` prints with this option, as a list. `path` may be NULL for all. */
static int search(const merge_t *self, const char *option, const char *pattern, const char *tree,
                  const char *path, str_list_t *found)
{
    captured_t result;
    if (git_run(&self->own,
                GIT_ARGS("--literal-pathspecs", "grep", option, "-z", "-a", "-E", "--no-color",
                         "--no-line-number", "--no-column", "--no-recurse-submodules", "-e",
                         pattern, tree, "--", path),
                FOUND_SIZE_MAX, &result) != 0)
        return -1;
    if (result.exit > 1 || result.cut)
        return git_failed(&self->own, "grep", &result);
    git_unpack(self->arena, result.output, path ? '\n' : '\0', found);
    return 0;
}

static int count_of(const str_list_t *lines, const char *wanted)
{
    int count = 0;
    LIST_EACH (line, lines)
        count += text_equal(*line, wanted);
    return count;
}

/* Adds the path to `marked` if its file has a line like a marker more often than the two sides
 * account for, whose own such lines are content. */
static int look_for_markers(const merge_t *self, const char *tree, const char *path,
                            str_list_t *marked)
{
    enum { NOW, OURS, THEIRS, BASE, VERSION_COUNT };
    const conflict_t *conflict = &self->progress.conflict;
    const char *pattern = str_list_has(&conflict->files, path) ? ANY_MARKER : OUTER_MARKER;
    const char *versions[VERSION_COUNT] = {
        tree, conflict->ours, self->progress.target,
        GIT(&self->own, "merge-base", conflict->ours, conflict->head)};
    str_list_t lines[VERSION_COUNT] = {0};
    for (int i = 0; i < VERSION_COUNT; i++)
        if (!versions[i] || search(self, "-h", pattern, versions[i], path, &lines[i]) != 0)
            return -1;
    LIST_EACH (line, &lines[NOW]) {
        int now = count_of(&lines[NOW], *line);
        int ours = count_of(&lines[OURS], *line);
        int theirs = count_of(&lines[THEIRS], *line);
        if (now > ours && now > theirs && now > ours + theirs - count_of(&lines[BASE], *line)) {
            *LIST_PUSH(self->arena, marked) = path;
            break;
        }
    }
    return 0;
}

/* As look_for_markers, after the conflict is merged. Only the target's such lines are content. */
static int look_for_old_markers(const merge_t *self, const char *tree, const char *path,
                                str_list_t *marked)
{
    str_list_t now = {0};
    str_list_t theirs = {0};
    if (!str_list_has(&self->progress.conflicted, path))
        return 0;
    if (search(self, "-h", OUTER_MARKER, tree, path, &now) != 0 ||
        search(self, "-h", OUTER_MARKER, self->progress.target, path, &theirs) != 0)
        return -1;
    if (now.count > theirs.count)
        *LIST_PUSH(self->arena, marked) = path;
    return 0;
}

static int find_marked(const merge_t *self, const char *tree, str_list_t *marked)
{
    str_list_t suspects = {0}; /* each is the tree, a colon and a path */
    str_list_t changed = {0};
    if (search(self, "-l", ANY_MARKER, tree, NULL, &suspects) != 0 ||
        GIT_NAMES(&self->own, &changed, "diff-tree", "-r", "-z", "--name-only",
                  self->progress.target, tree) != 0)
        return -1;
    LIST_EACH (suspect, &suspects) {
        const char *path = *suspect + strlen(tree) + 1;
        if (!str_list_has(&changed, path))
            continue;
        if ((self->progress.conflict.ours ? look_for_markers(self, tree, path, marked)
                                          : look_for_old_markers(self, tree, path, marked)) != 0)
            return -1;
    }
    return 0;
}

int conflict_check_markers(const merge_t *self, const char *tree)
{
    str_list_t marked = {0};
    const progress_t *progress = &self->progress;
    if ((progress->conflict.ours || progress->conflicted.count) &&
        find_marked(self, tree, &marked) != 0)
        return -1;
    if (!marked.count)
        return 0;
    return err_set(
        self->err,
        "conflict markers are left in %s; take them out in %s, or prompt the session to, "
        "and merge again",
        paths_line(self->arena, &marked), self->own.folder);
}

/* Handing over. */

bool conflict_is_open(const merge_t *self)
{
    const char *theirs = self->progress.conflict.theirs;
    return theirs && text_equal(theirs, git_resolve(&self->own, "MERGE_HEAD"));
}

bool conflict_is_for_session(const merge_t *self, const char *head)
{
    const operation_t *operation = self->operation;
    bool has_given_up = operation->conflicts && !self->progress.handing &&
                        text_equal(head, self->progress.conflict.head);
    return operation->terms.resolve && operation->conflicts < CONFLICT_COUNT_MAX && !has_given_up;
}

/* The files that differ from the index: those in conflict, and submodules that the merge has moved,
 * since git leaves their checkouts behind. */
static int list_unstaged(const merge_t *self, str_list_t *files)
{
    str_list_t names = {0};
    if (GIT_NAMES(&self->own, &names, "diff", "--name-only", "--no-renames", "-z",
                  "--ignore-submodules=dirty") != 0)
        return -1;
    LIST_EACH (name, &names)
        str_list_add(files, *name, self->arena);
    return 0;
}

static void end_pass(const merge_t *self, const str_list_t *files)
{
    paths_t paths = {.count = (int64_t)files->count};
    for (size_t i = 0; i < files->count && i < NAMED_COUNT_MAX; i++)
        *LIST_PUSH(self->arena, &paths.names) =
            text_repaired(self->arena, files->items[i], strlen(files->items[i]));
    const char *into = merge_target_name(self);
    *self->outcome =
        (event_t){EVENT_MERGE_CONFLICTED,
                  .merge_conflicted = {self->operation->key,
                                       text_repaired(self->arena, into, strlen(into)), paths}};
}

/* Notes the files as `git merge` has left them, by which the session's changes are told later. */
static int note_files(merge_t *self)
{
    conflict_t *conflict = &self->progress.conflict;
    gathered_t work;
    if (list_unstaged(self, &conflict->files) != 0 || commit_gather(self, &work) != 0)
        return -1;
    conflict->left = work.tree;
    LIST_EACH (file, &conflict->files)
        str_list_add(&self->progress.conflicted, *file, self->arena);
    return merge_save_progress(self);
}

int conflict_hand_over(merge_t *self, const char *head)
{
    conflict_t *conflict = &self->progress.conflict;
    const char *theirs = squash_view(&self->user, self->session->worktree.branch, head);
    const char *ours = git_resolve(&self->own, "HEAD");
    if (!theirs || !ours || !GIT(&self->own, "reset", "--quiet"))
        return -1;
    self->has_moved = false; /* from here on the commit of the work stays */
    self->progress.handing = true;
    *conflict = (conflict_t){ours, head, .theirs = theirs};
    git_t git = self->own;
    git.config = "rerere.enabled=false";
    captured_t result;
    if (merge_save_progress(self) != 0 ||
        git_run(&git,
                GIT_ARGS("merge", "--quiet", "--no-commit", "--no-ff", "--no-squash",
                         "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures",
                         theirs),
                FOUND_SIZE_MAX, &result) != 0)
        return -1;
    if (!conflict_is_open(self))
        return git_failed(&git, "merge", &result);
    if (note_files(self) != 0)
        return -1;
    end_pass(self, &conflict->files);
    return 0;
}

/* Taking back. */

/* A file with no marker, such as an image, is settled once it has been changed or staged. */
static int list_unsettled(const merge_t *self, str_list_t *unsettled)
{
    const conflict_t *conflict = &self->progress.conflict;
    gathered_t work;
    str_list_t unstaged = {0};
    str_list_t changed = {0};
    if (commit_gather(self, &work) != 0 || commit_check_included(self, work.tree) != 0 ||
        find_marked(self, work.tree, unsettled) != 0 || list_unstaged(self, &unstaged) != 0 ||
        GIT_NAMES(&self->own, &changed, "diff-tree", "-r", "-z", "--name-only",
                  "--ignore-submodules=none", conflict->left, work.tree) != 0)
        return -1;
    LIST_EACH (file, &conflict->files)
        if (str_list_has(&unstaged, *file) && !str_list_has(&changed, *file))
            str_list_add(unsettled, *file, self->arena);
    return 0;
}

static int commit_settled(merge_t *self)
{
    git_t git = self->own;
    git.config = "core.sparseCheckout=false";
    git_t hooked = merge_with_hooks(self, &git);
    if (!GIT(&git, "add", "--all"))
        return -1;
    if (!GIT(&hooked, "commit", "--quiet", "-m",
             arena_printf(self->arena, "Merge branch '%s' into %s", merge_target_name(self),
                          self->session->worktree.branch)))
        return merge_hook_failed(self, "the settled conflict could not be committed");
    /* The rest of the pass then looks at the worktree afresh, as a hook may have changed it. */
    self->progress.start = git_resolve(&self->own, "HEAD");
    return merge_save_progress(self);
}

int conflict_take_up(merge_t *self)
{
    const conflict_t *conflict = &self->progress.conflict;
    str_list_t unsettled = {0};
    if (unmerged_check_nested(&self->own, &self->session->worktree) != 0 ||
        (!conflict->left && note_files(self) != 0) || list_unsettled(self, &unsettled) != 0)
        return -1;
    if (!unsettled.count)
        return commit_settled(self);
    if (conflict_is_for_session(self, conflict->head)) {
        end_pass(self, &unsettled);
        return 0;
    }
    return err_set(self->err,
                   "it is not settled in %s; settle it in %s and merge again, hand it to the "
                   "session with --resolve, or give it up with `git merge --abort` there",
                   paths_line(self->arena, &unsettled), self->own.folder);
}
