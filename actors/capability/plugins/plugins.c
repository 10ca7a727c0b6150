/* The plugins actor. The registry says which plugins there are and where each starts; the config
 * says what each runs. This file keeps a plugin_t for each, and answers questions about them. */
#include "actors/capability/plugins/plugins.h"

#include "actors/capability/plugins/plugin.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/os/log.h"

enum { RETRY_MS = 5000 };

typedef struct {
    plugin_context_t shared;
    map_t *plugins;           /* by name */
    plugin_row_list_t *known; /* the registry's list, as it last gave it */
    str_list_t ended;         /* the ids of the runs that this batch has seen the end of */
    request_t request;
    alarm_t retry;
} plugins_t;

/* A run of no plugin is left to finish, and is adopted if its plugin comes back first. */
static void on_keeper_change(void *state, const char *id)
{
    plugins_t *self = state;
    arena_t *scratch = self->shared.actor->scratch;
    claim_t claim = keeper_inspect(self->shared.keepers, id);
    if (claim.phase == CLAIM_RUNNING)
        return;
    /* The claim stays until the cursor is on disk, since a successor would learn from the claim
     * alone that the event was handled. */
    *LIST_PUSH(scratch, &self->ended) = arena_strdup(scratch, id);
    MAP_EACH (plugin_t, plugin, self->plugins, scratch)
        if (text_equal(plugin->run, id))
            plugin_end_run(plugin, &claim);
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
    actor_t *actor = self->shared.actor;
    plugin_config_refresh(&self->shared.config);
    MAP_EACH (plugin_t, plugin, self->plugins, actor->scratch) {
        if (!is_listed(rows, plugin->row)) {
            map_remove(self->plugins, plugin->row->name);
            plugin_free(plugin);
        }
    }
    LIST_EACH (row, rows)
        if (name_is_valid(row->name) && !map_get(self->plugins, row->name))
            map_put(self->plugins, row->name, plugin_new(&self->shared, row));

    STORE_EACH (key, actor->store, CURSOR_PREFIX, actor->scratch)
        if (!map_get(self->plugins, key + strlen(CURSOR_PREFIX)))
            store_delete(actor->store, key);
    str_list_t ids = keepers_list(self->shared.keepers, actor->scratch);
    LIST_EACH (id, &ids)
        on_keeper_change(self, *id);
}

static void on_reply(void *state, const envelope_t *in);

static void ask(plugins_t *self, const msg_t *msg)
{
    peer_ask(self->shared.actor->peer, &self->request, NAME_REGISTRY, msg, NULL, on_reply, self);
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
        peer_after(self->shared.actor->peer, &self->retry, RETRY_MS, watch, self);
    } else {
        watch(self);
    }
}

static void register_plugins(plugins_t *self)
{
    msg_t msg = {.type = MSG_ENLIST};
    LIST_EACH (program, &self->shared.config.plugins)
        *LIST_PUSH(self->shared.actor->scratch, &msg.enlist.plugins) = program->name;
    ask(self, &msg);
}

static void on_checkup(void *state, const envelope_t *in)
{
    plugins_t *self = state;
    actor_t *actor = self->shared.actor;
    plugin_config_t *config = &self->shared.config;
    msg_t msg = {.type = MSG_HEALTH};
    plugin_config_refresh(config);
    if (*config->trouble.text)
        *LIST_PUSH(actor->scratch, &msg.health.rows) =
            (health_t){.name = NAME_PLUGINS, .trouble = config->trouble.text};
    MAP_EACH (plugin_t, plugin, self->plugins, actor->scratch)
        if (plugin->trouble)
            *LIST_PUSH(actor->scratch, &msg.health.rows) =
                (health_t){.name = plugin->row->name, .trouble = plugin->trouble};
    peer_reply(actor->peer, &in->header, &msg, NULL);
}

static void on_list_cursors(void *state, const envelope_t *in)
{
    plugins_t *self = state;
    actor_t *actor = self->shared.actor;
    msg_t msg = {.type = MSG_PLUGINS};
    MAP_EACH (plugin_t, plugin, self->plugins, actor->scratch) {
        plugin_row_t *row = LIST_PUSH(actor->scratch, &msg.plugins.plugins);
        *row = *plugin->row;
        row->after = plugin_cursor(plugin);
    }
    peer_reply(actor->peer, &in->header, &msg, NULL);
}

/* If a cursor could not be saved, the one in memory serves, and a successor has the run's claim. */
static void settle(void *state, const err_t *failure)
{
    plugins_t *self = state;
    LIST_EACH (id, &self->ended)
        if (!failure)
            keeper_remove(self->shared.keepers, *id);
    self->ended = (str_list_t){0};
    MAP_EACH (plugin_t, plugin, self->plugins, self->shared.actor->scratch)
        if (!self->shared.actor->leaving)
            plugin_advance(plugin);
}

static void destroy(void *state)
{
    plugins_t *self = state;
    request_cancel(&self->request);
    alarm_cancel(&self->retry);
    map_destroy(&self->plugins, plugin_free);
    keepers_close(&self->shared.keepers);
    arena_destroy(&self->shared.config.arena);
    free(self->known);
    free(self);
}

static void *start(actor_t *actor, err_t *err)
{
    plugins_t *self = mem_alloc(sizeof *self);
    *self = (plugins_t){
        .shared = {actor, .config.path = actor->home->config},
        .plugins = map_new(),
        .known = mem_alloc(sizeof *self->known),
    };
    self->shared.keepers = keepers_open(actor->home, actor->poller, &actor->peer->alarms,
                                        NAME_PLUGINS, on_keeper_change, self, err);
    if (!self->shared.keepers) {
        destroy(self);
        return NULL;
    }
    plugin_config_refresh(&self->shared.config);
    /* A broken config lists no plugins. Registering that would lose every plugin's cursor. */
    if (*self->shared.config.trouble.text)
        watch(self);
    else
        register_plugins(self);
    return self;
}

const behaviour_t plugins_behaviour = {
    .role = NAME_PLUGINS,
    .format = 1,
    .start = start,
    .destroy = destroy,
    .handlers[MSG_CHECKUP] = on_checkup,
    .handlers[MSG_LIST_CURSORS] = on_list_cursors,
    .settle = settle,
};
