/* Taking git's patch apart by file. */
#include "proto/base/text.h"
#include "tests/fuzz/fuzz.h"
#include "tools/client/review/patch.h"

static void run(arena_t *arena, bytes_t input)
{
    const char *text = arena_copy(arena, input.data, input.size);
    patch_t patch = patch_parse(arena, text);
    const char *at = patch.count ? patch.items->whole.data : text + strlen(text);
    LIST_EACH (file, &patch) {
        PROMISE(file->path && file->whole.data == at, "a file does not follow the one before it");
        at += file->whole.size;
        PROMISE(file->hunks.data + file->hunks.size == at, "its hunks are not its end");
        PROMISE(!file->hunks.size || text_starts(file->hunks.data, "@@ "), "a hunk has no head");
        PROMISE(patch_remark(file) || file->hunks.size || file->is_binary, "it shows nothing");
    }
    PROMISE(!*at, "the end of the patch is in no file");
}

const target_t target_patches = {"patches", run, NULL};
