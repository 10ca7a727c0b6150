/* The pieces of replies that have come and are not in the log yet. They are previewed at once, and
 * logged together a moment later or before the session's next event: no sync for each token. If
 * they are lost, their executor sees that the log lacks them, and sends them again. */
#pragma once

#include "actors/registry/db/context.h"

/* Logs a session's draft, when that is due. */
typedef void drafts_save_fn(registry_t *self, const session_t *session);

void drafts_open(registry_t *self, drafts_save_fn *save);
void drafts_close(registry_t *self);

/* False unless they are of the reply that this executor is to be streaming. */
bool drafts_add(registry_t *self, const char *executor, const pieces_msg_t *pieces);

/* A session's draft as at most two events. They last until this batch ends or more pieces come. */
event_list_t drafts_pieces(registry_t *self, const char *session);

void drafts_drop(registry_t *self, const char *session);

/* Logs them all. */
void drafts_save(registry_t *self);

/* After a failed commit, since a draft may continue what that would have written. */
void drafts_forget(registry_t *self);
