/* A row is seen/SESSION/HASH-OF-PATH, and holds the hash of the content, and after it IN_PART if
 * that is how it was seen. */
#include "actors/capability/files/seen.h"

#include "proto/base/hash.h"
#include "proto/base/text.h"

#define IN_PART "~"

typedef struct {
    const char *key;
    const char *hash;
} sighting_t;

struct seen {
    LIST_OF(sighting_t) all;
};

static const char *prefix_of(arena_t *arena, const char *session)
{
    return arena_printf(arena, "seen/%s/", session);
}

const char *seen_in_part(arena_t *arena, const char *hash)
{
    return ARENA_CONCAT(arena, hash, IN_PART);
}

void seen_note(store_t *store, const char *session, const char *path, const char *hash,
               arena_t *arena)
{
    const char *key =
        arena_printf(arena, "%s%s", prefix_of(arena, session), hash_text(arena, path));
    str_t known = NULL;
    store_get(store, key, &kind_str, &known, arena);
    /* To read another page of the same content does not show what was withheld. */
    if (!known || !text_starts(known, hash))
        store_put(store, key, &kind_str, &hash);
}

void seen_forget(store_t *store, const char *session, arena_t *arena)
{
    const char *prefix = prefix_of(arena, session);
    STORE_EACH (key, store, prefix, arena)
        store_delete(store, key);
}

seen_t *seen_load(store_t *store, const job_t *job)
{
    seen_t *self = arena_alloc(job->arena, sizeof *self);
    const char *prefix = prefix_of(job->arena, job->session);
    STORE_EACH (key, store, prefix, job->arena) {
        sighting_t *sighting = LIST_PUSH(job->arena, &self->all);
        sighting->key = key;
        store_get(store, key, &kind_str, &sighting->hash, job->arena);
    }
    return self;
}

sight_t seen_sight(const seen_t *self, const char *path, const char *hash, arena_t *arena)
{
    if (!self)
        return SEEN_NEVER;
    const char *name = hash_text(arena, path);
    LIST_EACH (sighting, &self->all) {
        if (!text_ends(sighting->key, name))
            continue;
        if (text_equal(sighting->hash, seen_in_part(arena, hash)))
            return SEEN_IN_PART;
        return text_equal(sighting->hash, hash) ? SEEN_AS_IT_IS : SEEN_OTHERWISE;
    }
    return SEEN_NEVER;
}
