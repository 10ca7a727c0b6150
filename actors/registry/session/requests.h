/* Opening a session's requests, and withdrawing those that need no answer any more. */
#pragma once

#include "actors/registry/session/txn.h"

/* Ends the executor's lease on the turn, if it has one. */
void txn_release(txn_t *self, reason_t reason);

/* Opens a request under a new id, and ends the executor's lease, unless that could cut a reply.
 * Gives the validation error, or NULL. */
const char *txn_open_request(txn_t *self, event_t event);

void txn_withdraw(txn_t *self, const char *request);

/* The same for a capability, whose server has taken back its form. Gives the validation error, or
 * NULL. */
const char *txn_withdraw_question(txn_t *self, const request_closed_event_t *closed);

/* Withdraws the requests that calls made after they had started, for hosts and for forms: `all`, or
 * those whose command or turn has ended or been stopped. */
void txn_withdraw_midway(txn_t *self, bool all);

/* Withdraws the requests that the rules added in this transaction seem to decide. Their owners
 * judge them again, so this allows nothing by itself. */
void txn_withdraw_decided(txn_t *self);
