/* What a provider's refusal means: whether to try again and when, and what the user can do. */
#pragma once

#include "actors/executor/model/attempt.h"

typedef struct {
    const char *model;
    const char *url; /* without credentials */
    const char *key; /* NULL if none was sent */
    const char *proxy;
    str_list_t values;     /* of the user's URL, headers and body, which may be secrets */
    bool has_credentials;  /* a key, or a header that may stand for one */
    const rope_t *request; /* its body if it has images, and otherwise NULL */
    const exchange_t *exchange;
} error_context_t;

/* The text without the secrets of the request. */
NEVER_NULL const char *failure_redact(arena_t *arena, const error_context_t *context,
                                      const char *text);

/* For the body of an error status, or for an error inside a stream. It need not be JSON. */
attempt_end_t failure_of_error(arena_t *arena, const error_context_t *context, bytes_t body);

/* For a status of success whose body is something other than a stream. */
attempt_end_t failure_of_page(arena_t *arena, const error_context_t *context, bytes_t body);
