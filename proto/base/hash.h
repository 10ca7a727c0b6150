/* Digests, random ids and base64, from libsodium. */
#pragma once

#include "proto/base/buf.h"

/* 128 bits of BLAKE2b, as 32 hex digits. */
NEVER_NULL char *hash_bytes(arena_t *arena, const void *data, size_t size);
NEVER_NULL char *hash_text(arena_t *arena, const char *text);

/* The same of a file, in little memory. NULL if it cannot be read, or has more than `size_max`. */
char *hash_file(arena_t *arena, int fd, size_t size_max);

/* `size` random characters that are easy to type and safe in a file's name. */
NEVER_NULL char *hash_random_id(arena_t *arena, size_t size);

NEVER_NULL char *hash_base64(arena_t *arena, const void *data, size_t size);

/* The reverse. Its `data` is NULL unless the text is base64; white space and padding may vary. */
bytes_t hash_unbase64(arena_t *arena, bytes_t text);
