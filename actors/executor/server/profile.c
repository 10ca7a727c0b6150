#include "actors/executor/server/profile.h"

#include "proto/base/clock.h"
#include "proto/base/hash.h"

#define PREFIX_PROFILE "profile/"
#define LIFE_MS (SECOND_MS * 60 * 60 * 24 * 7)

enum { PROFILE_COUNT_MAX = 256 };

#define PROFILE_FIELDS                                                                             \
    AS_KEYED_FIELD(quirks, lesson.quirks, "quirks", OPTIONAL)                                      \
    AS_KEYED_FIELD(api, lesson.api, "api", OPTIONAL)                                               \
    AS_KEYED_FIELD(int64, lesson.context, "context", OPTIONAL)                                     \
    AS_KEYED_FIELD(int64, lesson.afforded, "afforded", OPTIONAL)                                   \
    AS_FIELD(int64, kind, OPTIONAL)                                                                \
    AS_FIELD(int64, taken, OPTIONAL)                                                               \
    AS_FIELD(int64, until, OPTIONAL)                                                               \
    AS_FIELD(int64, context_until, OPTIONAL)                                                       \
    AS_FIELD(int64, afforded_until, OPTIONAL)
FIELDS_FUNCTION(profile, profile_t, PROFILE_FIELDS)
static const kind_t kind_profile = RECORD_KIND(profile, profile_t);

const char *profile_key(actor_t *actor, const settings_t *settings, const secrets_t *secrets)
{
    arena_t *scratch = actor->scratch;
    const char *owner = ARENA_CONCAT(
        scratch, store_identity(actor->store), "\n", settings->model, "\n", secrets->base_url, "\n",
        secrets->key ? secrets->key : "", "\n", str_list_join(&secrets->headers, "\n", scratch));
    return ARENA_CONCAT(scratch, PREFIX_PROFILE, hash_text(scratch, owner));
}

/* A time from before the clock was set back has passed too. */
static bool has_passed(const actor_t *actor, int64_t until)
{
    return until <= actor->peer->wall_ms || until > actor->peer->wall_ms + LIFE_MS;
}

profile_t profile_get(actor_t *actor, const char *key)
{
    profile_t profile;
    store_get(actor->store, key, &kind_profile, &profile, actor->scratch);
    if (has_passed(actor, profile.until))
        profile = (profile_t){0};
    if (has_passed(actor, profile.context_until))
        profile.lesson.context = profile.context_until = 0;
    if (has_passed(actor, profile.afforded_until))
        profile.lesson.afforded = profile.afforded_until = 0;
    return profile;
}

/* Deletes the row that expires first, if there is no room for another. */
static void make_room(actor_t *actor)
{
    size_t count = 0;
    const char *oldest = NULL;
    int64_t oldest_until = INT64_MAX;
    STORE_EACH (key, actor->store, PREFIX_PROFILE, actor->scratch) {
        int64_t until = profile_get(actor, key).until;
        if (until < oldest_until) {
            oldest = key;
            oldest_until = until;
        }
        count++;
    }
    if (count >= PROFILE_COUNT_MAX)
        store_delete(actor->store, oldest);
}

void profile_put(actor_t *actor, const char *key, profile_t profile)
{
    profile_t stored = profile_get(actor, key);
    if (record_equal(&kind_profile, &stored, &profile))
        return;
    if (!store_has(actor->store, key))
        make_room(actor);
    if (!profile.until)
        profile.until = actor->peer->wall_ms + LIFE_MS;
    store_put(actor->store, key, &kind_profile, &profile);
}
