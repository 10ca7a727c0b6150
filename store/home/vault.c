#include "store/home/vault.h"

#include "proto/base/hash.h"
#include "proto/os/file.h"

#include <unistd.h>

static const char *path_of(arena_t *arena, const home_t *home, const char *name)
{
    return arena_printf(arena, "%s/%s", home_vault(arena, home), name);
}

static const char *name_of(arena_t *arena, const char *salt, bytes_t encoded)
{
    buf_t bytes = {0};
    buf_add(&bytes, encoded.data, encoded.size);
    buf_puts(&bytes, salt);
    const char *name = hash_bytes(arena, bytes.data, bytes.size);
    buf_free(&bytes);
    return name;
}

const char *vault_name(arena_t *arena, const char *salt, const secrets_t *secrets)
{
    return name_of(arena, salt, record_bytes(arena, &kind_secrets, secrets));
}

const char *vault_put(arena_t *arena, const home_t *home, const char *salt,
                      const secrets_t *secrets, err_t *err)
{
    bytes_t wanted = record_bytes(arena, &kind_secrets, secrets), found;
    const char *name = name_of(arena, salt, wanted);
    const char *path = path_of(arena, home, name);
    bool is_there =
        file_read(arena, path, wanted.size, &found, err) == 0 && bytes_equal(found, wanted);
    return is_there || file_save(path, wanted, err) == 0 ? name : NULL;
}

int vault_get(arena_t *arena, const home_t *home, const char *name, secrets_t *secrets, err_t *err)
{
    bytes_t bytes;
    if (!name)
        return err_set(err, "the prompt's environment is gone; send the prompt again");
    if (file_read(arena, path_of(arena, home, name), FRAME_SIZE_MAX, &bytes, err) != 0 ||
        record_decode(arena, bytes, &kind_secrets, secrets, err) != 0)
        return err_wrap(err, "the prompt's environment is lost, so send the prompt again");
    return 0;
}

str_list_t vault_names(arena_t *arena, const home_t *home)
{
    return file_list(arena, home_vault(arena, home));
}

void vault_delete(arena_t *arena, const home_t *home, const char *name)
{
    unlink(path_of(arena, home, name));
}
