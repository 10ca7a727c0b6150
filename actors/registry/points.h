/* A session's restore points, in order: the one before each turn, and between two turns the files
 * as the first rewind found them. Each of them ends what the turn before it changed. */
#pragma once

#include "actors/registry/registry.h"

receive_fn on_find_points;

/* For a `turn.saved` or a `rewind.ended`. */
void points_index(registry_t *self, const event_t *event);

/* Fails unless the session has had this turn. */
int points_check_turn(const session_t *session, int64_t turn, err_t *err);

/* The point that the files can be rewound to, to be as before this turn; or why there is none.
 * `tree` is NULL if nothing has run since then. */
int points_before(registry_t *self, const session_t *session, int64_t turn, const char **tree,
                  err_t *err);

/* A few of the sessions, by name or id, that have begun a turn or rewound the files in the same
 * checkout since this one had that point. */
str_list_t points_others_since(registry_t *self, const session_t *session, const char *tree);
