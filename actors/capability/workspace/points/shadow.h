/* The private git directory, under the home, that holds the restore points of one checkout. It
 * takes from the user's repository its rules on what to ignore, and nothing else: so nothing is
 * added to that repository, and no attribute, filter or setting comes between a file's bytes and
 * its blob. */
#pragma once

#include "actors/capability/workspace/git/git_job.h"

/* A file in the private directory of a fork's worktree, which says that the worktree has been made.
 * Making it again would replace its files, so the mark lasts as long as the worktree does. */
#define SHADOW_SEEDED "seeded"

typedef struct {
    git_t user; /* on the repository itself */
    git_t git;  /* on the private directory */
    const char *folder;
    const char *head;         /* the commit that the checkout is at, or NULL */
    const char *user_objects; /* the repository's folder of objects */
    const char *user_index;
    const char *stamp; /* changes with its index, its packs and its rules outside the checkout */
    str_list_t own;    /* the paths of troupe's own files in the checkout; "." for all of it */
} shadow_t;

/* For the checkout of this job, which holds the folder's lock. */
int shadow_open(shadow_t *self, git_job_t *job);

/* For work on the folder alone, whose checkout may be gone. */
shadow_t shadow_bare(git_job_t *job, const char *folder);

/* The path of a name in its folder. */
NEVER_NULL const char *shadow_path(const shadow_t *self, const char *name);

/* As shadow_path, but first removes what an earlier use has left there. */
NEVER_NULL const char *shadow_fresh(const shadow_t *self, const char *name);

/* Removes all in its folder but the `spared` names and SHADOW_SEEDED. */
void shadow_empty(const shadow_t *self, const str_list_t *spared);

/* Makes a folder at a path in its folder. It fails if the private directory is gone. */
int shadow_make_folder(const shadow_t *self, const char *path);

/* What a file holds, which is nothing if it cannot be read. */
bytes_t shadow_read(const shadow_t *self, const char *path);

/* Saves a file in its folder, unless the file has this text already. */
int shadow_write(const shadow_t *self, const char *path, const char *text);

/* Whether a path in the checkout is one of troupe's own files, or is below one of its folders. */
bool shadow_is_own(const shadow_t *self, const char *path);

/* A point lasts only while a ref names it. */
int shadow_keep(const shadow_t *self, const char *ref, const char *point);

/* Drops a session's refs, and says whether it had any. */
bool shadow_forget(const shadow_t *self, const char *session);

/* Whether any session has a ref. */
bool shadow_is_used(const shadow_t *self);
