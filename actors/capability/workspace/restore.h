/* Putting the files back to a restore point, with a way back from there too. */
#pragma once

#include "actors/capability/workspace/shadow.h"

/* Two points. A restore touches only the paths in which they differ. */
typedef struct {
    const char *saved; /* the files as they are, with the ignored ones that are in the way */
    const char *goal;  /* the point, with the files that were ignored then and are not now */
} plan_t;

/* It changes no file. */
int restore_plan(const shadow_t *shadow, const char *point, plan_t *plan);

/* The plan of the rewind that a session's event `seq` asked for: false if it has none yet. */
bool restore_recall(const shadow_t *shadow, const char *session, int64_t seq, plan_t *plan);
int restore_remember(const shadow_t *shadow, const char *session, int64_t seq, const plan_t *plan);

/* Carries out a plan that is remembered, from wherever an earlier try has left it. What the user
 * has edited since then goes into `saved`. */
int restore_apply(const shadow_t *shadow, const char *session, int64_t seq, plan_t *plan);
