/* The sandbox's bounds on files. Commands get them as mounts, and the file tools as questions.
 * These functions block on the file system. */
#pragma once

#include "proto/policy/policy.h"

/* If two bounds are on one path, the access that comes later in this list wins. */
typedef enum {
    ACCESS_READ, /* also the access of every path that no bound covers */
    ACCESS_WRITE,
    ACCESS_GUARDED, /* read-only, inside a writable folder */
    ACCESS_HIDDEN,
} access_t;

/* A file, or a folder with all that is in it. It need not exist. */
typedef struct {
    const char *path; /* real; but a link on the way to what is guarded or hidden is guarded too */
    access_t access;
    bool runs_later; /* if a command makes or replaces it, that must be undone */
} bound_t;

/* Sorted by path, so each bound comes after the folders that contain it, and overrides them. */
typedef LIST_OF(bound_t) bounds_t;

/* The bounds of mode `auto`, less /tmp, the caches, and what rules cover. A bound of ACCESS_READ
 * marks what is seen even if it lies in /tmp or in a hidden folder. */
bounds_t bounds_of(arena_t *arena, const policy_t *policy);

/* The bound that decides for a real path, or NULL; and the access that the path therefore has. */
const bound_t *bounds_nearest(const bounds_t *self, const char *real);
access_t bounds_access(const bounds_t *self, const char *real);

/* Adds a bound whose path is real, and which it borrows. */
void bounds_add(bounds_t *self, arena_t *arena, bound_t bound);

/* Guards an absolute path, if it is writable, as one that programs outside will later run. */
void bounds_guard(bounds_t *self, arena_t *arena, const char *path);

/* Guards the programs with these names in every folder of the user's PATH. */
void bounds_guard_programs(bounds_t *self, arena_t *arena, const policy_t *policy,
                           const str_list_t *names);

/* Guards all that tells git what to run for a git folder. Its checkout's `top` may be NULL. */
void bounds_guard_repository(bounds_t *self, arena_t *arena, const policy_t *policy,
                             const char *folder, const char *top);
