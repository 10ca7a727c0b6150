/* What a prompt names as @path: a file, its lines as @path:10-20 or @path:10, or a folder as
 * @path/. A space in a path has a backslash before it. */
#pragma once

#include "proto/base/buf.h"
#include "proto/base/err.h"
#include "proto/base/list.h"

typedef struct {
    const char *name; /* as it was written */
    const char *path; /* the same, less any lines */
    bool is_folder;
    int64_t first; /* of the lines, from 1; or 0 for all */
    int64_t last;
} mention_t;
typedef LIST_OF(mention_t) mention_list_t;

/* Those of the text that stand for a regular file or a folder, each once. */
mention_list_t mention_list(arena_t *arena, const char *text, const char *folder);

/* Reads an image, a text of modest size or the names in a folder, by a path with no link in it. For
 * anything else, gives why it is not attached. */
const char *mention_read(arena_t *arena, const mention_t *mention, const char *real,
                         bytes_t *content, err_t *err);

/* The file that a path stands for: ~/ is the user's home, and the rest are from the folder. */
NEVER_NULL const char *mention_locate(arena_t *arena, const char *path, const char *folder);
