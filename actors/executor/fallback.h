/* The models that a turn may move to when its own cannot answer. A place counts the settings'
 * `fallbacks` from 1, and is 0 for the session's own model. */
#pragma once

#include "proto/wire/types.h"

/* Puts the model at this place into a turn's settings and secrets. */
void fallback_apply(int64_t place, settings_t *settings, secrets_t *secrets);
