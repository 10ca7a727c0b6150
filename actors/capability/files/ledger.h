/* A row for each write or edit whose effect may have begun, from before it does until the log has
 * its result. A call with no row has had no effect. */
#pragma once

#include "actors/capability/files/replace.h"
#include "store/db/store.h"

#define ENTRY_FIELDS(F)                                                                            \
    F(replacement, replacement, REQUIRED)                                                          \
    F(int64, fate, OPTIONAL)                                                                       \
    F(str, session, REQUIRED)                                                                      \
    F(flag, known, OPTIONAL)   /* once it is done, the session has seen the file */                \
    F(flag, in_part, OPTIONAL) /* but only in part */                                              \
    F(str, output, REQUIRED)   /* the result, once it is done */                                   \
    F(str, diff, OPTIONAL)

typedef struct {
    ENTRY_FIELDS(AS_MEMBER)
} entry_t;

/* Records the entry, and what follows from its fate. One that is undone needs no row. */
void ledger_put(store_t *store, const char *id, const entry_t *entry, arena_t *arena);

/* Fills in a job's entry, whose fate is never open: what a crash left open is settled now. */
void ledger_get(store_t *store, const char *id, entry_t *entry, arena_t *arena);

void ledger_delete(store_t *store, const char *id, arena_t *arena);

/* The jobs that have rows. */
str_list_t ledger_ids(store_t *store, arena_t *arena);
