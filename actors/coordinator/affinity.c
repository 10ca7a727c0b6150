#include "actors/coordinator/affinity.h"

#include "proto/base/clock.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"

/* `session` is the hash of its id, so that a deleted session leaves no trace here. */
#define LOCATION_FIELDS(F)                                                                         \
    F(str, session, REQUIRED) F(str, executor, REQUIRED) F(str, instance, REQUIRED)
PRIVATE_RECORD(location, LOCATION_FIELDS);

static const char *key_of(const affinity_t *self, const char *hash)
{
    return arena_printf(self->actor->scratch, "transcript/%.3s", hash);
}

const char *affinity_get(affinity_t *self, const char *session, const char *executor)
{
    arena_t *scratch = self->actor->scratch;
    const char *hash = hash_text(scratch, session), *key = key_of(self, hash);
    location_t stored, *row = record_copy(scratch, &kind_location, map_get(self->unwritten, key));
    if (!row)
        store_get(self->actor->store, key, &kind_location, row = &stored, scratch);
    return text_equal(row->session, hash) && text_equal(row->executor, executor) ? row->instance
                                                                                 : NULL;
}

void affinity_set(affinity_t *self, const char *session, const char *executor, const char *instance)
{
    if (text_equal(affinity_get(self, session, executor), instance))
        return;
    const char *hash = hash_text(self->actor->scratch, session), *key = key_of(self, hash);
    free(map_get(self->unwritten, key));
    map_put(self->unwritten, key,
            record_clone(&kind_location, &(location_t){hash, executor, instance}));
    if (!alarm_is_set(&self->flush))
        peer_after(self->actor->peer, &self->flush, SECOND_MS, affinity_flush, self);
}

void affinity_flush(void *context)
{
    affinity_t *self = context;
    MAP_EACH (location_t, row, self->unwritten, self->actor->scratch) {
        const char *key = key_of(self, row->session);
        store_put(self->actor->store, key, &kind_location, row);
        map_remove(self->unwritten, key);
        free(row);
    }
}

void affinity_close(affinity_t *self)
{
    alarm_cancel(&self->flush);
    map_destroy(&self->unwritten, free);
}
