/* A row for each write or edit whose effect may have begun, from before it does until the log has
 * its result. A call with no row has had no effect. */
#pragma once

#include "actors/capability/files/replace.h"
#include "store/db/store.h"

#define ENTRY_FIELDS(F, KEYED)                                                                     \
    F(replacement, replacement, REQUIRED)                                                          \
    KEYED(int64, outcome, "fate", OPTIONAL)                                                        \
    F(str, session, REQUIRED)                                                                      \
    F(flag, known, OPTIONAL)   /* once done, the session has seen the file */                      \
    F(flag, in_part, OPTIONAL) /* but only in part */                                              \
    F(str, output, REQUIRED)   /* the result, once it is done */                                   \
    F(str, diff, OPTIONAL)

typedef struct {
    ENTRY_FIELDS(AS_MEMBER, AS_KEYED_MEMBER)
} ledger_entry_t;

/* Stores the entry, and if the change is done, notes the file as seen. Deletes an unchanged one. */
void ledger_put(store_t *store, const char *id, const ledger_entry_t *entry, arena_t *arena);

/* Loads a job's entry. One that a crash left pending is recovered first, so none is returned. */
void ledger_get(store_t *store, const char *id, ledger_entry_t *entry, arena_t *arena);

void ledger_delete(store_t *store, const char *id, arena_t *arena);

/* The ids of the jobs that have rows. */
str_list_t ledger_ids(store_t *store, arena_t *arena);
