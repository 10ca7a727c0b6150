#include "actors/registry/feed/purger.h"

#include "actors/registry/db/catalog.h"
#include "actors/registry/db/disk.h"
#include "actors/registry/db/plugin_list.h"
#include "actors/registry/db/vault_refs.h"
#include "actors/registry/feed/watchers.h"
#include "proto/base/back_off.h"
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
    alarm_t due;
    int64_t delay_ms;
    request_t asking;
    plugin_row_list_t *cursors; /* as `plugins` last gave them */
};

/* The tables whose keys go on with a session's id. */
static const char *const tables[] = {
    TABLE_OWNS,    TABLE_SECRET,   TABLE_TURN,  TABLE_POINT, TABLE_TASK,
    TABLE_REQUEST, TABLE_BOOKMARK, TABLE_RECAP, TABLE_LARGE, TABLE_EVENTS,
};

static void on_cursors(void *context, const envelope_t *in)
{
    registry_t *self = context;
    if (in->msg.type != MSG_PLUGINS ||
        record_equal(&kind_plugin_row_list, self->purger->cursors, &in->msg.plugins.plugins))
        return;
    free(self->purger->cursors);
    self->purger->cursors = record_clone(&kind_plugin_row_list, &in->msg.plugins.plugins);
    purger_wake(self);
}

static const char *plugin_behind(registry_t *self, int64_t seq)
{
    plugin_row_list_t plugins = plugin_list_read(self);
    LIST_EACH (plugin, &plugins) {
        bool past = plugin->after >= seq;
        LIST_EACH (cursor, self->purger->cursors)
            past |= text_equal(cursor->name, plugin->name) &&
                    text_equal(cursor->log, plugin->log) && cursor->after >= seq;
        if (past)
            continue;
        if (!request_is_open(&self->purger->asking))
            peer_ask(self->peer, &self->purger->asking, NAME_PLUGINS,
                     &(msg_t){.type = MSG_LIST_CURSORS}, NULL, on_cursors, self);
        return plugin->name;
    }
    return NULL;
}

/* The first role that has not yet seen the session's work end, or NULL. A role frees its memory of
 * a session only when it sees that. */
static const char *role_behind(registry_t *self, const session_t *session, const str_list_t *keys)
{
    for (role_t role = ROLE_REGISTRY + 1; role < kind_role.count; role++) {
        const char *name = enum_name(&kind_role, role);
        if (session_needs(session, role))
            return name;
        LIST_EACH (key, keys)
            if (text_starts(*key, catalog_prefix(self, TABLE_DONE_WORK, name)) &&
                store_key_number(*key) > watchers_cursor(self, role))
                return name;
    }
    return NULL;
}

/* Deletes the session's own row, after which nothing can be added to it; or says why not yet. */
static const char *release(registry_t *self, const char *id)
{
    session_t session;
    if (catalog_session(self, id, &session) == ROW_MISSING)
        return NULL;
    str_list_t keys = catalog_index_keys(self, id);
    const char *role =
        plugin_list_is_awaited(self) ? NAME_PLUGINS : role_behind(self, &session, &keys);
    if (role)
        return arena_printf(self->scratch, "session %s waits for the host's %s", id, role);
    const char *plugin = plugin_behind(self, session.revision);
    if (plugin)
        return arena_printf(self->scratch, "session %s waits for the plugin %s to hear of it", id,
                            plugin);
    LIST_EACH (key, &keys)
        store_delete(self->store, *key);
    catalog_delete_entry(self, id);
    return NULL;
}

/* Deletes at most `*room` rows, and counts them off. True once none is left. */
static bool delete_rows(registry_t *self, const char *id, int *room, purged_msg_t *result)
{
    for (size_t i = 0; i < ARRAY_COUNT(tables); i++) {
        const char *prefix = catalog_prefix(self, tables[i], id);
        STORE_EACH (key, self->store, prefix, self->scratch) {
            if (--*room < 0)
                return false;
            if (text_equal(tables[i], TABLE_OWNS)) {
                store_delete(self->store, key + strlen(prefix));
            } else if (text_equal(tables[i], TABLE_EVENTS)) {
                store_delete(self->store,
                             store_key(self->scratch, PREFIX_LOG, store_key_number(key)));
                result->events++;
            } else if (text_equal(tables[i], TABLE_SECRET)) {
                vault_refs_forget_counts(self);
            }
            store_delete(self->store, key);
        }
    }
    return true;
}

/* Of a row in copy/, the time of its last batch. */
#define COPY_AGE_FIELDS(F) F(int64, saved, ALWAYS)
PRIVATE_RECORD(copy_age, COPY_AGE_FIELDS);

/* Gives up the forks and imports that nobody has gone on with. True if any others are under way. */
static bool abandon_idle_copies(registry_t *self)
{
    bool any = false;
    STORE_EACH (key, self->store, PREFIX_COPY, self->scratch) {
        copy_age_t age;
        store_get(self->store, key, &kind_copy_age, &age, self->scratch);
        if (self->peer->wall_ms - age.saved > COPY_IDLE_MAX_MS)
            purger_add(self, key + strlen(PREFIX_COPY));
        else
            any = true;
    }
    return any;
}

static void on_due(void *context);

static void look_again(registry_t *self, int64_t delay_ms)
{
    peer_after(self->peer, &self->purger->due, delay_ms, on_due, self);
}

static purged_msg_t purge_batch(registry_t *self)
{
    purged_msg_t result = {0};
    bool copying = abandon_idle_copies(self);
    const int batch_count = disk_is_full(self) ? FULL_BATCH_COUNT_MAX : BATCH_COUNT_MAX;
    int room = batch_count;
    STORE_EACH (key, self->store, PREFIX_GONE, self->scratch) {
        const char *id = key + strlen(PREFIX_GONE);
        const char *why = release(self, id);
        if (why && result.waiting.count < WAITING_COUNT_MAX)
            *LIST_PUSH(self->scratch, &result.waiting) = why;
        if (why)
            continue;
        if ((result.more = !delete_rows(self, id, &room, &result)))
            break;
        store_delete(self->store, key);
        vault_refs_sweep_soon(self);
        result.sessions++;
    }
    /* The log's last event may have gone, and its seq must not be given again. */
    if (room < batch_count)
        store_put(self->store, KEY_HEAD, &kind_int64, &self->head);
    store_get(self->store, KEY_HEAD, &kind_int64, &result.latest, self->scratch);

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
    registry_t *self = context;
    vault_refs_sweep_now(self);
    peer_reply(self->peer, &in->header, &(msg_t){MSG_PURGED, .purged = purge_batch(self)}, NULL);
}

void purger_add(registry_t *self, const char *session)
{
    store_delete(self->store, ARENA_CONCAT(self->scratch, PREFIX_COPY, session));
    catalog_put_flag(self, ARENA_CONCAT(self->scratch, PREFIX_GONE, session));
    purger_wake(self);
}

void purger_wake(registry_t *self)
{
    watchers_ask_for_cursors(self);
    if (alarm_is_set(&self->purger->due) && self->purger->delay_ms == DELAY_FIRST_MS)
        return;
    self->purger->delay_ms = DELAY_FIRST_MS;
    look_again(self, self->purger->delay_ms);
}

void purger_back_off(registry_t *self)
{
    self->purger->delay_ms = back_off_ms(self->purger->delay_ms, DELAY_MAX_MS, 1);
    look_again(self, self->purger->delay_ms);
}

static void purger_close(void *object)
{
    struct purger *self = object;
    alarm_cancel(&self->due);
    request_cancel(&self->asking);
    free(self->cursors);
}

void purger_open(registry_t *self)
{
    self->purger = arena_alloc(self->arena, sizeof *self->purger);
    self->purger->cursors = mem_alloc(sizeof *self->purger->cursors);
    arena_adopt(self->arena, self->purger, purger_close);
    purger_wake(self);
}
