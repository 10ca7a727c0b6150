/* Gives a file its new content, in such a way that the next instance can tell whether it did.
 *
 * A draft beside the file takes on its owner, mode and attributes, and is renamed over it. Where
 * that would lose something, as it would a hard link, the file is overwritten in place, with both
 * contents in a journal until that is on disk. */
#pragma once

#include "proto/codec/schema.h"

#include <sys/types.h>

#define REPLACEMENT_FIELDS(F)                                                                      \
    F(str, path, REQUIRED)    /* a real path, as are the next two */                               \
    F(str, draft, REQUIRED)   /* in the same folder */                                             \
    F(str, journal, REQUIRED) /* in a folder of the actor's own */                                 \
    F(int64, stamp, OPTIONAL) /* of the file before; 0 if there was none */                        \
    F(str, before, OPTIONAL)  /* hashes */                                                         \
    F(str, after, REQUIRED)

typedef struct {
    REPLACEMENT_FIELDS(AS_MEMBER)
} replacement_t;

/* These numbers are stored. */
typedef enum { FATE_OPEN, FATE_DONE, FATE_UNDONE, FATE_UNKNOWN } fate_t;

/* `mask` is the umask for a new file and its folders; the process must have none. Unless it is
 * done, and on disk, `err` says why not. */
fate_t replace_file(arena_t *arena, const replacement_t *self, bytes_t before, bytes_t after,
                    mode_t mask, err_t *err);

/* After a crash: works out what happened, completes a torn file, and removes what was left over. */
fate_t replace_recover(arena_t *arena, const replacement_t *self);
