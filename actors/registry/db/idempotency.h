/* What a client's key has been used for, so that a repeat is known. Prompts, forks and imports
 * share one set of keys, and a key is free again once its session has been deleted. */
#pragma once

#include "actors/registry/db/context.h"

#define RECEIPT_FIELDS(F)                                                                          \
    F(str, digest, REQUIRED) /* of what makes it the same request */                               \
    F(str, session, REQUIRED)                                                                      \
    F(int64, turn, ALWAYS)                                                                         \
    F(int64, after, ALWAYS)

typedef struct {
    RECEIPT_FIELDS(AS_MEMBER)
} idempotency_record_t;

/* Given its digest, fills in the rest of the receipt if this is a repeat. If the key has been used
 * for something else it refuses the request, and gives false. */
bool idempotency_look_up(registry_t *self, const envelope_t *in, const char *key,
                         idempotency_record_t *receipt);

void idempotency_put(registry_t *self, const char *key, const idempotency_record_t *receipt);
