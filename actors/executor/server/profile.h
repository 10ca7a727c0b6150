/* What an executor has learnt of one model of one account. It is kept in the executor's store, and
 * can always be learnt again, so each part expires when its cause may have passed. */
#pragma once

#include "actors/executor/model/attempt.h"
#include "actors/executor/server/probe.h"
#include "actors/runtime/actor.h"

typedef struct {
    lesson_t lesson; /* from all its refusals */
    int64_t kind;    /* a server_kind_t */
    int64_t taken;   /* about the most bytes of text that it has taken in a request */

    /* Unix times: for the whole profile, and for two members of the lesson. */
    int64_t until;
    int64_t context_until;
    int64_t afforded_until;
} profile_t;

/* The row's name, a salted digest that gives away neither the address nor the key. */
NEVER_NULL const char *profile_key(actor_t *actor, const settings_t *settings,
                                   const secrets_t *secrets);

/* Reads the profile, without what has expired. A missing or damaged row gives a profile that knows
 * nothing. */
profile_t profile_get(actor_t *actor, const char *key);

/* Writes only if something has changed, since each write costs a sync. */
void profile_put(actor_t *actor, const char *key, profile_t profile);
