/* What a client chooses for a session, with a prompt or by itself. */
#pragma once

#include "actors/registry/session/txn.h"

/* Refuses the request if the session has no room for these rules. */
bool setup_fits(const txn_t *txn, const envelope_t *in, const setup_t *setup);

receive_fn on_create, on_update;

int setup_check(arena_t *arena, const setup_t *setup, bool is_new, err_t *err);

/* Checks a name or an origin, which may be NULL. */
int setup_check_label(arena_t *arena, const char *text, err_t *err);

/* Refuses the request if a session has this name, which may be NULL. */
bool setup_has_free_name(registry_t *self, const envelope_t *in, const char *name);

/* Moves a new session to the same folder in a worktree of its own, which is yet to be made. */
void setup_move_to_worktree(registry_t *self, const char *id, session_created_event_t *created);

/* Begins the transaction that makes a new session; or refuses the request, and gives false. */
bool setup_create(txn_t *txn, registry_t *self, const envelope_t *in, const setup_t *setup,
                  session_mode_t default_mode);

/* Logs what differs from the session's. */
void setup_update(txn_t *txn, const setup_t *setup);
