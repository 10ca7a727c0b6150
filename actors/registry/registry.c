#include "actors/registry/registry.h"

#include "actors/registry/db/catalog.h"
#include "actors/registry/db/disk.h"
#include "actors/registry/db/plugin_list.h"
#include "actors/registry/db/uptime.h"
#include "actors/registry/db/vault_refs.h"
#include "actors/registry/feed/followers.h"
#include "actors/registry/feed/purger.h"
#include "actors/registry/feed/startup_gate.h"
#include "actors/registry/feed/stream_buffer.h"
#include "actors/registry/feed/watchers.h"
#include "actors/registry/handlers/attachments.h"
#include "actors/registry/handlers/handlers.h"
#include "actors/registry/handlers/rewind_merge.h"
#include "actors/registry/handlers/setup.h"
#include "actors/registry/session/save.h"

static void on_checkup(void *state, const envelope_t *in)
{
    registry_t *self = state;
    health_t row = {.name = NAME_REGISTRY, .trouble = disk_trouble(self, true)};
    peer_reply(self->peer, &in->header, &(msg_t){MSG_HEALTH, .health = {LIST_ONE(&row)}}, NULL);
}

/* Drops all in memory that may depend on a batch which failed to commit. */
static void roll_back(registry_t *self, const err_t *failure)
{
    disk_spend_reserve(self, failure);
    self->head = catalog_last_seq(self);
    stream_buffers_forget(self);
    vault_refs_forget_counts(self);
    vault_refs_sweep_soon(self);
    purger_back_off(self);
}

/* Whether some session's time may be running. The executor that runs a turn follows its session, so
 * with no follower only a hosted agent can be at work on one. */
static bool may_be_working(registry_t *self)
{
    return catalog_has_open_work(self, NAME_COORDINATOR) &&
           (followers_exist(self) || catalog_has_open_work(self, NAME_AGENTS));
}

static void settle(void *state, const err_t *failure)
{
    registry_t *self = state;
    if (failure)
        roll_back(self, failure);
    plugin_list_settle(self, !failure);
    uptime_look(self->uptime, self->head);
    if (may_be_working(self))
        uptime_note(self->uptime);

    watchers_serve(self); /* first, since the turn waits for them */
    followers_serve(self);
    followers_warn(self, failure);
    operations_serve(self);
    startup_gate_serve(self->startup_gate);

    vault_refs_settle(self);
    attachments_review(self->attachments);
    if (self->actor->leaving)
        stream_buffers_save(self);
}

static void destroy(void *state)
{
    registry_t *self = state;
    arena_destroy(&self->arena);
    free(self);
}

static void *start(actor_t *actor, err_t *err)
{
    registry_t *self = mem_alloc(sizeof *self);
    *self = (registry_t){actor, actor->peer, actor->store, actor->scratch, .arena = arena_new()};
    if (catalog_upgrade(self, err) != 0) {
        destroy(self);
        return NULL;
    }
    self->head = catalog_last_seq(self);
    const char *folder = home_store(self->scratch, actor->home, NAME_REGISTRY);
    disk_open(self);
    self->uptime = uptime_open(self->arena, ARENA_CONCAT(self->scratch, folder, "/uptime"),
                               self->peer, self->head);
    vault_refs_open(self);
    plugin_list_open(self);
    stream_buffers_open(self, txn_save_pieces);
    followers_open(self);
    watchers_open(self);
    startup_gate_open(self);
    purger_open(self);
    attachments_open(self);
    operations_open(self);
    if (startup_log(self, err) != 0) {
        destroy(self);
        return NULL;
    }
    return self;
}

const behaviour_t registry_behaviour = {
    .role = NAME_REGISTRY,
    .format = 2,
    .irreplaceable = true,
    .start = start,
    .destroy = destroy,
    .handlers =
        {
            [MSG_CHECKUP] = on_checkup,
            [MSG_CREATE] = on_create,
            [MSG_UPDATE] = on_update,
            [MSG_PROMPT] = on_prompt,
            [MSG_WELCOME] = on_welcome,
            [MSG_ATTACH] = on_attach,
            [MSG_DETACH] = on_detach,
            [MSG_AWAIT_VACANCY] = on_await_vacancy,
            [MSG_FIND] = on_find,
            [MSG_LIST_SESSIONS] = on_list_sessions,
            [MSG_SEARCH] = on_search,
            [MSG_LIST_TURNS] = on_list_turns,
            [MSG_LIST_TASKS] = on_list_tasks,
            [MSG_LIST_GRANTED] = on_list_granted,
            [MSG_FOLLOW] = on_follow_request,
            [MSG_FIND_TAIL] = on_find_tail,
            [MSG_STOP] = on_stop,
            [MSG_KILL_TASK] = on_kill_task,
            [MSG_PAUSE] = on_pause,
            [MSG_UNPAUSE] = on_unpause,
            [MSG_ANSWER] = on_answer,
            [MSG_FORK] = on_fork,
            [MSG_IMPORT] = on_import,
            [MSG_ABANDON] = on_abandon,
            [MSG_DELETE_SESSION] = on_delete_session,
            [MSG_RENAME] = on_rename,
            [MSG_PURGE] = on_purge,
            [MSG_REWIND] = on_rewind,
            [MSG_MERGE] = on_merge,
            [MSG_FIND_POINTS] = on_find_points,
            [MSG_WATCH] = on_watch,
            [MSG_CLAIM] = on_lease_request,
            [MSG_PIECES] = on_pieces,
            [MSG_GLIMPSE] = on_glimpse,
            [MSG_STEP] = on_step,
            [MSG_REPORT] = on_report,
            [MSG_RELAY] = on_relay,
            [MSG_REVOKE] = on_revoke,
            [MSG_EXPIRE] = on_expire,
            [MSG_ENLIST] = on_enlist,
            [MSG_WATCH_PLUGINS] = on_watch,
        },
    .settle = settle,
};
