/* The latest of what each session's running command has printed. It is never stored: the call's
 * result has the output. One is kept so that a follower who comes in a quiet spell sees it too. */
#pragma once

#include "actors/registry/db/context.h"

void live_output_open(registry_t *self);
void live_output_close(registry_t *self);

/* False unless it is a `tool.printed` of a call that is running. */
bool live_output_put(registry_t *self, const char *id, event_t event);

/* NULL if there is none. */
const event_t *live_output_latest(registry_t *self, const char *session);

/* Forgets the session's, if its call is over in this state. */
void live_output_review(registry_t *self, const session_t *session);
