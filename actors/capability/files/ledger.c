#include "actors/capability/files/ledger.h"

#include "actors/capability/files/seen.h"

#define PREFIX "change/"

FIELDS_FUNCTION(replacement, replacement_t, REPLACEMENT_FIELDS(AS_FIELD, AS_KEYED_FIELD))
static const kind_t kind_replacement = RECORD_KIND(replacement, replacement_t);

FIELDS_FUNCTION(entry, ledger_entry_t, ENTRY_FIELDS(AS_FIELD, AS_KEYED_FIELD))
static const kind_t kind_entry = RECORD_KIND(entry, ledger_entry_t);

static const char *key_of(arena_t *arena, const char *id)
{
    return arena_printf(arena, PREFIX "%s", id);
}

void ledger_put(store_t *store, const char *id, const ledger_entry_t *entry, arena_t *arena)
{
    if (entry->outcome == REPLACE_UNCHANGED)
        ledger_delete(store, id, arena);
    else
        store_put(store, key_of(arena, id), &kind_entry, entry);
    if (entry->outcome != REPLACE_DONE || !entry->known)
        return;
    const char *hash = entry->replacement.after;
    seen_note(store, entry->session, entry->replacement.path,
              entry->in_part ? seen_in_part(arena, hash) : hash, arena);
}

void ledger_get(store_t *store, const char *id, ledger_entry_t *entry, arena_t *arena)
{
    row_t row = store_get(store, key_of(arena, id), &kind_entry, entry, arena);
    if (row != ROW_FOUND) {
        entry->outcome = row == ROW_MISSING ? REPLACE_UNCHANGED : REPLACE_UNKNOWN;
    } else if (entry->outcome == REPLACE_PENDING) {
        entry->outcome = replace_recover(arena, &entry->replacement);
        ledger_put(store, id, entry, arena);
    }
}

void ledger_delete(store_t *store, const char *id, arena_t *arena)
{
    store_delete(store, key_of(arena, id));
}

str_list_t ledger_ids(store_t *store, arena_t *arena)
{
    str_list_t ids = {0};
    STORE_EACH (key, store, PREFIX, arena)
        *LIST_PUSH(arena, &ids) = key + strlen(PREFIX);
    return ids;
}
