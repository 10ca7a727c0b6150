/* Replaces a file's content, in such a way that after a crash the next instance can tell whether it
 * did.
 *
 * A temporary file beside it gets its owner, mode and attributes, and is renamed over it. Where
 * that would lose something, such as a hard link, the file is overwritten in place, with both
 * contents in a journal until the write is on disk. */
#pragma once

#include "proto/codec/schema.h"

#include <sys/types.h>

#define REPLACEMENT_FIELDS(F, KEYED)                                                               \
    F(str, path, REQUIRED)                   /* a real path, as are the next two */                \
    KEYED(str, temporary, "draft", REQUIRED) /* in the same folder */                              \
    F(str, journal, REQUIRED)                /* in a folder of the actor's own */                  \
    F(int64, stamp, OPTIONAL)                /* of the file before; 0 if there was none */         \
    F(str, before, OPTIONAL)                 /* hashes */                                          \
    F(str, after, REQUIRED)

typedef struct {
    REPLACEMENT_FIELDS(AS_MEMBER, AS_KEYED_MEMBER)
} replacement_t;

/* These numbers are stored. */
typedef enum {
    REPLACE_PENDING,
    REPLACE_DONE,
    REPLACE_UNCHANGED,
    REPLACE_UNKNOWN
} replace_outcome_t;

/* `mask` is the umask for a new file and its folders; the process's own must be 0. Unless the
 * result is REPLACE_DONE, which means synced, `err` says why. */
replace_outcome_t replace_file(arena_t *arena, const replacement_t *self, bytes_t before,
                               bytes_t after, mode_t mask, err_t *err);

/* After a crash: works out what happened, completes a torn file, and removes what was left over. */
replace_outcome_t replace_recover(arena_t *arena, const replacement_t *self);
