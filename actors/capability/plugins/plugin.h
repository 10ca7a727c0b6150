/* One plugin: its follow of the log, the events that wait for it, and the run that is under way.
 * Its command runs once for each event, in order. Its cursor moves only after a run has succeeded,
 * so each event is delivered at least once. */
#pragma once

#include "actors/capability/lib/keepers/keeper.h"
#include "actors/capability/plugins/plugin_config.h"
#include "actors/runtime/actor.h"
#include "proto/bus/follower.h"

#define CURSOR_PREFIX "cursor/" /* with the plugin's name, its key in the store */

/* What all plugins share. */
typedef struct {
    actor_t *actor;
    keepers_t *keepers;
    plugin_config_t config;
} plugin_context_t;

typedef struct {
    plugin_context_t *shared;
    plugin_row_t *row;
    int64_t handled;  /* every event up to this seq is handled */
    int64_t revision; /* of the config, when the follow began */
    follower_t follower;
    STAILQ_HEAD(, queued) backlog;
    size_t backlog_size;

    char *run; /* the id of a keeper, NAME@SEQ.NONCE; NULL between runs */
    int failure_count;
    alarm_t back_off;
    char *trouble; /* why it is failing, or NULL */
} plugin_t;

/* Goes on from the plugin's stored cursor, and adopts a run that an earlier instance left. */
NEVER_NULL plugin_t *plugin_new(plugin_context_t *shared, const plugin_row_t *row);

/* Frees a plugin_t, and leaves a run in progress to its keeper. */
void plugin_free(void *object);

/* Starts whatever is due. Call it after each commit, so that no event runs until the cursor is past
 * the one before. */
void plugin_advance(plugin_t *self);

/* Takes the outcome of the plugin's run, which has ended with this claim. */
void plugin_end_run(plugin_t *self, const claim_t *claim);

/* The seq up to which the plugin needs no event. A call also refreshes that for the next call. */
int64_t plugin_cursor(plugin_t *self);
