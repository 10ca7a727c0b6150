/* The models that a turn may move to when its own cannot answer. A `place` is 0 for the session's
 * own model, and N for the Nth of the settings' `fallbacks`. */
#pragma once

#include "actors/executor/conversation.h"

/* Puts the model at this place into a turn's settings and secrets. */
void fallback_apply(int64_t place, settings_t *settings, secrets_t *secrets);

/* The place of the next model that the turn can move on to; 0 if there is none. */
int64_t fallback_next(const lease_t *lease);

NEVER_NULL const char *fallback_model(const lease_t *lease, int64_t place);
