/* The home's file `place`, which records its path and an id. tools/client/host/origin.h uses it to
 * tell a moved home from a copied one. */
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

/* Zeroed if the home has none, being new or of an older release, or if it cannot be read. */
place_note_t place_read(arena_t *arena, const home_t *home);

/* Fails if there is a note that cannot be read. It must not be replaced: an adopted home would then
 * take its original's refs in the user's repositories for its own, and delete them. */
int place_check(arena_t *arena, const home_t *home, err_t *err);

int place_write(arena_t *arena, const home_t *home, const place_note_t *note, err_t *err);

NEVER_NULL const char *place_new_id(arena_t *arena);

/* The branch that a session's worktree gets when the home is adopted under this note. */
NEVER_NULL const char *place_branch(arena_t *arena, const place_note_t *note, const char *session);
