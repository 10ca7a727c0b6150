#include "actors/registry/secrets.h"

#include "actors/registry/catalog.h"
#include "proto/session.h"
#include "store/vault.h"

/* Long enough that prompts in quick succession share a file, and so skip its two syncs. */
enum { SWEEP_DELAY_MS = 1000 };

#define HOLD_FIELDS(F) F(str, name, OPTIONAL) F(turn, turn, REQUIRED)
PRIVATE_RECORD(hold, HOLD_FIELDS);

static const char *key_of(registry_t *self, const char *session, int64_t turn)
{
    return store_key(self->scratch, catalog_prefix(self, "secret", session), turn);
}

void secrets_hold(registry_t *self, const char *session, const turn_t *turn, const char *name)
{
    hold_t hold = {name, *turn};
    store_put(self->store, key_of(self, session, turn->turn), &kind_hold, &hold);
    if (!turn->shell)
        store_put(self->store, key_of(self, session, SECRETS_OF_WAKE_UP), &kind_hold, &hold);
}

void secrets_release(registry_t *self, const event_list_t *events, const session_t *session)
{
    LIST_EACH (event, events) {
        if (event->type == EVENT_TURN_ENDED)
            store_delete(self->store, key_of(self, session->id, event->turn));
        else if (event->type != EVENT_TASK_ENDED)
            continue;
        if (!session->turns.count && !session_task_count(session))
            store_delete(self->store, key_of(self, session->id, SECRETS_OF_WAKE_UP));
        secrets_sweep_soon(self);
    }
}

const char *secrets_name(registry_t *self, const char *session, int64_t turn, turn_t *like)
{
    hold_t hold;
    store_get(self->store, key_of(self, session, turn), &kind_hold, &hold, self->scratch);
    if (like)
        *like = hold.turn;
    return hold.name;
}

void secrets_sweep(registry_t *self)
{
    self->sweep_now = false;
    map_t *held = map_new();
    STORE_EACH (key, self->store, "secret/", self->scratch) {
        hold_t hold;
        store_get(self->store, key, &kind_hold, &hold, self->scratch);
        if (hold.name)
            map_put(held, hold.name, self);
    }
    str_list_t names = vault_names(self->scratch, self->actor->home);
    LIST_EACH (name, &names)
        if (!map_get(held, *name))
            vault_delete(self->scratch, self->actor->home, *name);
    map_destroy(&held, NULL);
}

static void on_due(void *context)
{
    ((registry_t *)context)->sweep_now = true;
}

void secrets_sweep_soon(registry_t *self)
{
    if (!alarm_is_set(&self->sweep_due))
        peer_after(self->peer, &self->sweep_due, SWEEP_DELAY_MS, on_due, self);
}
