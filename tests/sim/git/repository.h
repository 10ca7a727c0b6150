/* The one repository of a schedule, which the real `workspace` works on. All that is ever written
 * in it is one of 64 lines, each of which has its place in one of four files. So a tree, a blob, an
 * index and a restore point are each a set of lines, and that set in hex is its id.
 *
 *   repository.c  commits, refs and checkouts     commands.c  stands in for the program git
 *   modules.c     stands in for the parts of `workspace` that read a checkout's files */
#pragma once

#include "proto/os/spawn.h"
#include "tests/sim/sim.h"

typedef uint64_t lines_t;

enum { FILE_COUNT = 4, CONTESTED_FILE = FILE_COUNT - 1 }; /* any two changes to that one overlap */

#define CONFLICT_MARKER (UINT64_C(1) << 63)
#define MAIN_BRANCH "refs/heads/main"

/* What a git says when the simulation makes it fail. */
#define DISK_IS_FULL "the command found the disk full"

typedef struct commit {
    const char *id;
    lines_t tree;
    const struct commit *parents[2];
} commit_t;

typedef struct {
    const char *folder;
    const char *git_dir; /* a real folder, where a merge keeps its progress */
    const char *branch;  /* NULL in a merge's trial */
    const commit_t *merge_head;
    lines_t files;
    lines_t index;
    bool is_unmerged;

    /* For the oracle. */
    lines_t written;   /* by commands, and by the user */
    lines_t merged_in; /* by any `git merge` */
    lines_t removed;   /* by the latest rewind */
    lines_t restored;  /* by the same */
} checkout_t;

/* repository.c */

void repository_start(void);
void repository_stop(void);

lines_t file_lines(int file);
const char *file_name(int file);

/* Those of the files in which some lines are: as a mask, and by name. */
lines_t files_touched(lines_t lines);
void files_list(arena_t *arena, lines_t lines, str_list_t *names);

const char *lines_id(lines_t lines);

/* The lines of what a name stands for: a commit, or else the id with which it starts. */
lines_t lines_of(const checkout_t *checkout, const char *name);

/* Gives `ours` the change from `base` to `theirs`. False if the two changes overlap. */
bool lines_merge(lines_t *ours, lines_t base, lines_t theirs);

const commit_t *commit_new(lines_t tree, const commit_t *first, const commit_t *second);

/* By its id, a ref, HEAD or MERGE_HEAD; or NULL. */
const commit_t *commit_named(const checkout_t *checkout, const char *name);
bool commit_descends(const commit_t *commit, const commit_t *ancestor);
const commit_t *commit_base(const commit_t *one, const commit_t *other);

/* With NULL the ref is deleted. */
void ref_set(const char *ref, const commit_t *commit);
str_list_t refs_below(const char *prefix);

/* All the lines that the main branch has ever had. */
lines_t repository_landed(void);

/* Whether a ref of this session, or with NULL of any, keeps a point in a private directory. */
bool points_have(const char *points, const char *session, const char *point);

/* NULL if git knows none there. */
checkout_t *checkout_at(const char *folder);
void checkout_add(const char *folder, const char *branch, lines_t files);
void checkout_remove(const char *folder);

/* Writes a line that is new to the repository, and gives it; or 0 if there is none left. */
lines_t checkout_write(checkout_t *self);

/* The user commits a line of their own on the main branch. */
void repository_move_on(void);

/* commands.c */

/* A moment at which a storm may kill `workspace`, which holds this lock; or, if git is about to
 * write, may fill the disk. Gives whether the disk is full. */
bool git_meets_fault(int lock, bool writes);

/* The oracle, in ../merges.c and ../edits.c. Each is called before git does it. */

void merges_check_landing(lines_t tree);
void edits_check_removal(const checkout_t *checkout);
