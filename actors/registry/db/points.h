/* A session's restore points, in order: the two around each turn, and between two turns the files
 * as the first rewind found them. From these come the changesets that a diff shows and a rewind
 * takes back.
 */
#pragma once

#include "actors/registry/session/txn.h"

receive_fn on_find_points;

/* Adds a `turn.saved` or a `turn.recorded`, with what only the registry knows; or gives the
 * objection. */
const char *points_report(change_t *change, event_t event);

/* For one of those, or a `rewind.ended`. */
void points_index(registry_t *self, const event_t *event);

/* Fails unless the session has had this turn. */
int points_check_turn(const session_t *session, int64_t turn, err_t *err);

/* What a rewind of the files to before this turn takes back; or why there can be none. */
int points_to_rewind(registry_t *self, const session_t *session, int64_t turn,
                     changeset_list_t *changesets, err_t *err);

/* What an undo takes back: the last rewind, and those of the later turns that can be rewound. */
changeset_list_t points_to_undo(registry_t *self, const session_t *session);
