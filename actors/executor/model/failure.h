/* What a provider's refusal means: whether to try again and when, and what the user can do. */
#pragma once

#include "actors/executor/model/attempt.h"

typedef struct {
    const char *model;
    const char *url; /* without credentials */
    const char *key; /* NULL if none was sent */
    const exchange_t *exchange;
} error_context_t;

/* For the body of an error status, or for an error inside a stream. It need not be JSON. */
attempt_end_t failure_of_error(arena_t *arena, const error_context_t *context, bytes_t body);

/* For a status of success whose body is something other than a stream. */
attempt_end_t failure_of_page(arena_t *arena, const error_context_t *context, bytes_t body);
