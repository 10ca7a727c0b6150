/* A session's restore points, in order: the two around each turn, and between two turns the files
 * as the first rewind found them. From these come the changesets that a diff shows and a rewind
 * takes back.
 */
#pragma once

#include "actors/registry/db/context.h"

/* For a `turn.saved` or a `turn.recorded`, and for a `rewind.ended`. */
void points_index_turn(registry_t *self, const event_t *event);
void points_index_rewind(registry_t *self, const event_t *event);

/* Whether the user has been told that the session's points leave out this large file. */
bool points_has_told(registry_t *self, const char *session, const char *path);

/* Fails unless the session has had this turn. */
int points_check_turn(const session_t *session, int64_t turn, err_t *err);

/* What a rewind of the files to before this turn takes back; or why there can be none. */
int points_to_rewind(registry_t *self, const session_t *session, int64_t turn,
                     changeset_list_t *changesets, err_t *err);

/* What an undo takes back: the last rewind, and those of the later turns that can be rewound. */
changeset_list_t points_to_undo(registry_t *self, const session_t *session);

/* The point at which the conversation up to turn `last`, less the turns that are `rewound`, left
 * the files; or with no such turn, the first point. NULL if that could not be taken. */
const char *points_seen(registry_t *self, const char *session, int64_t last,
                        const range_list_t *rewound);

/* Sets the `seed` and the `start` of a fork's worktree to that point and to the commit that was
 * checked out then; or says why it cannot. */
int points_to_seed(registry_t *self, const session_t *session, int64_t turn,
                   const range_list_t *rewound, worktree_t *worktree, err_t *err);

/* The reply to `find_points`. */
int points_find(registry_t *self, const session_t *session, int64_t turn, points_msg_t *found,
                err_t *err);
