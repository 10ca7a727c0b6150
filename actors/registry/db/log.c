#include "actors/registry/db/log.h"

#include "actors/registry/db/catalog.h"
#include "actors/registry/db/indexes.h"

static const char *put_event(registry_t *self, const event_t *event)
{
    assert(event->seq == self->head + 1);
    self->head = event->seq;
    const char *key = store_key(self->scratch, PREFIX_LOG, event->seq);
    store_put(self->store, key, &kind_event, event);
    return key;
}

void log_append(registry_t *self, const event_list_t *events)
{
    LIST_EACH (event, events) {
        put_event(self, event);
        store_put(self->store, catalog_numbered(self, "of", event->session, event->seq), &kind_flag,
                  &(bool){true});
        indexes_add(self, event);
    }
}

void log_announce(registry_t *self, event_t event)
{
    event.seq = self->head + 1;
    event.time = self->peer->wall_ms;
    catalog_own(self, event.session, put_event(self, &event));
}
