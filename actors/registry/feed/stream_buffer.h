/* The pieces of replies that have come and are not in the log yet. They are previewed at once, and
 * logged together a moment later or before the session's next event: no sync for each token. If
 * they are lost, their executor sees that the log lacks them, and sends them again. */
#pragma once

#include "actors/registry/db/context.h"

/* Logs a session's draft, when that is due. */
typedef void stream_buffers_save_fn(registry_t *self, const session_t *session);

void stream_buffers_open(registry_t *self, stream_buffers_save_fn *save);
void stream_buffers_close(registry_t *self);

/* False unless they are of the reply that this executor is to be streaming. */
bool stream_buffers_add(registry_t *self, const char *executor, const pieces_msg_t *pieces);

/* A session's draft as at most two events. They last until this batch ends or more pieces come. */
event_list_t stream_buffers_pieces(registry_t *self, const char *session);

void stream_buffers_drop(registry_t *self, const char *session);

/* Logs them all. */
void stream_buffers_save(registry_t *self);

/* After a failed commit, since a draft may continue what that would have written. */
void stream_buffers_forget(registry_t *self);
