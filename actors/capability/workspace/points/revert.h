/* Working out, file by file, what it takes to undo some changesets and nothing else. An edit that
 * was made between them or after them is kept by a three-way merge. No file in the checkout is
 * written. */
#pragma once

#include "actors/capability/workspace/points/point.h"
#include "actors/capability/workspace/points/shadow.h"

typedef struct {
    delta_list_t deltas;  /* `before` has the changes, and `after` lacks them */
    str_list_t conflicts; /* the files in which another edit overlaps them */
    str_list_t left;      /* what has changed, but is not in the points that it would take */
} revert_t;

/* From the files of the point `now`, at which a changeset with no end ends too. With `force` there
 * is no conflict: the overlapping edit is dropped. */
int revert_from(const shadow_t *shadow, const changeset_list_t *changesets, const char *now,
                bool force, revert_t *revert);

/* With force, and from each file as the last changeset that has it left it. The deltas are then
 * those of the changesets together, backwards. `now` is needed only for one with no end. */
int revert_alone(const shadow_t *shadow, const changeset_list_t *changesets, const char *now,
                 revert_t *revert);
