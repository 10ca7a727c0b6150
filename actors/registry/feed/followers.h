/* Pages of the log for followers. One that has read to the head leaves a credit here; the next page
 * spends it. So a slow or dead follower costs a cursor, and gets no more than it asked for. */
#pragma once

#include "actors/registry/registry.h"

receive_fn on_follow;

/* The session has news; or has only new pieces, which are no reason to look in the log. */
void followers_stir(registry_t *self, const char *session);
void followers_stir_live(registry_t *self, const char *session);

/* After a commit: gives the followers of those sessions their pages or previews. */
void followers_serve(registry_t *self);

/* Shows a notice that cannot be logged, once, to those who follow an open turn live. */
void followers_warn(registry_t *self, const char *text);

void followers_destroy(registry_t *self);
