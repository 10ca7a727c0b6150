/* What a client's key has been used for, so that a repeat is known. Prompts, forks and imports
 * share one set of keys, and a key is free again once its session has been deleted. */
#pragma once

#include "actors/registry/db/context.h"

#define IDEMPOTENCY_FIELDS(F)                                                                      \
    F(str, digest, REQUIRED) /* of what makes it the same request */                               \
    F(str, session, REQUIRED)                                                                      \
    F(int64, turn, ALWAYS)                                                                         \
    F(int64, after, ALWAYS)

typedef struct {
    IDEMPOTENCY_FIELDS(AS_MEMBER)
} idempotency_record_t;

/* The caller sets the record's digest; if the request is a repeat, this fills in the rest. If the
 * key was used for something else, refuses the request and gives false. */
bool idempotency_look_up(registry_t *self, const envelope_t *in, const char *key,
                         idempotency_record_t *record);

void idempotency_put(registry_t *self, const char *key, const idempotency_record_t *record);
