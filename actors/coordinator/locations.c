#include "actors/coordinator/locations.h"

#include "proto/base/clock.h"
#include "proto/base/hash.h"
#include "proto/base/map.h"
#include "proto/base/text.h"

/* `session` is the hash of its id, so that a deleted session leaves no trace here. */
#define LOCATION_FIELDS(F)                                                                         \
    F(str, session, REQUIRED) F(str, executor, REQUIRED) F(str, instance, REQUIRED)
PRIVATE_RECORD(location, LOCATION_FIELDS);

struct locations {
    actor_t *actor;
    map_t *unwritten; /* rows of location_t, by key */
    alarm_t flush;
};

locations_t *locations_new(actor_t *actor)
{
    locations_t *self = mem_alloc(sizeof *self);
    *self = (locations_t){.actor = actor, .unwritten = map_new()};
    return self;
}

void locations_destroy(locations_t **self_p)
{
    locations_t *self = *self_p;
    alarm_cancel(&self->flush);
    map_destroy(&self->unwritten, free);
    free(self);
    *self_p = NULL;
}

static const char *key_of(const locations_t *self, const char *hash)
{
    return arena_printf(self->actor->scratch, "transcript/%.3s", hash);
}

const char *locations_find(locations_t *self, const char *session, const char *executor)
{
    arena_t *scratch = self->actor->scratch;
    const char *hash = hash_text(scratch, session), *key = key_of(self, hash);
    location_t stored, *row = map_get(self->unwritten, key);
    if (!row) {
        store_get(self->actor->store, key, &kind_location, &stored, scratch);
        row = &stored;
    }
    bool matches = text_equal(row->session, hash) && text_equal(row->executor, executor);
    return matches ? row->instance : NULL;
}

void locations_flush(locations_t *self)
{
    MAP_EACH (location_t, row, self->unwritten, self->actor->scratch) {
        const char *key = key_of(self, row->session);
        store_put(self->actor->store, key, &kind_location, row);
        map_remove(self->unwritten, key);
        free(row);
    }
}

static void on_flush_due(void *context)
{
    locations_flush(context);
}

void locations_note(locations_t *self, const char *session, const char *executor,
                    const char *instance)
{
    if (text_equal(locations_find(self, session, executor), instance))
        return;
    const char *hash = hash_text(self->actor->scratch, session), *key = key_of(self, hash);
    free(map_get(self->unwritten, key));
    map_put(self->unwritten, key,
            record_clone(&kind_location, &(location_t){hash, executor, instance}));
    if (!alarm_is_set(&self->flush))
        peer_after(self->actor->peer, &self->flush, SECOND_MS, on_flush_due, self);
}
