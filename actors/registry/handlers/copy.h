/* A session that is being made from another's events, a batch at a time. They go straight into the
 * log, where nobody sees them: those who follow the host skip copies, and the session has no row to
 * be found by until the batch that makes it whole. */
#pragma once

#include "actors/registry/session/txn.h"

/* What is kept between batches. */
#define PROGRESS_FIELDS(F)                                                                         \
    F(str, from, OPTIONAL)      /* the source's id */                                              \
    F(int64, cursor, OPTIONAL)  /* the last seq or line that has been taken */                     \
    F(int64, through, OPTIONAL) /* a fork's last seq */                                            \
    F(int64, turn, OPTIONAL)    /* and its last turn */

typedef struct {
    PROGRESS_FIELDS(AS_MEMBER)
} progress_t;

typedef struct {
    txn_t txn;
    progress_t progress;
} copy_t;

/* Begins the copy's session. A name that is taken or invalid is dropped. */
void copy_begin(copy_t *self, registry_t *registry, session_created_event_t created);

/* False if that session is no copy under way. */
bool copy_open(copy_t *self, registry_t *registry, const char *id);

/* Takes the source's next event, if it is of the conversation; or says why it cannot come next. */
const char *copy_add(copy_t *self, event_t event);

/* Each ends a batch: copy_save if more is to come, and copy_finish to make the session visible. A
 * turn that is still open by then fails. */
void copy_save(copy_t *self);
void copy_finish(copy_t *self, const char *model);
