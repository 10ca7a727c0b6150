/* Taking images that a model refuses out of a conversation. An image is known by the digest of its
 * data, so its copies go with it. */
#pragma once

#include "actors/executor/transcript/history.h"

/* The digests of the history's images, the newest first. The first `unseen_count` are of those that
 * no reply has followed. */
str_list_t images_list(arena_t *arena, const history_t *history, size_t *unseen_count);

/* Puts a note in the place of each of these images, or of all if the list is empty. Returns the
 * size of the text that it has added to the arena. */
size_t images_drop(arena_t *arena, history_t *history, const str_list_t *digests);

/* The history as images_drop would leave it, but whole if the list is empty. It borrows from
 * `history`. */
history_t images_left_out(arena_t *arena, const history_t *history, const str_list_t *digests);

/* The image of a request to which an error points with a path such as messages.2.content.1.image or
 * input[2].content[1]. NULL if it points to none. */
const char *images_named(arena_t *arena, const rope_t *request, const char *error);
