#include "proto/base/hash.h"

#include <sodium.h>
#include <string.h>
#include <unistd.h>

enum { DIGEST_SIZE = 16, HEX_SIZE = 2 * DIGEST_SIZE + 1 };

static char *to_hex(arena_t *arena, const unsigned char digest[DIGEST_SIZE])
{
    return sodium_bin2hex(arena_alloc(arena, HEX_SIZE), HEX_SIZE, digest, DIGEST_SIZE);
}

char *hash_bytes(arena_t *arena, const void *data, size_t size)
{
    unsigned char digest[DIGEST_SIZE];
    crypto_generichash(digest, sizeof digest, data, size, NULL, 0);
    return to_hex(arena, digest);
}

char *hash_file(arena_t *arena, int fd, size_t size_max)
{
    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, DIGEST_SIZE);
    unsigned char block[32 * KIB];
    ssize_t size = 0;
    for (size_t at = 0; at <= size_max && (size = pread(fd, block, sizeof block, (off_t)at)) > 0;
         at += (size_t)size)
        crypto_generichash_update(&state, block, (size_t)size);
    unsigned char digest[DIGEST_SIZE];
    crypto_generichash_final(&state, digest, sizeof digest);
    return size ? NULL : to_hex(arena, digest);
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

bytes_t hash_unbase64(arena_t *arena, bytes_t text)
{
    size_t size = text.size / 4 * 3 + 2;
    unsigned char *data = arena_alloc(arena, size + 1);
    if (!text.data || sodium_base642bin(data, size, text.data, text.size, "= \r\n", &size, NULL,
                                        sodium_base64_VARIANT_ORIGINAL_NO_PADDING) != 0)
        return (bytes_t){0};
    return (bytes_t){(char *)data, size};
}
