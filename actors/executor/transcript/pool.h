/* The memory of a transcript, and the copying of texts into it. A `room` is the number of bytes to
 * which each text is cut, or 0 to leave them whole. */
#pragma once

#include "actors/executor/transcript/history.h"

typedef struct {
    arena_t *arena;
    size_t size; /* of the strings in the arena */
    size_t user_count;
} pool_t;

NEVER_NULL pool_t *pool_new(void);

/* The pool is freed once it has been released, and each arena that it was lent to is cleared. */
void pool_release(pool_t **self_p);
void pool_lend(pool_t *self, arena_t *arena);

/* NULL for NULL. */
const char *pool_text(pool_t *self, const char *text);
quoted_t pool_quoted(pool_t *self, const char *text);

/* A copy of `text`, with `more` after it. */
quoted_t pool_extend(pool_t *self, quoted_t text, const char *more);

/* Takes `text` and puts the attached files after it. Adds the attached images to `images`. */
quoted_t pool_content(pool_t *self, buf_t *text, const attachment_list_t *attachments,
                      image_list_t *images, size_t room);

/* Copies an entry that outlives a summary. A reply loses its reasoning, which is valid only after
 * the messages that it followed, and its calls lose the provider's ids, since whether one of those
 * may be used depends on earlier calls. */
history_entry_t pool_entry(pool_t *self, const history_entry_t *old, size_t room);
