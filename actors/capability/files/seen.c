/* A row is seen/SESSION/HASH-OF-PATH, and holds the hash of the content, then IN_PART if that is
 * how it was seen, and then NEXT and the first line that a read had no room for, if there is one.
 */
#include "actors/capability/files/seen.h"

#include "proto/base/hash.h"
#include "proto/base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#define IN_PART "~"
#define NEXT "@"

typedef struct {
    const char *key;
    const char *text;
} seen_row_t;

struct seen {
    LIST_OF(seen_row_t) all;
};

static const char *prefix_of(arena_t *arena, const char *session)
{
    return arena_printf(arena, "seen/%s/", session);
}

static const char *key_of(arena_t *arena, const char *session, const char *path)
{
    return ARENA_CONCAT(arena, prefix_of(arena, session), hash_text(arena, path));
}

/* `text` is a row's, or NULL. */
static sighting_t parse(arena_t *arena, const char *text)
{
    if (!text)
        return (sighting_t){0};
    const char *next = strstr(text, NEXT);
    return (sighting_t){arena_copy(arena, text, strcspn(text, IN_PART NEXT)),
                        .in_part = strstr(text, IN_PART),
                        .next = next ? strtoll(next + 1, NULL, 10) : 0};
}

void seen_note(store_t *store, const char *session, const char *path, sighting_t sighting,
               arena_t *arena)
{
    const char *key = key_of(arena, session, path);
    str_t old = NULL;
    store_get(store, key, &kind_str, &old, arena);
    sighting_t known = parse(arena, old);
    if (!text_equal(known.hash, sighting.hash))
        known = (sighting_t){.next = sighting.is_cut ? sighting.next : 0};
    else if (known.next && sighting.first <= known.next)
        known.next = sighting.next ? MAX(sighting.next, known.next) : 0;

    /* Another page of the same content does not show what was masked. */
    const char *row =
        ARENA_CONCAT(arena, sighting.hash, known.in_part || sighting.in_part ? IN_PART : "",
                     known.next ? arena_printf(arena, NEXT "%" PRId64, known.next) : "");
    if (!text_equal(row, old))
        store_put(store, key, &kind_str, &row);
}

void seen_retouched(store_t *store, const char *session, const retouch_t *file, arena_t *arena)
{
    if (!file->path)
        return;
    const char *key = key_of(arena, session, file->path);
    str_t row = NULL;
    store_get(store, key, &kind_str, &row, arena);
    if (!row || !text_equal(parse(arena, row).hash, file->before))
        return;
    row = ARENA_CONCAT(arena, file->after, row + strlen(file->before));
    store_put(store, key, &kind_str, &row);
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
        store_get(store, key, &kind_str, &row->text, job->arena);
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
        sighting_t known = parse(arena, row->text);
        if (!text_equal(known.hash, hash))
            return SEEN_OTHERWISE;
        return known.next ? SEEN_ITS_START : known.in_part ? SEEN_IN_PART : SEEN_AS_IT_IS;
    }
    return SEEN_NEVER;
}
