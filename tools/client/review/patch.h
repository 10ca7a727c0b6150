/* Git's patch of two trees, taken apart by file. */
#pragma once

#include "proto/base/buf.h"
#include "proto/base/list.h"

typedef enum { FILE_MODIFIED, FILE_ADDED, FILE_DELETED, FILE_RENAMED } file_change_t;

/* A name is the file's own bytes, which need not be text. The ranges borrow from the patch. */
typedef struct {
    const char *path;
    const char *from; /* the name that it had, if it is renamed */
    file_change_t change;
    unsigned old_mode; /* 0 where the patch gives none */
    unsigned new_mode;
    bool is_binary;
    int64_t added; /* lines */
    int64_t removed;
    bytes_t whole; /* all that the patch says of it */
    bytes_t hunks; /* the part of that from the first @@ on */
} patch_file_t;

typedef LIST_OF(patch_file_t) patch_t;

/* Takes any text, also a patch that has been cut. A file that has become a link, or the reverse,
 * comes twice: deleted and added. */
patch_t patch_parse(arena_t *arena, const char *text);

/* What has happened to the file that its lines do not show, as a sentence; or NULL. */
const char *patch_remark(const patch_file_t *file);
