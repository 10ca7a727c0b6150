/* Pages of the log for followers. A follower that has reached the head leaves a subscription here,
 * which ends after one page, or after a window of them. So a slow or dead follower costs a cursor,
 * and gets no more than it asked for. */
#pragma once

#include "actors/registry/db/context.h"

void followers_open(registry_t *self);

receive_fn on_follow;

/* These bring what followers see as previews: pieces of a reply, and a command's latest output. */
receive_fn on_pieces, on_glimpse;

bool followers_exist(const registry_t *self);

/* Marks the followers of a session, which has reached this state, as due a page. */
void followers_notify(registry_t *self, const session_t *session);

/* After a commit: gives the followers of those sessions their pages or previews. */
void followers_serve(registry_t *self);

/* If the commit has failed or the disk is full, shows a notice of that, once, to those who follow
 * an open turn live. It cannot be logged. */
void followers_warn(registry_t *self, const err_t *failure);
