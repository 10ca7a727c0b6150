/* Turns the tail of a session into the page's blocks, as JSON. It does no I/O.
 *
 * A block has the same key, place and final content wherever the tail starts, and whether its
 * events came live or from the log. It belongs to the tail in which it is finished, or while it is
 * open to the last, so the tails of a session make up its transcript with no block in two. */
#pragma once

#include "tools/client/timeline.h"

typedef struct blocks blocks_t;

/* The blocks that are finished by events up to the seq `known` are left out. */
NEVER_NULL blocks_t *blocks_new(const tail_msg_t *tail, int64_t known);
void blocks_destroy(blocks_t **self_p);

/* Takes the events after `tail->after`, in order, with their previews. */
void blocks_add(blocks_t *self, const event_t *event);

/* Each appends to an open JSON array what has changed since it was last called: the blocks that are
 * finished, the open calls, and the reply and thought that are being written. The last gives how
 * many bytes of text it would have to work through again at its next change. */
void blocks_put_finished(blocks_t *self, buf_t *out);
void blocks_put_calls(blocks_t *self, buf_t *out);
size_t blocks_put_prose(blocks_t *self, buf_t *out);

size_t blocks_finished_size(const blocks_t *self);

/* Appends the members of a Live (types.d.ts) other than its row, to an open object. `state` is the
 * state after the latest event. */
void blocks_put_live(const blocks_t *self, buf_t *out, const session_t *state);
