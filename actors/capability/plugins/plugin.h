/* One plugin: its follow of the log, the events that wait for it, and the run that is under way. */
#pragma once

#include "actors/capability/lib/keepers/keeper.h"
#include "actors/capability/plugins/catalog.h"
#include "actors/runtime/actor.h"

typedef struct plugin plugin_t;

/* What all plugins share. */
typedef struct {
    actor_t *actor;
    keepers_t *keepers;
    catalog_t catalog;
} stage_t;

#define CURSOR_PREFIX "cursor/" /* and the plugin's name: its key in the store */

/* Goes on from its stored cursor, and adopts a run that an earlier instance left. */
NEVER_NULL plugin_t *plugin_new(stage_t *stage, const plugin_row_t *row);

/* A run that is under way goes on. */
void plugin_free(void *object);

const plugin_row_t *plugin_row(const plugin_t *self);

/* Whether the keeper with this id holds its run. */
bool plugin_runs(const plugin_t *self, const char *id);

/* Takes note of the end of its run, if that has come. */
void plugin_review(plugin_t *self);

/* Starts whatever is due. Call it after each commit, so that no event runs until the cursor is past
 * the one before. */
void plugin_advance(plugin_t *self);

/* The seq up to which it needs no event of the log. Asking brings that up to date for next time. */
int64_t plugin_passed(plugin_t *self);

/* Why it is failing, or NULL. */
const char *plugin_trouble(const plugin_t *self);
