#include "proto/session/given.h"

#include "proto/base/hash.h"
#include "proto/session/session.h"

/* A file that is forgotten for room is logged again, but the executor still tells it only once. */
enum { DIGEST_SIZE = 12, GIVEN_COUNT_MAX = 512 };

static const char *digest_of(arena_t *arena, const char *source)
{
    return arena_copy(arena, hash_text(arena, source), DIGEST_SIZE);
}

void given_add(session_t *session, const char *source, int64_t turn, arena_t *arena)
{
    given_list_t *all = &session->given;
    const char *digest = digest_of(arena, source);
    LIST_EACH (given, all)
        if (given->turn == turn && strcmp(given->digest, digest) == 0)
            return;
    if (all->count >= GIVEN_COUNT_MAX)
        LIST_DROP(all, all->items);
    *LIST_PUSH(arena, all) = (given_t){digest, turn};
}

str_list_t given_digests(arena_t *arena, const session_t *session)
{
    str_list_t digests = {0};
    LIST_EACH (given, &session->given)
        if (!given->turn || !ranges_contain(&session->rewound, given->turn))
            *LIST_PUSH(arena, &digests) = arena_strdup(arena, given->digest);
    return digests;
}

bool given_includes(arena_t *arena, const str_list_t *digests, const char *source)
{
    return str_list_has(digests, digest_of(arena, source));
}
