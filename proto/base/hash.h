/* Digests, random ids and base64, from libsodium. */
#pragma once

#include "proto/base/buf.h"

/* 128 bits of BLAKE2b, as 32 hex digits. */
NEVER_NULL char *hash_bytes(arena_t *arena, const void *data, size_t size);
NEVER_NULL char *hash_text(arena_t *arena, const char *text);

/* Hashes a file in blocks. NULL if it cannot be read, or is larger than `size_max`. */
char *hash_file(arena_t *arena, int fd, size_t size_max);

/* `size` random characters that are easy to type and safe in a file's name. */
NEVER_NULL char *hash_random_id(arena_t *arena, size_t size);

NEVER_NULL char *hash_base64(arena_t *arena, const void *data, size_t size);

/* Decodes base64, whatever its white space and padding. `data` is NULL for invalid input. */
bytes_t hash_unbase64(arena_t *arena, bytes_t text);
