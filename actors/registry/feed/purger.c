#include "actors/registry/feed/purger.h"

#include "actors/registry/db/catalog.h"
#include "actors/registry/db/disk.h"
#include "actors/registry/db/plugin_list.h"
#include "actors/registry/db/vault_refs.h"
#include "actors/registry/feed/watchers.h"
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/session/session.h"

enum {
    BATCH_COUNT_MAX = 2000,
    /* A deletion copies each page that it changes, and these must fit in the reserve. */
    FULL_BATCH_COUNT_MAX = 50,
    WAITING_COUNT_MAX = 20,
    COPY_IDLE_MAX_MS = 300 * SECOND_MS,
    DELAY_FIRST_MS = 100,
    DELAY_MAX_MS = 30 * SECOND_MS,
};

struct purger {
    registry_t *registry;
    alarm_t due;
    int64_t delay_ms;
    request_t asking;
    plugin_row_list_t *cursors; /* as `plugins` last gave them */
};

/* The tables whose keys go on with a session's id. */
static const char *const tables[] = {"owns",    "secret",   "turn",  "point", "task",
                                     "request", "bookmark", "recap", "large", "of"};

static void on_cursors(void *context, const envelope_t *in)
{
    purger_t *self = context;
    if (in->msg.type != MSG_PLUGINS ||
        record_equal(&kind_plugin_row_list, self->cursors, &in->msg.plugins.plugins))
        return;
    free(self->cursors);
    self->cursors = record_clone(&kind_plugin_row_list, &in->msg.plugins.plugins);
    purger_wake(self);
}

static const char *plugin_behind(purger_t *self, int64_t seq)
{
    plugin_row_list_t plugins = plugin_list_read(self->registry);
    LIST_EACH (plugin, &plugins) {
        bool past = plugin->after >= seq;
        LIST_EACH (cursor, self->cursors)
            past |= text_equal(cursor->name, plugin->name) &&
                    text_equal(cursor->log, plugin->log) && cursor->after >= seq;
        if (past)
            continue;
        if (!request_is_open(&self->asking))
            peer_ask(self->registry->peer, &self->asking, NAME_PLUGINS,
                     &(msg_t){.type = MSG_LIST_CURSORS}, NULL, on_cursors, self);
        return plugin->name;
    }
    return NULL;
}

/* The first role that has not yet seen the session's work end, or NULL. A role frees its memory of
 * a session only when it sees that. */
static const char *role_behind(registry_t *registry, const session_t *session,
                               const str_list_t *keys)
{
    for (role_t role = ROLE_REGISTRY + 1; role < kind_role.count; role++) {
        const char *name = enum_name(&kind_role, role);
        if (session_needs(session, role))
            return name;
        LIST_EACH (key, keys)
            if (text_starts(*key, catalog_prefix(registry, "done", name)) &&
                store_key_number(*key) > watchers_cursor(registry, role))
                return name;
    }
    return NULL;
}

/* Deletes the session's own row, after which nothing can be added to it; or says why not yet. */
static const char *release(purger_t *self, const char *id)
{
    registry_t *registry = self->registry;
    session_t session;
    if (catalog_session(registry, id, &session) == ROW_MISSING)
        return NULL;
    str_list_t keys = catalog_index_keys(registry, id);
    const char *role =
        plugin_list_is_awaited(registry) ? NAME_PLUGINS : role_behind(registry, &session, &keys);
    if (role)
        return arena_printf(registry->scratch, "session %s waits for the host's %s", id, role);
    const char *plugin = plugin_behind(self, session.revision);
    if (plugin)
        return arena_printf(registry->scratch, "session %s waits for the plugin %s to hear of it",
                            id, plugin);
    LIST_EACH (key, &keys)
        store_delete(registry->store, *key);
    catalog_delete_entry(registry, id);
    return NULL;
}

/* Deletes at most `*room` rows, and counts them off. True once none is left. */
static bool delete_rows(purger_t *self, const char *id, int *room, purged_msg_t *result)
{
    registry_t *registry = self->registry;
    for (size_t i = 0; i < ARRAY_COUNT(tables); i++) {
        const char *prefix = catalog_prefix(registry, tables[i], id);
        STORE_EACH (key, registry->store, prefix, registry->scratch) {
            if (--*room < 0)
                return false;
            if (text_equal(tables[i], "owns")) {
                store_delete(registry->store, key + strlen(prefix));
            } else if (text_equal(tables[i], "of")) {
                store_delete(registry->store,
                             store_key(registry->scratch, PREFIX_LOG, store_key_number(key)));
                result->events++;
            }
            if (text_equal(tables[i], "secret"))
                vault_refs_forget_counts(registry);
            store_delete(registry->store, key);
        }
    }
    return true;
}

/* Of a row in copy/, the time of its last batch. */
#define COPY_AGE_FIELDS(F) F(int64, saved, ALWAYS)
PRIVATE_RECORD(copy_age, COPY_AGE_FIELDS);

/* Gives up the forks and imports that nobody has gone on with. True if any others are under way. */
static bool abandon_idle_copies(purger_t *self)
{
    registry_t *registry = self->registry;
    bool any = false;
    STORE_EACH (key, registry->store, PREFIX_COPY, registry->scratch) {
        copy_age_t age;
        store_get(registry->store, key, &kind_copy_age, &age, registry->scratch);
        if (registry->peer->wall_ms - age.saved > COPY_IDLE_MAX_MS)
            purger_add(self, key + strlen(PREFIX_COPY));
        else
            any = true;
    }
    return any;
}

static void on_due(void *context);

static void look_again(purger_t *self, int64_t delay_ms)
{
    peer_after(self->registry->peer, &self->due, delay_ms, on_due, self);
}

static purged_msg_t purge_batch(purger_t *self)
{
    registry_t *registry = self->registry;
    purged_msg_t result = {0};
    bool copying = abandon_idle_copies(self);
    const int batch_count = disk_is_full(registry) ? FULL_BATCH_COUNT_MAX : BATCH_COUNT_MAX;
    int room = batch_count;
    STORE_EACH (key, registry->store, PREFIX_GONE, registry->scratch) {
        const char *id = key + strlen(PREFIX_GONE);
        const char *why = release(self, id);
        if (why && result.waiting.count < WAITING_COUNT_MAX)
            *LIST_PUSH(registry->scratch, &result.waiting) = why;
        if (why)
            continue;
        if ((result.more = !delete_rows(self, id, &room, &result)))
            break;
        store_delete(registry->store, key);
        vault_refs_sweep_soon(registry);
        result.sessions++;
    }
    /* The log's last event may have gone, and its seq must not be given again. */
    if (room < batch_count)
        store_put(registry->store, KEY_HEAD, &kind_int64, &registry->head);

    if (result.more)
        look_again(self, 1);
    else if (result.waiting.count || copying || room < batch_count)
        purger_back_off(self);
    return result;
}

static void on_due(void *context)
{
    purge_batch(context);
}

void on_purge(void *context, const envelope_t *in)
{
    registry_t *registry = context;
    vault_refs_sweep_now(registry);
    peer_reply(registry->peer, &in->header,
               &(msg_t){MSG_PURGED, .purged = purge_batch(registry->purger)}, NULL);
}

void purger_add(purger_t *self, const char *session)
{
    registry_t *registry = self->registry;
    store_delete(registry->store, ARENA_CONCAT(registry->scratch, PREFIX_COPY, session));
    store_put(registry->store, arena_printf(registry->scratch, PREFIX_GONE "%s", session),
              &kind_flag, &(bool){true});
    purger_wake(self);
}

void purger_wake(purger_t *self)
{
    watchers_ask_for_cursors(self->registry);
    if (alarm_is_set(&self->due) && self->delay_ms == DELAY_FIRST_MS)
        return;
    self->delay_ms = DELAY_FIRST_MS;
    look_again(self, self->delay_ms);
}

void purger_back_off(purger_t *self)
{
    self->delay_ms = 2 * self->delay_ms < DELAY_MAX_MS ? 2 * self->delay_ms : DELAY_MAX_MS;
    look_again(self, self->delay_ms);
}

purger_t *purger_new(registry_t *registry)
{
    purger_t *self = mem_alloc(sizeof *self);
    *self = (purger_t){.registry = registry, .cursors = mem_alloc(sizeof *self->cursors)};
    purger_wake(self);
    return self;
}

void purger_destroy(purger_t **self_p)
{
    purger_t *self = *self_p;
    alarm_cancel(&self->due);
    request_cancel(&self->asking);
    free(self->cursors);
    free(self);
    *self_p = NULL;
}
