/* The home's file `place`, which records its path and an id. tools/client/origin.h uses it to tell
 * a moved home from a copied one. */
#pragma once

#include "proto/codec/schema.h"
#include "store/home/home.h"

/* clang-format off */
#define PLACE_FIELDS(F) \
    F(str,  folder,  REQUIRED) /* the real path at which it was last used */ \
    F(str,  id,      REQUIRED) /* random; a copy shares it until it is adopted */ \
    F(flag, adopted, OPTIONAL) /* it got this id from `troupe adopt` */
/* clang-format on */

typedef struct {
    PLACE_FIELDS(AS_MEMBER)
} place_note_t;

/* Zeroed if the home has none: it is new, or from before there were such notes. */
place_note_t place_read(arena_t *arena, const home_t *home);
int place_write(arena_t *arena, const home_t *home, const place_note_t *note, err_t *err);

NEVER_NULL const char *place_new_id(arena_t *arena);

/* The branch that a session's worktree gets when the home is adopted under this note. */
NEVER_NULL const char *place_branch(arena_t *arena, const place_note_t *note, const char *session);
