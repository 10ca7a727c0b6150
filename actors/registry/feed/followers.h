/* Pages of the log for followers. A follower that has reached the head leaves a subscription here,
 * which ends after one page, or after a window of them. So a slow or dead follower costs a cursor,
 * and gets no more than it asked for. */
#pragma once

#include "actors/registry/db/context.h"

void followers_open(registry_t *self);
void followers_close(registry_t *self);

receive_fn on_follow;

bool followers_exist(const registry_t *self);

/* Marks a session's followers as due a page of new events, or only a preview of new pieces. */
void followers_notify(registry_t *self, const char *session);
void followers_notify_live(registry_t *self, const char *session);

/* After a commit: gives the followers of those sessions their pages or previews. */
void followers_serve(registry_t *self);

/* If the commit has failed or the disk is full, shows a notice of that, once, to those who follow
 * an open turn live. It cannot be logged. */
void followers_warn(registry_t *self, const err_t *failure);
