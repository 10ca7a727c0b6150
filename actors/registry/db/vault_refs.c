#include "actors/registry/db/vault_refs.h"

#include "actors/registry/db/catalog.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/session/occasions.h"
#include "proto/session/session.h"
#include "store/home/vault.h"

/* Long enough that prompts in quick succession share a file, and so skip its two syncs. */
enum { SWEEP_DELAY_MS = 1000 };

struct vault_refs {
    map_t *counts; /* by file of the vault; NULL until a sweep needs them */
    alarm_t sweep_timer;
    bool is_sweep_due;
};

#define REF_FIELDS(F) F(str, name, OPTIONAL) F(turn, turn, REQUIRED)
PRIVATE_RECORD(ref, REF_FIELDS);

const char *vault_refs_save(registry_t *self, const envelope_t *in, const secrets_t *secrets)
{
    err_t err;
    const char *name =
        vault_put(self->scratch, self->actor->home, store_identity(self->store), secrets, &err);
    if (!name)
        peer_refuse(self->peer, &in->header, REFUSAL_UNSAVED, "nothing was saved: %s%s", err.text,
                    err.number == ENOSPC ? "; the disk is full, so free some space" : "");
    return name;
}

/* Changes, and gives, the number of sessions that have this list. Lists are counted, since they
 * last as long as their sessions, and a sweep must not visit all of those. */
static int64_t count_users(registry_t *self, const char *name, int64_t more)
{
    const char *key = arena_printf(self->scratch, "list/%s", name);
    int64_t count = 0;
    if (store_get(self->store, key, &kind_int64, &count, self->scratch) == ROW_DAMAGED)
        return INT64_MAX;
    count += more;
    if (more && count > 0)
        store_put(self->store, key, &kind_int64, &count);
    else if (more)
        store_delete(self->store, key);
    return count;
}

static void count_ref(registry_t *self, const char *key, int64_t more)
{
    ref_t ref;
    if (!self->vault_refs->counts ||
        store_get(self->store, key, &kind_ref, &ref, self->scratch) != ROW_FOUND || !ref.name)
        return;
    int64_t *count = map_get(self->vault_refs->counts, ref.name);
    if (!count)
        map_put(self->vault_refs->counts, ref.name, count = mem_alloc(sizeof *count));
    *count += more;
    if (*count == 0) {
        map_remove(self->vault_refs->counts, ref.name);
        free(count);
    }
}

/* Deletes the row if `ref` is NULL. */
static void set_ref(registry_t *self, const char *session, int64_t turn, const ref_t *ref)
{
    const char *key = catalog_numbered(self, TABLE_SECRET, session, turn);
    count_ref(self, key, -1);
    if (!ref) {
        store_delete(self->store, key);
        return;
    }
    store_put(self->store, key, &kind_ref, ref);
    count_ref(self, key, 1);
}

void vault_refs_forget_counts(registry_t *self)
{
    map_destroy(&self->vault_refs->counts, free);
}

void vault_refs_add(registry_t *self, const char *session, const turn_t *turn, const char *name)
{
    ref_t ref = {name, *turn};
    set_ref(self, session, turn->turn, &ref);
    if (!turn->shell)
        set_ref(self, session, VAULT_REF_OF_WAKE_UP, &ref);
}

/* A Notification hook, a check and a set-up that is being stopped may all outlast their turn. */
static void release_turn(registry_t *self, const session_t *session, int64_t turn)
{
    if (!turn || session_turn(session, turn) || session_turn_has_occasion(session, turn) ||
        session->checking.turn == turn || session->script.turn == turn)
        return;
    set_ref(self, session->id, turn, NULL);
    vault_refs_sweep_soon(self);
}

void vault_refs_hold(registry_t *self, const char *session, int64_t holder, const char *name)
{
    set_ref(self, session, holder, &(ref_t){name, .turn.turn = holder});
}

void vault_refs_update(registry_t *self, const event_list_t *events, const session_t *earlier,
                       const session_t *session)
{
    LIST_EACH (event, events) {
        if (event->type == EVENT_HOOK_ENDED || event_is(event, ENDS_WORK))
            release_turn(self, session, event->turn);
        if (!event_is(event, ENDS_WORK | ENDS_OPERATION))
            continue;
        if (event_is(event, ENDS_OPERATION))
            set_ref(self, session->id, VAULT_REF_OF_OPERATION, NULL);
        if (!session->turns.count && !session_task_count(session) && !session->subagents.count)
            set_ref(self, session->id, VAULT_REF_OF_WAKE_UP, NULL);
        vault_refs_sweep_soon(self);
    }
    release_turn(self, session, earlier->checking.turn);
    if (earlier->notifications.count && !session->notifications.count) {
        set_ref(self, session->id, VAULT_REF_OF_NOTIFIER, NULL);
        vault_refs_sweep_soon(self);
    }
    const char *old = earlier->deleted ? NULL : earlier->servers;
    const char *new = session->deleted ? NULL : session->servers;
    if (text_equal(old, new))
        return;
    if (new)
        count_users(self, new, 1);
    if (old && count_users(self, old, -1) <= 0)
        vault_refs_sweep_soon(self);
}

const char *vault_refs_name(registry_t *self, const char *session, int64_t turn, turn_t *like)
{
    ref_t ref;
    store_get(self->store, catalog_numbered(self, TABLE_SECRET, session, turn), &kind_ref, &ref,
              self->scratch);
    if (like)
        *like = ref.turn;
    return ref.name;
}

void vault_refs_settle(registry_t *self)
{
    if (!self->vault_refs->is_sweep_due && !self->actor->leaving)
        return;
    self->vault_refs->is_sweep_due = false;
    if (!self->vault_refs->counts) {
        self->vault_refs->counts = map_new();
        STORE_EACH (key, self->store, TABLE_SECRET "/", self->scratch)
            count_ref(self, key, 1);
    }
    str_list_t names = vault_names(self->scratch, self->actor->home);
    LIST_EACH (name, &names)
        if (!map_get(self->vault_refs->counts, *name) && !count_users(self, *name, 0))
            vault_delete(self->scratch, self->actor->home, *name);
}

void vault_refs_sweep_now(void *registry)
{
    ((registry_t *)registry)->vault_refs->is_sweep_due = true;
}

void vault_refs_sweep_soon(registry_t *self)
{
    if (!alarm_is_set(&self->vault_refs->sweep_timer))
        peer_after(self->peer, &self->vault_refs->sweep_timer, SWEEP_DELAY_MS, vault_refs_sweep_now,
                   self);
}

static void vault_refs_close(void *object)
{
    struct vault_refs *self = object;
    alarm_cancel(&self->sweep_timer);
    map_destroy(&self->counts, free);
}

void vault_refs_open(registry_t *self)
{
    self->vault_refs = arena_alloc(self->arena, sizeof *self->vault_refs);
    vault_refs_sweep_soon(self);
    arena_adopt(self->arena, self->vault_refs, vault_refs_close);
}
