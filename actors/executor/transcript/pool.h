/* The memory of a transcript, and the copying of texts into it. A `room` is the number of bytes to
 * which each text is cut, or 0 to leave them whole. */
#pragma once

#include "actors/executor/transcript/history.h"

typedef struct {
    arena_t *arena;
    size_t size; /* of the strings in the arena */
} pool_t;

/* NULL for NULL. */
const char *pool_text(pool_t *self, const char *text);

/* Takes `text` and puts the attached files after it. Adds the attached images to `images`. */
const char *pool_content(pool_t *self, buf_t *text, const attachment_list_t *attachments,
                         attachment_list_t *images, size_t room);

/* Copies an entry that outlives a summary. A reply loses its reasoning, which is valid only after
 * the messages that it followed, and its calls lose the provider's ids, since whether one of those
 * may be used depends on earlier calls. */
history_entry_t pool_entry(pool_t *self, const history_entry_t *old, size_t room);
