/* What each session last saw of each file, so that a write cannot destroy what it never read. */
#pragma once

#include "actors/capability/lib/job/capability.h"

/* One session's rows, copied out of the store so that a worker can use them. */
typedef struct seen seen_t;

typedef enum {
    SEEN_NEVER,
    SEEN_OTHERWISE,
    SEEN_IN_PART, /* as it is, but with a key masked or a long line cut */
    SEEN_AS_IT_IS,
} seen_state_t;

/* What to note in place of the hash of content that was seen in part. */
NEVER_NULL const char *seen_in_part(arena_t *arena, const char *hash);

void seen_note(store_t *store, const char *session, const char *path, const char *hash,
               arena_t *arena);

void seen_forget(store_t *store, const char *session, arena_t *arena);

/* Loads the rows of the job's session into the job's arena. */
NEVER_NULL seen_t *seen_load(store_t *store, const job_t *job);

/* How the session has seen a file whose content now has this hash. `self` may be NULL. */
seen_state_t seen_state_of(const seen_t *self, const char *path, const char *hash, arena_t *arena);
