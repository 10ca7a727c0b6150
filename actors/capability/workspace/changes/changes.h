/* What a session has changed, as two trees to compare. No function here runs a filter, or writes in
 * the checkout or the user's repository. */
#pragma once

#include "actors/capability/workspace/points/shadow.h"

typedef struct {
    git_t git; /* that has both trees */
    const char *from;
    const char *to;
    str_list_t left; /* what has changed too, but is in neither */
} comparison_t;

/* incoming.c. What a merge of the worktree would now change on the branch that its root has checked
 * out. Where the two conflict, it is all that the worktree has changed since they parted. The
 * comparison lasts until the next. */
int changes_incoming(const shadow_t *shadow, const session_t *session, comparison_t *comparison);

/* changes.c */

/* Two points that differ by these changesets, and by nothing that came between them. `now` is
 * needed only for one with no end. */
int changes_joined(const shadow_t *shadow, const changeset_list_t *changesets, const char *now,
                   changeset_t *joined, str_list_t *left);

/* The session's `changes`, now that it has taken its files from the point `step.from` to `step.to`.
 * They are unknown if that leaves them as they were, which takes no git; or if git fails. */
diffstat_t changes_measure(const shadow_t *shadow, const session_t *session, changeset_t step);
