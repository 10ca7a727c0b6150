/* Finding the image for which a request was refused, by sending it again with some left out. A
 * refused request costs nothing, and nothing is dropped for good until a request has been accepted.
 */
#pragma once

#include "actors/executor/model/attempt.h"

/* A zeroed image_search_t has not begun. */
typedef struct {
    str_list_t left_out; /* digests, for the next request */
    str_list_t named;    /* those of them that errors have pointed to */
    size_t guess_count;
    const char *cause; /* the first refusal */
} image_search_t;

/* Chooses other images to leave out after this failure. False if it has run out of choices, or
 * images are not the cause. */
bool image_search_next(image_search_t *self, arena_t *arena, const transcript_t *transcript,
                       const attempt_end_t *end);
