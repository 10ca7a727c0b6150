/* Lists of sessions, a page at a time. A filter walks the index that has its sessions, so that it
 * costs nothing for the others. */
#include "actors/registry/db/catalog.h"
#include "actors/registry/feed/startup_gate.h"
#include "actors/registry/handlers/handlers.h"
#include "proto/base/text.h"
#include "proto/session/session.h"

/* Catching up takes larger pages, so that it gains on sessions that keep changing. */
enum { PAGE_COUNT_MAX = 200, PAGE_SIZE_MAX = MIB, CATCH_UP_FACTOR = 16 };

typedef struct {
    registry_t *registry;
    const list_sessions_msg_t *query;
    sessions_msg_t page;
} listing_t;

static bool is_wanted(const listing_t *self, const session_t *session)
{
    const char *cwd = self->query->cwd;
    return !session->deleted && (!self->query->waiting || session_is_waiting(session)) &&
           (!cwd || text_equal(cwd, session->cwd) || text_equal(cwd, session_origin(session)));
}

/* Adds a session to the page, if the query wants it. False if the session cannot be read. */
static bool add(listing_t *self, const char *id, session_t *session)
{
    registry_t *registry = self->registry;
    row_t row = catalog_session(registry, id, session);
    if (row == ROW_FOUND && is_wanted(self, session))
        *LIST_PUSH(registry->scratch, &self->page.sessions) = *session;
    else if (row != ROW_FOUND && !catalog_is_gone(registry, id))
        *LIST_PUSH(registry->scratch, &self->page.damaged) = catalog_damage(registry, id);
    return row == ROW_FOUND;
}

static void add_alone(listing_t *self, const char *id)
{
    add(self, id, &(session_t){0});
}

/* A subagent has no row in folder/. */
static void add_with_subagents(listing_t *self, const char *id)
{
    registry_t *registry = self->registry;
    str_list_t ids = {0};
    *LIST_PUSH(registry->scratch, &ids) = id;
    for (size_t i = 0; i < ids.count; i++) {
        add_alone(self, ids.items[i]);
        const char *prefix = catalog_prefix(registry, "child", ids.items[i]);
        STORE_EACH (key, registry->store, prefix, registry->scratch)
            *LIST_PUSH(registry->scratch, &ids) = key + strlen(prefix);
    }
}

/* A session with no turn of its own waits too, when its background subagent does. */
static void add_with_parents(listing_t *self, const char *id)
{
    for (session_t session; id && add(self, id, &session) && session_is_waiting(&session);)
        id = session.parent;
}

/* The sessions without repeats, the latest to change first. */
static session_list_t latest_first(arena_t *arena, session_list_t all)
{
    catalog_sort(all.items, all.count, sizeof *all.items, offsetof(session_t, revision));
    session_list_t kept = {0};
    for (size_t i = all.count; i-- > 0;)
        if (!i || all.items[i].revision != all.items[i - 1].revision)
            *LIST_PUSH(arena, &kept) = all.items[i];
    return kept;
}

void on_list_sessions(void *context, const envelope_t *in)
{
    registry_t *registry = context;
    if (startup_gate_defers(registry->startup_gate, in, on_list_sessions))
        return;
    arena_t *scratch = registry->scratch;
    const list_sessions_msg_t *query = &in->msg.list_sessions;
    listing_t self = {registry, query, {.head = registry->head}};
    const char *prefix = PREFIX_RECENT;
    void (*add_found)(listing_t *, const char *) = add_alone;
    if (query->waiting) {
        prefix = catalog_prefix(registry, TABLE_OPEN_WORK, NAME_COORDINATOR);
        add_found = add_with_parents;
    } else if (query->cwd) {
        prefix = catalog_folder_prefix(registry, query->cwd);
        add_found = add_with_subagents;
    }
    size_t factor = query->after ? CATCH_UP_FACTOR : 1;
    size_t size_limit = store_bytes_read(registry->store) + factor * PAGE_SIZE_MAX;

    const char *key = query->before ? store_key(scratch, prefix, query->before) : NULL;
    while (!self.page.next && (key = store_previous(registry->store, prefix, key, scratch)) &&
           store_key_number(key) > query->after) {
        const char *id = catalog_indexed_session(registry, key);
        add_found(&self, id ? id : key);
        if (self.page.sessions.count >= factor * PAGE_COUNT_MAX ||
            store_bytes_read(registry->store) > size_limit)
            self.page.next = store_key_number(key);
    }
    self.page.sessions = latest_first(scratch, self.page.sessions);
    peer_reply(registry->peer, &in->header, &(msg_t){MSG_SESSIONS, .sessions = self.page}, NULL);
}
