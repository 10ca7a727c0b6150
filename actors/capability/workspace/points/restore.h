/* Applies a rewind to the files in the checkout, and saves a point from which it can be
 * undone. */
#pragma once

#include "actors/capability/workspace/points/revert.h"

/* Two points. A restore touches only the paths in which they differ. */
typedef struct {
    const char *saved; /* the files as they are, with the ignored ones that are in the way */
    const char *goal;
    revert_t revert; /* how it was worked out */
} plan_t;

/* Plans a rewind, and changes no file. Without `force` it fails if other work would be lost, and
 * names that work. */
int restore_plan(const shadow_t *shadow, const changeset_list_t *changesets, bool force,
                 plan_t *plan);

/* The two points of the rewind that a session's event `seq` asked for: false if it has none yet. */
bool restore_recall(const shadow_t *shadow, const char *session, int64_t seq, plan_t *plan);
int restore_remember(const shadow_t *shadow, const char *session, int64_t seq, const plan_t *plan);

/* Carries out a plan that is remembered, from wherever an earlier try has left it. What the user
 * has edited since then goes into `saved`. */
int restore_apply(const shadow_t *shadow, const char *session, int64_t seq, plan_t *plan);
