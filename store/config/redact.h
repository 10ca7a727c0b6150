/* Masks secrets in text that is on its way to the log, a model or a terminal. */
#pragma once

#include "proto/wire/types.h"

/* Masking the model keys of a prompt. Functions that only read `secrets` accept NULL. */

/* Adds a key, borrowed, to those that are masked, unless it is NULL or a placeholder. */
void redact_add_key(arena_t *arena, secrets_t *secrets, const char *key);

/* The same for a value that is known to be a secret, however short. */
void redact_add_secret(arena_t *arena, secrets_t *secrets, const char *secret);

NEVER_NULL const char *redact_keys(arena_t *arena, const secrets_t *secrets, const char *text);

/* The same for any bytes, which are first repaired. */
NEVER_NULL const char *redact_bytes(arena_t *arena, const secrets_t *secrets, bytes_t bytes);

/* For bytes that have been cut, or whose rest is yet to come: their size without an end that may be
 * the start of a key. */
size_t redact_safe_size(const secrets_t *secrets, bytes_t bytes);

/* Finding the secrets in a provider's headers and body. */

/* Whether a header or a field of this name holds a credential, and the value, though it may be too
 * short for text_is_secret, is unlikely to occur in ordinary text. `value` may be NULL. */
bool redact_is_credential(const char *name, const char *value);

/* The credentials in a body, which is a JSON object or NULL. */
str_list_t redact_body_credentials(arena_t *arena, const char *body);

/* Masking the secrets of an MCP server or a hosted agent: the values of its `env` and headers, and
 * its URL. `server` may be NULL. */

/* For results and descriptions, which the model must be able to use: a short value is as likely to
 * be an ordinary word, and the path of an existing file is no secret. */
NEVER_NULL const char *redact_content(arena_t *arena, const server_t *server, const char *text);

/* For errors and stray output, which may be any bytes. It masks short values too. */
NEVER_NULL const char *redact_trouble(arena_t *arena, const server_t *server, bytes_t bytes);

/* The same on one line of a bounded length. */
NEVER_NULL const char *redact_line(arena_t *arena, const server_t *server, const char *text);

/* The same as redact_trouble, for an agent that has been given these servers, which may be NULL. */
bytes_t redact_servers(arena_t *arena, const server_list_t *servers, bytes_t bytes);

/* How much of stderr to read. It is more than is shown, so that no secret is cut before masking. */
enum { STDERR_TAIL_READ_SIZE = 64 * KIB };

/* Formats the tail of a program's stderr as the end of an error message, or "" if it is blank. */
NEVER_NULL const char *redact_stderr_tail(arena_t *arena, const server_t *server, bytes_t end);
