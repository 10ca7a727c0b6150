/* Masks secrets in text that is on its way to the log, a model or a terminal. */
#pragma once

#include "proto/wire/types.h"

/* The model keys of a prompt. Where `secrets` is read, it may be NULL. */

/* Has this key masked too, unless it is NULL or a placeholder. It is borrowed. */
void redact_add_key(arena_t *arena, secrets_t *secrets, const char *key);

NEVER_NULL const char *redact_keys(arena_t *arena, const secrets_t *secrets, const char *text);

/* The same for any bytes, which are first repaired. */
NEVER_NULL const char *redact_bytes(arena_t *arena, const secrets_t *secrets, bytes_t bytes);

/* For bytes that have been cut, or whose rest is yet to come: their size without an end that may be
 * the start of a key. */
size_t redact_safe_size(const secrets_t *secrets, bytes_t bytes);

/* What a server or an agent was told in confidence: the values of its `env` and headers, and its
 * URL. `server` may be NULL. */

/* For results and descriptions, which the model must be able to use: a short value is as likely to
 * be an ordinary word, and the path of an existing file is no secret. */
NEVER_NULL const char *redact_content(arena_t *arena, const server_t *server, const char *text);

/* For errors and noise, which may be any bytes. */
NEVER_NULL const char *redact_trouble(arena_t *arena, const server_t *server, bytes_t bytes);

/* The same on one line of a bounded length. */
NEVER_NULL const char *redact_line(arena_t *arena, const server_t *server, const char *text);

/* The same as redact_trouble, for an agent that has been given these servers, which may be NULL. */
bytes_t redact_servers(arena_t *arena, const server_list_t *servers, bytes_t bytes);

/* More is read than shown, so that the cut cannot leave a piece of a secret. */
enum { LAST_WORDS_READ_SIZE = 64 * KIB };

/* From the end of its stderr, what to add to a sentence about its failure; "" for nothing. */
NEVER_NULL const char *redact_last_words(arena_t *arena, const server_t *server, bytes_t end);
