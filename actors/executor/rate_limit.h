/* The rate limits that providers have imposed on this executor, kept in its store. A limit belongs
 * to one account: a provider's name, base URL and key. Its row is named by a salted digest of
 * those, and holds only the time at which the limit ends. */
#pragma once

#include "actors/runtime/actor.h"

/* Records that the provider wants no request for `wait_ms`. */
void rate_limit_set(actor_t *actor, const char *model, const secrets_t *secrets, int64_t wait_ms);

/* How long a request to this model's provider must still wait; 0 if it may go now. */
int64_t rate_limit_wait_ms(actor_t *actor, const char *model, const secrets_t *secrets);
