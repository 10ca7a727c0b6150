#include "actors/executor/rate_limit.h"

#include "proto/base/clock.h"
#include "proto/base/hash.h"

#include <sys/param.h>

#define PREFIX "rate_limit/"

enum {
    /* A longer limit may be one model's daily quota, or be lifted early, so other turns find out
     * for themselves after this long. */
    WAIT_MAX_MS = 60 * SECOND_MS,
    /* The coordinator's timer may wake a turn this much before the time that it was given. */
    EARLY_MAX_MS = 10,
};

#define RATE_LIMIT_FIELDS(F) F(int64, until, ALWAYS)
PRIVATE_RECORD(rate_limit, RATE_LIMIT_FIELDS);

static const char *key_of(actor_t *actor, const char *model, const secrets_t *secrets)
{
    const char *account = arena_printf(actor->scratch, "%s\n%.*s\n%s\n%s",
                                       store_identity(actor->store), (int)strcspn(model, "/"),
                                       model, secrets->base_url, secrets->key ? secrets->key : "");
    return ARENA_CONCAT(actor->scratch, PREFIX, hash_text(actor->scratch, account));
}

/* A row that is damaged, or is from before the clock was set back, counts as expired. */
static int64_t remaining_ms(actor_t *actor, const char *key)
{
    rate_limit_t limit;
    store_get(actor->store, key, &kind_rate_limit, &limit, actor->scratch);
    int64_t left_ms = limit.until - actor->peer->wall_ms;
    return left_ms > EARLY_MAX_MS && left_ms <= WAIT_MAX_MS ? left_ms : 0;
}

void rate_limit_set(actor_t *actor, const char *model, const secrets_t *secrets, int64_t wait_ms)
{
    const char *key = key_of(actor, model, secrets);
    wait_ms = MIN(wait_ms, WAIT_MAX_MS);
    if (wait_ms <= remaining_ms(actor, key))
        return;
    STORE_EACH (other, actor->store, PREFIX, actor->scratch)
        if (!remaining_ms(actor, other))
            store_delete(actor->store, other);
    store_put(actor->store, key, &kind_rate_limit, &(rate_limit_t){actor->peer->wall_ms + wait_ms});
}

int64_t rate_limit_wait_ms(actor_t *actor, const char *model, const secrets_t *secrets)
{
    return remaining_ms(actor, key_of(actor, model, secrets));
}
