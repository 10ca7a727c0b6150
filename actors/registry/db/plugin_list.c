#include "actors/registry/db/plugin_list.h"

#include "proto/base/text.h"

#define KEY_PLUGINS "plugins"
/* Keeps `owed_after` for the next instance, in case this one ends before a list has come. */
#define KEY_AWAITED_SINCE "unenlisted"

struct plugin_list {
    maybe_t owed_after; /* the last seq before a host's start, until its plugins are known */
    bool closing;       /* this batch has made them known */
};

void plugin_list_open(registry_t *self)
{
    self->plugin_list = arena_alloc(self->arena, sizeof *self->plugin_list);
    maybe_t *owed = &self->plugin_list->owed_after;
    owed->known = store_get(self->store, KEY_AWAITED_SINCE, &kind_int64, &owed->value,
                            self->scratch) == ROW_FOUND;
    if (owed->known || !self->actor->host_start)
        return;
    *owed = (maybe_t){true, self->head};
    store_put(self->store, KEY_AWAITED_SINCE, &kind_int64, &owed->value);
}

bool plugin_list_is_awaited(const registry_t *self)
{
    return self->plugin_list->owed_after.known && !self->plugin_list->closing;
}

void plugin_list_end_wait(registry_t *self)
{
    if (plugin_list_is_awaited(self))
        store_delete(self->store, KEY_AWAITED_SINCE);
    self->plugin_list->closing = true;
}

void plugin_list_settle(registry_t *self, bool saved)
{
    if (self->plugin_list->closing && saved)
        self->plugin_list->owed_after.known = false;
    self->plugin_list->closing = false;
}

plugin_row_list_t plugin_list_read(registry_t *self)
{
    plugin_row_list_t rows;
    store_get(self->store, KEY_PLUGINS, &kind_plugin_row_list, &rows, self->scratch);
    return rows;
}

bool plugin_list_set(registry_t *self, const str_list_t *names, int64_t after)
{
    if (plugin_list_is_awaited(self))
        after = self->plugin_list->owed_after.value;
    plugin_list_end_wait(self);
    plugin_row_list_t old = plugin_list_read(self);
    plugin_row_list_t rows = {0};
    LIST_EACH (name, names) {
        plugin_row_t *row = LIST_PUSH(self->scratch, &rows);
        *row = (plugin_row_t){*name, after, store_identity(self->store)};
        LIST_EACH (known, &old)
            if (text_equal(known->name, *name))
                row->after = known->after;
    }
    if (record_equal(&kind_plugin_row_list, &old, &rows))
        return false;
    store_put(self->store, KEY_PLUGINS, &kind_plugin_row_list, &rows);
    return true;
}
