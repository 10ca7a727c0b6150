/* Shortens a tool's long output to its start and end, for the model and the log. */
#pragma once

#include "proto/base/buf.h"

#include <stdint.h>

/* Text of at most `size_max` bytes from the two ends of some bytes, `total` in all, with a note
 * between that names the file that has the rest. The ends may overlap, and may be any bytes. */
NEVER_NULL char *clip_ends(arena_t *arena, bytes_t head, bytes_t tail, int64_t total,
                           const char *path, size_t size_max);

/* The text, or if it is longer than `size_max` its ends, with the whole in FOLDER/NAME.txt. */
NEVER_NULL const char *clip_saving(arena_t *arena, const char *text, const char *folder,
                                   const char *name, size_t size_max);
