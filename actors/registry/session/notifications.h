/* When the user is to be notified, and in what words. A notification becomes due in the commit that
 * opens its request or ends its job, whoever may be following. `hooks` waits a little before it
 * sends one, and an attentive follower says meanwhile that it has seen the end. So nobody has to
 * know whether a follower is alive, reconnecting or suspended. */
#pragma once

#include "actors/registry/session/txn.h"

/* Adds those that the transaction's events call for. Call it once nothing else follows from them.
 */
void notifications_open(txn_t *self);
