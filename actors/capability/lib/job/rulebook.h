/* The rules that apply to a call. Calls with the same rules share one copy, since there may be many
 * of both. */
#pragma once

#include "proto/wire/types.h"

typedef struct rulebook rulebook_t;

/* The config's and the session's together, for as long as the arena lasts.
 * `*latest_p` is the copy that the next call may share, or NULL. */
rules_t rulebook_lend(rulebook_t **latest_p, const work_t *work, arena_t *arena);

/* The `always` rules of a copy that has been lent, for as long as that is. */
str_list_t rulebook_granted(const rulebook_t *self);

/* What has been lent stays valid. */
void rulebook_release(rulebook_t **self_p);
