/* The sandbox's bounds on files. Commands get them as mounts, and the file tools as questions.
 * These functions block on the file system. */
#pragma once

#include "actors/capability/lib/policy/policy.h"

typedef enum {
    ACCESS_READ, /* as all is that no bound covers */
    ACCESS_WRITE,
    ACCESS_GUARDED, /* it runs later outside, and so is only readable, though in what is writable */
    ACCESS_HIDDEN,
} access_t;

/* A file, or a folder with all that is in it. It need not exist. */
typedef struct {
    const char *path; /* real */
    access_t access;
} bound_t;

/* Each comes after those that hold it, and overrides them. */
typedef LIST_OF(bound_t) bounds_t;

/* Those of mode `auto`, less /tmp, the caches, and what `read` rules deny. */
bounds_t bounds_of(arena_t *arena, const policy_t *policy);

access_t bounds_access(const bounds_t *self, const char *real);
