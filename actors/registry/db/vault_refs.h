/* Reference counts on the vault's files, and the deletion of the files that have none. */
#pragma once

#include "actors/registry/db/context.h"

/* What holds a file besides a turn. These stand in place of a turn's number. */
enum {
    VAULT_REF_OF_WAKE_UP = 0,
    VAULT_REF_OF_NOTIFIER = INT32_MAX - 1, /* while the session has notifications */
    VAULT_REF_OF_OPERATION = INT32_MAX,    /* until a rewind, a merge or a deletion has ended */
};

void vault_refs_open(registry_t *self);

/* Writes secrets to the vault, and gives the file's name; or refuses the request, and gives NULL.
 * The caller must add a reference in the same batch. */
const char *vault_refs_save(registry_t *self, const envelope_t *in, const secrets_t *secrets);

/* Keeps a file for this turn and, unless it is a shell prompt's, for the session's next wake-up. */
void vault_refs_add(registry_t *self, const char *session, const turn_t *turn, const char *name);

/* Keeps a file for the session's notifier or its operation, in place of the one that it had. */
void vault_refs_hold(registry_t *self, const char *session, int64_t holder, const char *name);

/* For events that lead from the earlier state to this one: drops the references that they have made
 * needless, and keeps the file of the session's MCP servers in place of the one that it had. */
void vault_refs_update(registry_t *self, const event_list_t *events, const session_t *earlier,
                       const session_t *session);

/* The file of a turn, or NULL. `like`, unless it is NULL, gets the turn that it came with. */
const char *vault_refs_name(registry_t *self, const char *session, int64_t turn, turn_t *like);

/* Schedules a sweep, which deletes the files with no reference: after this batch, or soon. */
void vault_refs_sweep_now(void *registry);
void vault_refs_sweep_soon(registry_t *self);

/* Makes a sweep that is due. Only after a commit, since a batch can be taken back. */
void vault_refs_settle(registry_t *self);

/* References are counted in memory, so that a sweep need not visit every waiting session. After a
 * failed commit or a purge, the next sweep must count them again. */
void vault_refs_forget_counts(registry_t *self);
