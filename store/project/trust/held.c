#include "store/project/trust/held.h"

#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/base/utf16.h"
#include "proto/os/file.h"

#include <sys/stat.h>

enum { TEXT_SIZE_MAX = 4 * MIB };

static const char *folder_of(arena_t *arena, const home_t *home, const char *path)
{
    return ARENA_CONCAT(arena, home->folder, "/trust/held/", hash_text(arena, path));
}

const char *held_text_of(arena_t *arena, const char *path)
{
    struct stat status;
    bytes_t content;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        file_read(arena, path, TEXT_SIZE_MAX, &content, &(err_t){0}) != 0)
        return NULL;
    utf16_t order = utf16_detect(content);
    if (order && utf16_decode(arena, order, content, &content, &(err_t){0}) != 0)
        return NULL;
    return text_repaired(arena, content.data, content.size);
}

int held_keep(arena_t *arena, const home_t *home, const char *path, const char *text, err_t *err)
{
    const char *folder = folder_of(arena, home, path);
    const char *copy = ARENA_CONCAT(arena, folder, "/", hash_text(arena, text), ".json");
    if (text_equal(held_text_of(arena, path), text) || file_exists(copy))
        return 0;
    if (file_make_folder(folder, 0700, err) != 0)
        return -1;
    for (const char *made = folder; strlen(made) > strlen(home->folder);
         made = file_parent(arena, made))
        if (file_sync_entry(made, err) != 0)
            return -1;
    return file_save(copy, (bytes_t){text, strlen(text)}, err);
}

str_list_t held_copies(arena_t *arena, const home_t *home, const char *path)
{
    const char *folder = folder_of(arena, home, path);
    str_list_t names = file_list(arena, folder), copies = {0};
    LIST_EACH (name, &names)
        if (text_ends(*name, ".json"))
            *LIST_PUSH(arena, &copies) = ARENA_CONCAT(arena, folder, "/", *name);
    return copies;
}
