/* The latest of what each session's running command has printed. It is never stored: the call's
 * result has the output. One is kept so that a follower who comes in a quiet spell sees it too. */
#pragma once

#include "actors/registry/registry.h"

receive_fn on_glimpse;

/* NULL if there is none. */
const event_t *glimpses_latest(registry_t *self, const char *session);

/* Forgets the session's, if its call is over in this state. */
void glimpses_review(registry_t *self, const session_t *session);
