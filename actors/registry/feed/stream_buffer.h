/* The pieces of replies that have come and are not in the log yet. They are previewed at once, and
 * logged together a moment later or before the session's next event: no sync for each token. If
 * they are lost, their executor sees that the log lacks them, and sends them again. */
#pragma once

#include "actors/registry/db/context.h"

/* Logs a session's buffered pieces, when they are due. */
typedef void stream_buffers_save_fn(registry_t *self, const session_t *session);

void stream_buffers_open(registry_t *self, stream_buffers_save_fn *save);

/* Buffers the pieces. False unless they belong to the reply that this executor should be
 * streaming. */
bool stream_buffers_add(registry_t *self, const char *executor, const pieces_msg_t *pieces);

/* A session's buffer as at most two events, valid until this batch ends or more pieces come. */
event_list_t stream_buffers_pieces(registry_t *self, const char *session);

void stream_buffers_drop(registry_t *self, const char *session);

/* Logs every buffer now. */
void stream_buffers_save(registry_t *self);

/* Drops every buffer after a failed commit, since one may continue text that was rolled back. */
void stream_buffers_forget(registry_t *self);
