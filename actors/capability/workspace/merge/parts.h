/* What the parts of a merge share. Each function that can fail fills `err`. */
#pragma once

#include "actors/capability/workspace/git/git.h"
#include "actors/capability/workspace/git/paths.h"
#include "store/home/home.h"

/* A conflict that was handed to the session. It is kept until some merge has landed. */
#define CONFLICT_FIELDS(F)                                                                         \
    F(str, ours, OPTIONAL)       /* the session's commit */                                        \
    F(str, head, OPTIONAL)       /* the target's */                                                \
    F(str, theirs, OPTIONAL)     /* what `git merge` was given for that */                         \
    F(str, left, OPTIONAL)       /* the tree of the files as it left them */                       \
    F(str_list, files, OPTIONAL) /* that it could not settle */
PRIVATE_RECORD(conflict, CONFLICT_FIELDS);

/* How far the last pass got. It is saved before each step that a repeat must know of. */
#define PROGRESS_FIELDS(F)                                                                         \
    F(str, key, OPTIONAL)      /* of its request */                                                \
    F(str, target, OPTIONAL)   /* the ref of the branch that it merges into */                     \
    F(str, head, OPTIONAL)     /* that branch's commit when it began */                            \
    F(str, start, OPTIONAL)    /* the worktree's commit when it began */                           \
    F(flag, writing, OPTIONAL) /* git began to write the user's checkout, and has not finished */  \
    F(int64, pass, OPTIONAL)   /* how many trials and conflicts came before it */                  \
    F(flag, handing, OPTIONAL) /* it has begun to hand the conflict to the session */              \
    F(conflict, conflict, OPTIONAL)                                                                \
    F(str_list, conflicted, OPTIONAL) /* all conflicts' files: a rewind can restore markers */
PRIVATE_RECORD(progress, PROGRESS_FIELDS);

typedef struct {
    arena_t *arena;
    err_t *err;
    const home_t *home;
    const session_t *session;
    const operation_t *operation;
    git_t user;             /* in the user's checkout */
    git_t own;              /* in the worktree */
    const char *branch;     /* the ref of the session's */
    const char *folder;     /* for the merge's own files, in the worktree's git directory */
    const char *hooks_path; /* a setting for git, or NULL */
    progress_t progress;
    bool has_moved;   /* this pass has changed the worktree's HEAD or branch, or may have */
    event_t *outcome; /* it has a type once the pass has reached a trial or a conflict */
} merge_t;

/* Where the worktree's HEAD and the session's branch stand. */
typedef struct {
    const char *ref; /* NULL if HEAD is detached */
    const char *commit;
    const char *branch_tip; /* NULL if the branch is gone */
} position_t;

/* All the files of the worktree, before they are committed. */
typedef struct {
    git_t aside; /* its index has them */
    const char *tree;
} gathered_t;

/* parts.c */

NEVER_NULL const char *merge_file(const merge_t *self, const char *name);
NEVER_NULL const char *merge_target_name(const merge_t *self);
int merge_save_progress(const merge_t *self);
git_t merge_with_hooks(const merge_t *self, const git_t *git);
int merge_hook_failed(const merge_t *self, const char *what);

/* Gives `git` an index of its own, which holds `tree`. */
int merge_read_aside(const merge_t *self, git_t *git, const char *tree);

/* Whether a commit of the target has all of `tip`, whole or squashed. */
bool merge_has(const merge_t *self, const char *head, const char *tip);

/* The user's message, or else one from the model's account of its work. */
NEVER_NULL const char *merge_message(const merge_t *self);

/* commit.c: the commit of the session's work. */

int commit_check_position(const merge_t *self, const position_t *at);
int commit_gather(const merge_t *self, gathered_t *work);
int commit_move_to(const merge_t *self, const position_t *to);

/* Fails if this tree of the worktree, or a commit that would come with it, has a file that the user
 * keeps out of git and gives to worktrees, such as .env. */
int commit_check_included(const merge_t *self, const char *tree);

/* A commit of the files that is on no branch, and for which no hook runs; or NULL. */
const char *commit_draft(const merge_t *self, const position_t *at, const gathered_t *work);

/* Leaves the worktree on the session's branch, with all of its files committed. Its own index is
 * then behind. */
int commit_work(merge_t *self, const position_t *at, const gathered_t *work);

/* result.c: what the target is to become. */

/* The tree that merges two commits; or NULL, with `conflicts` set if they are the cause. */
const char *result_tree(const merge_t *self, const char *head, const char *tip, bool *conflicts);

/* The commit that the target is to move to, which has that tree; or NULL. */
const char *result_commit(const merge_t *self, const char *head, const char *tip, const char *tree);

/* checkout.c: the user's checkout. */

int checkout_check_unlocked(const git_t *git, const char *branch);
const char *checkout_status(const git_t *git);
int checkout_fast_forward(merge_t *self, const char *head, const char *next);

/* trial.c */

/* Whether the merge has a check that has not passed on this tree. */
bool trial_is_needed(const merge_t *self, const char *tree);

/* Ends the pass with the merge of two commits checked out for its check. */
int trial_stage(merge_t *self, const char *head, const char *tip, const char *tree);

/* conflict.c */

/* Whether the worktree is in the middle of the `git merge` that conflict_hand_over began. */
bool conflict_is_open(const merge_t *self);

/* Whether a conflict with this commit of the target is one for the session to settle. */
bool conflict_is_for_session(const merge_t *self, const char *head);

/* Ends the pass with the conflict in the worktree's files, which must all be committed. */
int conflict_hand_over(merge_t *self, const char *head);

/* Takes up an open conflict: commits it if it is settled, and otherwise hands it over or fails. */
int conflict_take_up(merge_t *self);

/* Fails if a conflict was handed over, and this tree of the worktree has a marker of it. */
int conflict_check_markers(const merge_t *self, const char *tree);
