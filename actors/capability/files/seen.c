/* A row is seen/SESSION/HASH-OF-PATH, and holds the hash of the content, and after it IN_PART if
 * that is how it was seen. */
#include "actors/capability/files/seen.h"

#include "proto/base/hash.h"
#include "proto/base/text.h"

#define IN_PART "~"

typedef struct {
    const char *key;
    const char *hash;
} seen_row_t;

struct seen {
    LIST_OF(seen_row_t) all;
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
    /* Keep an IN_PART mark: reading another page of the same content does not show what was
     * masked. */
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
        seen_row_t *row = LIST_PUSH(job->arena, &self->all);
        row->key = key;
        store_get(store, key, &kind_str, &row->hash, job->arena);
    }
    return self;
}

seen_state_t seen_state_of(const seen_t *self, const char *path, const char *hash, arena_t *arena)
{
    if (!self)
        return SEEN_NEVER;
    const char *name = hash_text(arena, path);
    LIST_EACH (row, &self->all) {
        if (!text_ends(row->key, name))
            continue;
        if (text_equal(row->hash, seen_in_part(arena, hash)))
            return SEEN_IN_PART;
        return text_equal(row->hash, hash) ? SEEN_AS_IT_IS : SEEN_OTHERWISE;
    }
    return SEEN_NEVER;
}
