/* Files that a prompt names as @path. A space in a path has a backslash before it. */
#pragma once

#include "proto/base/buf.h"
#include "proto/base/err.h"
#include "proto/base/list.h"

/* The paths, as they were written, of the regular files that the text mentions. */
str_list_t mention_list(arena_t *arena, const char *text, const char *folder);

/* Reads an image or a text of modest size, by a path with no link in it. For any other file, gives
 * why it is not attached. */
const char *mention_read(arena_t *arena, const char *real, bytes_t *content, err_t *err);

/* The file that a path stands for: ~/ is the user's home, and the rest are from the folder. */
NEVER_NULL const char *mention_locate(arena_t *arena, const char *path, const char *folder);
