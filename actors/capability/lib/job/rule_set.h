/* The rules that apply to a call. Calls with the same rules share one copy, since there may be many
 * of both. */
#pragma once

#include "proto/wire/types.h"

typedef struct rule_set rule_set_t;

/* Gives the config's and the session's rules together, valid as long as the arena. `*latest_p` is
 * the set that the next call may share, or NULL. */
rules_t rule_set_ref(rule_set_t **latest_p, const work_t *work, arena_t *arena);

/* The rules that the answers `always` and `session` have made, valid as long as the set. */
str_list_t rule_set_granted(const rule_set_t *self);

/* Drops one reference. Rules given by rule_set_ref stay valid. */
void rule_set_release(rule_set_t **self_p);
