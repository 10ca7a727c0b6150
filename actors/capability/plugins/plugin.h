/* One plugin: its follow of the log, the events that wait for it, and the run that is under way. */
#pragma once

#include "actors/capability/lib/keepers/keeper.h"
#include "actors/capability/plugins/plugin_config.h"
#include "actors/runtime/actor.h"

typedef struct plugin plugin_t;

/* What all plugins share. */
typedef struct {
    actor_t *actor;
    keepers_t *keepers;
    plugin_config_t config;
} plugin_shared_t;

#define CURSOR_PREFIX "cursor/" /* with the plugin's name, its key in the store */

/* Goes on from its stored cursor, and adopts a run that an earlier instance left. */
NEVER_NULL plugin_t *plugin_new(plugin_shared_t *shared, const plugin_row_t *row);

/* Frees the plugin, and leaves a run in progress to its keeper. */
void plugin_free(void *object);

const plugin_row_t *plugin_row(const plugin_t *self);

/* Whether the keeper with this id is running the plugin. */
bool plugin_runs(const plugin_t *self, const char *id);

/* Handles the end of the plugin's run, if it has ended. */
void plugin_review(plugin_t *self);

/* Starts whatever is due. Call it after each commit, so that no event runs until the cursor is past
 * the one before. */
void plugin_advance(plugin_t *self);

/* The seq up to which the plugin needs no event. A call also refreshes that for the next call. */
int64_t plugin_cursor(plugin_t *self);

/* Why it is failing, or NULL. */
const char *plugin_trouble(const plugin_t *self);
