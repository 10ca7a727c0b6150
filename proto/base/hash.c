#include "proto/base/hash.h"

#include <sodium.h>
#include <string.h>

char *hash_bytes(arena_t *arena, const void *data, size_t size)
{
    unsigned char digest[16];
    crypto_generichash(digest, sizeof digest, data, size, NULL, 0);
    size_t hex_size = 2 * sizeof digest + 1;
    return sodium_bin2hex(arena_alloc(arena, hex_size), hex_size, digest, sizeof digest);
}

char *hash_text(arena_t *arena, const char *text)
{
    return hash_bytes(arena, text, strlen(text));
}

char *hash_random_id(arena_t *arena, size_t size)
{
    static const char alphabet[] = "0123456789abcdefghjkmnpqrstvwxyz";
    char *id = arena_alloc(arena, size + 1);
    randombytes_buf(id, size);
    for (size_t i = 0; i < size; i++)
        id[i] = alphabet[(unsigned char)id[i] % (sizeof alphabet - 1)];
    return id;
}

char *hash_base64(arena_t *arena, const void *data, size_t size)
{
    size_t text_size = sodium_base64_encoded_len(size, sodium_base64_VARIANT_ORIGINAL);
    return sodium_bin2base64(arena_alloc(arena, text_size), text_size, data, size,
                             sodium_base64_VARIANT_ORIGINAL);
}
