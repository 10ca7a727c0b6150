#include "actors/capability/agents/offers.h"

#include "actors/capability/lib/keepers/command_spec.h"
#include "proto/base/clock.h"
#include "proto/base/hash.h"
#include "proto/os/spawn.h"

#include <sys/stat.h>

#define PREFIX "offers/"

/* An agent behind a launcher such as npx can be upgraded with no change to the program file. */
enum { AGE_MAX_MS = 60 * 60 * SECOND_MS };

#define OFFERS_FIELDS(F) F(int64, time, ALWAYS) F(flag, images, ALWAYS)
PRIVATE_RECORD(offers, OFFERS_FIELDS);

/* NULL if the program is not found. */
static const char *key_of(actor_t *actor, const secrets_t *secrets)
{
    const char *command = secrets->agent.command;
    if (!command)
        return NULL;
    command_spec_t spec = command_spec_of_server(actor->scratch, &secrets->agent, "/", secrets);
    const char *path = spawn_find(actor->scratch, &spec.env, command);
    struct stat file;
    if (*path != '/' || stat(path, &file) != 0)
        return NULL;
    buf_t identity = {0};
    buf_printf(&identity, "%s %s", store_identity(actor->store), path);
    buf_add(&identity, &file.st_ctim, sizeof file.st_ctim);
    record_encode(&identity, &kind_server, &secrets->agent);
    const char *hash = hash_bytes(actor->scratch, identity.data, identity.size);
    buf_free(&identity);
    return ARENA_CONCAT(actor->scratch, PREFIX, hash);
}

/* False if the row is missing, damaged or too old. */
static bool read_row(actor_t *actor, const char *key, offers_t *row)
{
    int64_t now_ms = actor->peer->wall_ms;
    return store_get(actor->store, key, &kind_offers, row, actor->scratch) == ROW_FOUND &&
           row->time <= now_ms && now_ms - row->time < AGE_MAX_MS;
}

void offers_save(actor_t *actor, const secrets_t *secrets, const hosted_process_t *process)
{
    const char *key = key_of(actor, secrets);
    offers_t row;
    if (!key || (read_row(actor, key, &row) && row.images == process->sees_images))
        return;
    STORE_EACH (other, actor->store, PREFIX, actor->scratch)
        if (!read_row(actor, other, &row))
            store_delete(actor->store, other);
    store_put(actor->store, key, &kind_offers,
              &(offers_t){actor->peer->wall_ms, process->sees_images});
}

bool offers_exclude_images(actor_t *actor, const secrets_t *secrets)
{
    const char *key = key_of(actor, secrets);
    offers_t row;
    return key && read_row(actor, key, &row) && !row.images;
}
