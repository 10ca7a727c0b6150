/* Claims that no occasion waits for. An `async` hook, and what any hook has left running, go on
 * until the user stops or deletes their session. All else is ended and removed at once. A claim's
 * id says all that this needs, so a successor finds them again. */
#pragma once

#include "actors/capability/lib/keepers/keeper.h"
#include "actors/runtime/actor.h"

typedef struct leftovers leftovers_t;

/* The id of a hook's claim. `place` is the hook's index in the settings' list of hooks. */
NEVER_NULL const char *leftovers_id(arena_t *arena, const char *session, const occasion_t *occasion,
                                    size_t place, bool async);

NEVER_NULL leftovers_t *leftovers_new(actor_t *actor, keepers_t *keepers);
void leftovers_destroy(leftovers_t **self_p);

/* Takes over a claim, or looks at it again. */
void leftovers_review(leftovers_t *self, const char *id);
