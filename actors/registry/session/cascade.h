/* Operations that take several events. Each adds them all to one transaction, so that none is ever
 * seen half done. */
#pragma once

#include "actors/registry/session/requests.h"

/* Ends the turns that are stopped, and the current one if it was ending and has what it waited
 * for. False if there is nothing more of that to do. */
bool txn_advance(txn_t *self);

/* Adds a `turn.saved` or a `turn.recorded`, with what only the registry knows. Gives the validation
 * error, or NULL. */
const char *txn_add_point(txn_t *self, event_t event);

/* Ends the current turn: at once, or when its started calls have their results, its hosted agent
 * has stopped and its changes to the files have been recorded. One that has completed also waits
 * for the answers to its tasks' requests. */
void txn_end_turn(txn_t *self, turn_status_t status, reason_t reason, const char *message);

/* Ends the current turn without waiting for its calls or its hosted agent: with the outcome that it
 * was already ending with, or else with this one. */
void txn_close_turn(txn_t *self, outcome_t end);

/* Closes an ending turn at its deadline. A stopped turn then ends before its changes are
 * recorded. */
void txn_expire_turn(txn_t *self);

/* Adds a stop. False if it would change nothing. */
bool txn_stop(txn_t *self, stop_event_t stop);

void txn_finish_call(txn_t *self, const char *call, result_t status, const char *output);

/* Logs the `always` rules of the session's root, if they are not those that it has. One that
 * would allow any script is first dropped, with a notice. */
void txn_sync_granted(txn_t *self);

/* Logs these settings, unless they are the session's latest already. */
void txn_use_settings(txn_t *self, const settings_t *settings);

/* Queues a prompt under these settings, and with this file of the vault. Gives its turn. A
 * steer joins the running turn instead, if there is one that it can. */
int64_t txn_queue(txn_t *self, prompt_event_t prompt, const settings_t *settings,
                  const char *secrets);

/* Queues a prompt of the host's own with the settings and secrets of an earlier turn, which the
 * vault must still have. */
void txn_queue_like(txn_t *self, prompt_event_t prompt, int64_t turn);

/* Queues a prompt of the host's own, like the last one that went to the model, unless the user has
 * stopped the session. */
void txn_wake(txn_t *self, const char *origin, const char *source, const char *text);
