/* The plugins actor. The registry says which plugins there are and where each starts; the config
 * says what each runs. */
#include "actors/capability/plugins/plugin.h"
#include "proto/base/map.h"
#include "proto/os/log.h"

enum { RETRY_MS = 5000 };

typedef struct {
    stage_t stage;
    map_t *plugins;           /* by name */
    plugin_row_list_t *known; /* the registry's list, as it last gave it */
    request_t request;
    alarm_t retry;
} plugins_t;

static void on_keeper_change(void *state, const char *id)
{
    plugins_t *self = state;
    MAP_EACH (plugin_t, plugin, self->plugins, self->stage.actor->scratch) {
        if (plugin_runs(plugin, id)) {
            plugin_review(plugin);
            return;
        }
    }
    /* One that still runs is left to finish, and is adopted if its plugin comes back meanwhile. */
    if (keeper_inspect(self->stage.keepers, id).phase != CLAIM_RUNNING)
        keeper_remove(self->stage.keepers, id);
}

static bool is_listed(const plugin_row_list_t *rows, const plugin_row_t *row)
{
    LIST_EACH (listed, rows)
        if (record_equal(&kind_plugin_row, listed, row))
            return true;
    return false;
}

static void reconcile(plugins_t *self, const plugin_row_list_t *rows)
{
    actor_t *actor = self->stage.actor;
    catalog_refresh(&self->stage.catalog);
    MAP_EACH (plugin_t, plugin, self->plugins, actor->scratch) {
        if (!is_listed(rows, plugin_row(plugin))) {
            map_remove(self->plugins, plugin_row(plugin)->name);
            plugin_free(plugin);
        }
    }
    LIST_EACH (row, rows)
        if (name_is_valid(row->name) && !map_get(self->plugins, row->name))
            map_put(self->plugins, row->name, plugin_new(&self->stage, row));

    STORE_EACH (key, actor->store, CURSOR_PREFIX, actor->scratch)
        if (!map_get(self->plugins, key + strlen(CURSOR_PREFIX)))
            store_delete(actor->store, key);
    str_list_t ids = keepers_list(self->stage.keepers, actor->scratch);
    LIST_EACH (id, &ids)
        on_keeper_change(self, *id);
}

static void on_reply(void *state, const envelope_t *in);

static void ask(plugins_t *self, const msg_t *msg)
{
    peer_ask(self->stage.actor->peer, &self->request, NAME_REGISTRY, msg, NULL, on_reply, self);
}

static void watch(void *state)
{
    plugins_t *self = state;
    ask(self, &(msg_t){MSG_WATCH_PLUGINS, .watch_plugins.known = *self->known});
}

static void on_reply(void *state, const envelope_t *in)
{
    plugins_t *self = state;
    if (in->msg.type == MSG_PLUGINS) {
        free(self->known);
        self->known = record_clone(&kind_plugin_row_list, &in->msg.plugins.plugins);
        reconcile(self, self->known);
    }
    if (in->msg.type == MSG_REFUSED) {
        log_line("the registry refused: %s", in->msg.refused.reason);
        peer_after(self->stage.actor->peer, &self->retry, RETRY_MS, watch, self);
    } else {
        watch(self);
    }
}

static void enlist(plugins_t *self)
{
    msg_t msg = {.type = MSG_ENLIST};
    LIST_EACH (program, &self->stage.catalog.plugins)
        *LIST_PUSH(self->stage.actor->scratch, &msg.enlist.plugins) = program->name;
    ask(self, &msg);
}

static void on_checkup(void *state, const envelope_t *in)
{
    plugins_t *self = state;
    actor_t *actor = self->stage.actor;
    catalog_t *catalog = &self->stage.catalog;
    msg_t msg = {.type = MSG_HEALTH};
    catalog_refresh(catalog);
    if (*catalog->trouble.text)
        *LIST_PUSH(actor->scratch, &msg.health.rows) =
            (health_t){.name = NAME_PLUGINS, .trouble = catalog->trouble.text};
    MAP_EACH (plugin_t, plugin, self->plugins, actor->scratch)
        if (plugin_trouble(plugin))
            *LIST_PUSH(actor->scratch, &msg.health.rows) =
                (health_t){.name = plugin_row(plugin)->name, .trouble = plugin_trouble(plugin)};
    peer_reply(actor->peer, &in->header, &msg, NULL);
}

static void on_list_cursors(void *state, const envelope_t *in)
{
    plugins_t *self = state;
    actor_t *actor = self->stage.actor;
    msg_t msg = {.type = MSG_PLUGINS};
    MAP_EACH (plugin_t, plugin, self->plugins, actor->scratch) {
        plugin_row_t *row = LIST_PUSH(actor->scratch, &msg.plugins.plugins);
        *row = *plugin_row(plugin);
        row->after = plugin_passed(plugin);
    }
    peer_reply(actor->peer, &in->header, &msg, NULL);
}

/* If a cursor could not be saved, the one in memory serves: the worst that follows is a repeat. */
static void settle(void *state, const err_t *failure)
{
    (void)failure;
    plugins_t *self = state;
    MAP_EACH (plugin_t, plugin, self->plugins, self->stage.actor->scratch)
        if (!self->stage.actor->leaving)
            plugin_advance(plugin);
}

static void destroy(void *state)
{
    plugins_t *self = state;
    request_cancel(&self->request);
    alarm_cancel(&self->retry);
    map_destroy(&self->plugins, plugin_free);
    keepers_close(&self->stage.keepers);
    catalog_free(&self->stage.catalog);
    free(self->known);
    free(self);
}

static void *start(actor_t *actor, err_t *err)
{
    plugins_t *self = mem_alloc(sizeof *self);
    *self = (plugins_t){
        .stage = {.actor = actor, .catalog.path = actor->home->config},
        .plugins = map_new(),
        .known = mem_alloc(sizeof *self->known),
    };
    self->stage.keepers = keepers_open(actor->home, actor->poller, &actor->peer->alarms,
                                       NAME_PLUGINS, on_keeper_change, self, err);
    if (!self->stage.keepers) {
        destroy(self);
        return NULL;
    }
    catalog_refresh(&self->stage.catalog);
    /* A broken config names no plugin, and must not cost any its place in the log. */
    if (*self->stage.catalog.trouble.text)
        watch(self);
    else
        enlist(self);
    return self;
}

int main(int argc, char **argv)
{
    static const behaviour_t behaviour = {
        .role = NAME_PLUGINS,
        .format = 1,
        .start = start,
        .destroy = destroy,
        .handlers[MSG_CHECKUP] = on_checkup,
        .handlers[MSG_LIST_CURSORS] = on_list_cursors,
        .settle = settle,
    };
    return actor_main(argc, argv, &behaviour);
}
