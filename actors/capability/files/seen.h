/* What each session last saw of each file, so that a write cannot destroy what it never read. */
#pragma once

#include "actors/capability/lib/job/capability.h"

/* One session's rows, copied out of the store so that a worker can use them. */
typedef struct seen seen_t;

typedef enum {
    SEEN_NEVER,
    SEEN_OTHERWISE,
    SEEN_ITS_START, /* a read was cut to fit a small context, and none has given the rest */
    SEEN_IN_PART,   /* as it is, but with a key masked or a long line cut */
    SEEN_AS_IT_IS,
} seen_state_t;

/* What one call has shown of a file, or written. */
typedef struct {
    const char *hash; /* of all its content */
    bool in_part;
    int64_t first; /* line */
    int64_t next;  /* the first line after those, or 0 if there is none */
    bool is_cut;   /* to fit a small context */
} sighting_t;

void seen_note(store_t *store, const char *session, const char *path, sighting_t sighting,
               arena_t *arena);

/* What hooks have made of a file that the session wrote counts as its own work, unless somebody
 * else had changed the file before they began. */
void seen_retouched(store_t *store, const char *session, const retouch_t *file, arena_t *arena);

void seen_forget(store_t *store, const char *session, arena_t *arena);

/* Loads the rows of the job's session into the job's arena. */
NEVER_NULL seen_t *seen_load(store_t *store, const job_t *job);

/* How the session has seen a file whose content now has this hash. `self` may be NULL. */
seen_state_t seen_state_of(const seen_t *self, const char *path, const char *hash, arena_t *arena);
