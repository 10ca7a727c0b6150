#include "store/config/saved_keys.h"

#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "store/home/home.h"

#include <string.h>
#include <unistd.h>

enum { KEY_SIZE_MAX = 64 * KIB };

static const char *folder_of_keys(arena_t *arena, err_t *err)
{
    home_t home;
    return home_find(arena, &home, err) == 0 ? ARENA_CONCAT(arena, home.folder, "/keys") : NULL;
}

static const char *path_of(arena_t *arena, const char *base_url, err_t *err)
{
    const char *folder = folder_of_keys(arena, err);
    return folder ? ARENA_CONCAT(arena, folder, "/", hash_text(arena, base_url)) : NULL;
}

static const char *read_key(arena_t *arena, const char *path)
{
    bytes_t key;
    bool found = path && file_read(arena, path, KEY_SIZE_MAX, &key, &(err_t){0}) == 0;
    return found && !text_is_blank(key.data) ? key.data : NULL;
}

const char *saved_key_get(arena_t *arena, const char *base_url)
{
    return read_key(arena, path_of(arena, base_url, &(err_t){0}));
}

str_list_t saved_keys_all(arena_t *arena)
{
    const char *folder = folder_of_keys(arena, &(err_t){0});
    str_list_t names = folder ? file_list(arena, folder) : (str_list_t){0};
    str_list_t keys = {0};
    LIST_EACH (name, &names) {
        const char *key = read_key(arena, ARENA_CONCAT(arena, folder, "/", *name));
        if (key)
            *LIST_PUSH(arena, &keys) = key;
    }
    return keys;
}

int saved_key_put(arena_t *arena, const char *base_url, const char *key, err_t *err)
{
    const char *path = path_of(arena, base_url, err);
    if (!path || file_make_folder(file_parent(arena, path), 0700, err) != 0)
        return -1;
    return file_save(path, (bytes_t){key, strlen(key)}, err);
}

int saved_keys_forget(arena_t *arena, err_t *err)
{
    const char *folder = folder_of_keys(arena, err);
    if (!folder)
        return -1;
    str_list_t names = file_list(arena, folder);
    LIST_EACH (name, &names)
        if (unlink(ARENA_CONCAT(arena, folder, "/", *name)) != 0)
            return err_errno(err, "cannot delete a key in %s", folder);
    return 0;
}
