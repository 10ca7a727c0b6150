#include "actors/registry/registry.h"

#include "actors/registry/db/catalog.h"
#include "actors/registry/db/plugin_list.h"
#include "actors/registry/db/points.h"
#include "actors/registry/db/vault_refs.h"
#include "actors/registry/feed/followers.h"
#include "actors/registry/feed/live_output.h"
#include "actors/registry/feed/purger.h"
#include "actors/registry/feed/startup_gate.h"
#include "actors/registry/feed/stream_buffer.h"
#include "actors/registry/feed/watchers.h"
#include "actors/registry/handlers/attachments.h"
#include "actors/registry/handlers/hosted.h"
#include "actors/registry/handlers/rewind_merge.h"
#include "actors/registry/handlers/setup.h"
#include "actors/registry/handlers/startup.h"
#include "proto/base/clock.h"
#include "proto/os/file.h"
#include "proto/session/session.h"

enum {
    RESERVE_SIZE = MIB,
    /* All that can pile up for a reader that has stalled, but for one last page. */
    STANDING_COUNT_MAX = 32,
    STANDING_SIZE_MAX = 128 * KIB,
};

bool spending_add(spending_t *self, const registry_t *registry, size_t bytes_read)
{
    self->size += store_bytes_read(registry->store) - bytes_read;
    return ++self->count < STANDING_COUNT_MAX && self->size < STANDING_SIZE_MAX;
}

static const char *reserve_path(registry_t *self)
{
    return arena_printf(self->scratch, "%s/reserve",
                        home_store(self->scratch, self->actor->home, NAME_REGISTRY));
}

/* It takes twice the room for a moment, or spending the reserve would count as room to make it. */
static bool make_reserve(registry_t *self)
{
    int fd = open(reserve_path(self), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    bool made =
        fd >= 0 &&
        (lseek(fd, 0, SEEK_END) == RESERVE_SIZE ||
         (posix_fallocate(fd, 0, 2 * RESERVE_SIZE) == 0 && ftruncate(fd, RESERVE_SIZE) == 0));
    file_close(&fd);
    if (!made)
        unlink(reserve_path(self));
    return made;
}

/* Whatever has filled the disk would take it all, so the store takes its own half at once. */
static void spend_reserve(registry_t *self)
{
    unlink(reserve_path(self));
    for (size_t size = RESERVE_SIZE / 2; size && !store_take_room(self->store, size);)
        size /= 2;
}

bool registry_has_room(registry_t *self, const envelope_t *in)
{
    self->full = self->full && !make_reserve(self);
    if (self->full && in)
        peer_refuse(self->peer, &in->header, REFUSAL_UNSAVED, "nothing was saved: %s",
                    self->fullness.text);
    return !self->full;
}

int64_t registry_away_ms(registry_t *self, const session_t *session)
{
    uptime_look(&self->uptime, self->head);
    return session_is_held(session)
               ? uptime_away_ms(&self->uptime, session->revision, session->updated)
               : 0;
}

static void on_checkup(void *state, const envelope_t *in)
{
    registry_t *self = state;
    health_t row = {.name = NAME_REGISTRY};
    if (!registry_has_room(self, NULL) || store_check_room(self->store, &self->fullness) != 0)
        row.trouble = self->fullness.text;
    peer_reply(self->peer, &in->header, &(msg_t){MSG_HEALTH, .health = {LIST_ONE(&row)}}, NULL);
}

/* A keeper may be waiting for room while the registry has nothing to write. */
static bool finds_disk_full(registry_t *self)
{
    int64_t now_ms = self->peer->alarms.now_ms;
    if (!map_count(self->audiences) || now_ms < self->next_look_ms)
        return false;
    self->next_look_ms = now_ms + SECOND_MS;
    return store_check_room(self->store, &self->fullness) != 0;
}

/* The holder of a turn follows its session. */
static bool may_have_held_turn(registry_t *self)
{
    const char *open_turns = TABLE_LOOSE "/" NAME_COORDINATOR "/";
    return map_count(self->audiences) && store_next(self->store, open_turns, NULL, self->scratch);
}

static void settle(void *state, const err_t *failure)
{
    registry_t *self = state;
    if (failure) {
        self->full = true;
        self->fullness = *failure;
        spend_reserve(self);
        self->head = catalog_last_seq(self);
        drafts_forget(self);
        secrets_forget_counts(self);
        purger_back_off(self->purger);
        secrets_sweep_soon(self);
    }
    enlistment_settle(self, !failure);
    uptime_look(&self->uptime, self->head);
    if (may_have_held_turn(self))
        uptime_note(&self->uptime);
    watchers_serve(self); /* first, since the turn waits for them */
    followers_serve(self);
    if (failure || !registry_has_room(self, NULL) || finds_disk_full(self))
        followers_warn(self, self->fullness.text);
    chores_serve(self);
    recovery_serve(self->recovery);
    if (self->sweep_now || self->actor->leaving)
        secrets_sweep(self);
    attendance_review(self->attendance);
    if (self->actor->leaving)
        drafts_save(self);
}

static void destroy(void *state)
{
    registry_t *self = state;
    drafts_destroy(self);
    map_destroy(&self->glimpses, free);
    followers_destroy(self);
    watchers_destroy(self);
    chores_destroy(self);
    attendance_destroy(&self->attendance);
    purger_destroy(&self->purger);
    recovery_destroy(&self->recovery);
    alarm_cancel(&self->sweep_due);
    secrets_forget_counts(self);
    uptime_close(&self->uptime);
    free(self);
}

static void *start(actor_t *actor, err_t *err)
{
    registry_t *self = mem_alloc(sizeof *self);
    *self = (registry_t){
        .actor = actor,
        .peer = actor->peer,
        .store = actor->store,
        .scratch = actor->scratch,
        .drafts = map_new(),
        .glimpses = map_new(),
        .audiences = map_new(),
        .watchers = map_new(),
        .chores = map_new(),
    };
    TAILQ_INIT(&self->draft_queue);
    self->head = catalog_last_seq(self);
    self->attendance = attendance_new(self);
    self->purger = purger_new(self);
    const char *folder = home_store(self->scratch, actor->home, NAME_REGISTRY);
    uptime_open(&self->uptime, arena_printf(self->scratch, "%s/uptime", folder), self->peer,
                self->head);
    if (catalog_upgrade(self, err) != 0) {
        destroy(self);
        return NULL;
    }
    make_reserve(self);
    self->recovery = recovery_new(self);
    enlistment_start(self);
    secrets_sweep_soon(self);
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
            [MSG_LIST_TURNS] = on_list_turns,
            [MSG_LIST_TASKS] = on_list_tasks,
            [MSG_LIST_GRANTED] = on_list_granted,
            [MSG_FOLLOW] = on_follow,
            [MSG_STOP] = on_stop,
            [MSG_KILL_TASK] = on_kill_task,
            [MSG_PAUSE] = on_pause,
            [MSG_UNPAUSE] = on_unpause,
            [MSG_ANSWER] = on_answer,
            [MSG_FORK] = on_fork,
            [MSG_IMPORT] = on_import,
            [MSG_ABANDON] = on_abandon,
            [MSG_DELETE_SESSION] = on_delete_session,
            [MSG_PURGE] = on_purge,
            [MSG_REWIND] = on_rewind,
            [MSG_MERGE] = on_merge,
            [MSG_FIND_POINTS] = on_find_points,
            [MSG_WATCH] = on_watch,
            [MSG_CLAIM] = on_claim,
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
