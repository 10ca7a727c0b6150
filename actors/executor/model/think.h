/* Some servers leave a model's reasoning in its text, as a leading <think> block. This parts the
 * two as the text streams, in the same way wherever the stream is split. */
#pragma once

#include "proto/base/buf.h"

enum { THINK_HELD_SIZE_MAX = 64 };

typedef enum {
    THINK_BEFORE, /* the text so far may be the start of a block */
    THINK_INSIDE,
    THINK_AFTER, /* only white space has followed the block, and is dropped */
    THINK_OVER,  /* all the rest is text */
} think_phase_t;

/* Zeroed, it is at the start of a reply. */
typedef struct {
    think_phase_t phase;
    char held[THINK_HELD_SIZE_MAX]; /* any white space, and then the start of the awaited tag */
    size_t held_size;
    size_t matched_size; /* of the tag */
} think_t;

/* Appends each byte to the thought or the text, but for those that may yet prove to be a tag. */
void think_split(think_t *self, bytes_t more, buf_t *thought, buf_t *text);

/* Gives up waiting for a tag, and appends the bytes that were held back for it. */
void think_flush(think_t *self, buf_t *thought, buf_t *text);
