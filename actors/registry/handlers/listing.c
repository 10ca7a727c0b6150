/* Lists of sessions, a page at a time. A filter walks the index that has its sessions, so that it
 * costs nothing for the others. */
#include "actors/registry/db/catalog.h"
#include "actors/registry/feed/startup_gate.h"
#include "actors/registry/handlers/handlers.h"
#include "proto/base/text.h"
#include "proto/session/review/review.h"
#include "proto/session/session.h"

/* Catching up takes larger pages, so that it gains on sessions that keep changing. */
enum { PAGE_COUNT_MAX = 200, PAGE_SIZE_MAX = MIB, CATCH_UP_FACTOR = 16 };

typedef struct {
    registry_t *registry;
    const list_sessions_msg_t *query;
    sessions_msg_t page;
} listing_t;

/* A walk back through an index whose rows end in a seq. */
typedef struct {
    const char *prefix;
    void (*add)(listing_t *self, const char *id);
    const char *key; /* of the next row; NULL at the end */
} walk_t;

static bool is_wanted(const listing_t *self, const session_t *session)
{
    const list_sessions_msg_t *query = self->query;
    const char *cwd = query->cwd;
    bool matches = (query->waiting && session_is_waiting(session)) ||
                   (query->review && review_is_awaited(session)) ||
                   (!query->waiting && !query->review);
    if (query->group)
        matches = review_group(session) == query->group;
    return !session->deleted && matches && (query->unused || !session_is_unused(session)) &&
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

static void add_subagents(listing_t *self, const char *id)
{
    registry_t *registry = self->registry;
    const char *prefix = catalog_prefix(registry, TABLE_CHILD, id);
    STORE_EACH (key, registry->store, prefix, registry->scratch) {
        add_alone(self, key + strlen(prefix));
        add_subagents(self, key + strlen(prefix));
    }
}

/* For folder/, in which a subagent has no row. */
static void add_with_subagents(listing_t *self, const char *id)
{
    add_alone(self, id);
    add_subagents(self, id);
}

/* For recent/. A subagent is listed with its parent, so its own row there is passed over. */
static void add_nested(listing_t *self, const char *id)
{
    session_t session;
    if (!add(self, id, &session) || !session.parent)
        add_subagents(self, id);
    else if (is_wanted(self, &session))
        self->page.sessions.count--;
}

/* A session whose state was damaged may have left its row in review/ or failed/ behind. */
static void add_if_kept(listing_t *self, const char *id)
{
    registry_t *registry = self->registry;
    if (store_has(registry->store, ARENA_CONCAT(registry->scratch, PREFIX_SESSION, id)))
        add_alone(self, id);
}

/* A parent with no turn of its own counts as waiting or running while its subagent does. */
static void add_with_parents(listing_t *self, const char *id)
{
    for (session_t session;
         id && add(self, id, &session) && (self->query->group || session_is_waiting(&session));)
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

static walk_t walk_open_work(registry_t *registry)
{
    return (walk_t){catalog_prefix(registry, TABLE_OPEN_WORK, NAME_COORDINATOR),
                    .add = add_with_parents};
}

static walk_t walk_group(registry_t *registry, session_group_t group)
{
    if (group == GROUP_IDLE)
        return (walk_t){PREFIX_RECENT, .add = add_alone};
    if (group == GROUP_REVIEW || group == GROUP_FAILED)
        return (walk_t){group == GROUP_REVIEW ? PREFIX_REVIEW : PREFIX_FAILED, .add = add_if_kept};
    return walk_open_work(registry);
}

/* Fills in the one or two walks that find what the query asks for. */
static void choose_walks(const listing_t *self, walk_t walks[static 2])
{
    const list_sessions_msg_t *query = self->query;
    registry_t *registry = self->registry;
    if (query->group) {
        walks[0] = walk_group(registry, query->group);
        return;
    }
    if (query->review)
        walks[1] = (walk_t){PREFIX_REVIEW, .add = add_if_kept};
    if (query->waiting)
        walks[0] = walk_open_work(registry);
    else if (!query->review && query->cwd)
        walks[0] = (walk_t){catalog_folder_prefix(registry, query->cwd), .add = add_with_subagents};
    else if (!query->review)
        walks[0] = (walk_t){PREFIX_RECENT, .add = query->nested ? add_nested : add_alone};
}

/* Goes to the last row before a seq, or with 0 to the last of all. */
static void step_back(const listing_t *self, walk_t *walk, int64_t before)
{
    arena_t *scratch = self->registry->scratch;
    if (walk->prefix)
        walk->key =
            store_previous(self->registry->store, walk->prefix,
                           before ? store_key(scratch, walk->prefix, before) : NULL, scratch);
}

static int64_t seq_of(const walk_t *walk)
{
    return walk->key ? store_key_number(walk->key) : 0;
}

void on_list_sessions(void *context, const envelope_t *in)
{
    registry_t *registry = context;
    if (startup_gate_defers(registry->startup_gate, in, on_list_sessions))
        return;
    arena_t *scratch = registry->scratch;
    const list_sessions_msg_t *query = &in->msg.list_sessions;
    listing_t self = {registry, query, {.head = registry->head}};
    size_t factor = query->after ? CATCH_UP_FACTOR : 1;
    size_t size_limit = store_bytes_read(registry->store) + factor * PAGE_SIZE_MAX;
    size_t count_max = factor * PAGE_COUNT_MAX;
    if (query->limit > 0 && (size_t)query->limit < count_max)
        count_max = (size_t)query->limit;
    walk_t walks[2] = {0};
    choose_walks(&self, walks);
    for (size_t i = 0; i < ARRAY_COUNT(walks); i++)
        step_back(&self, &walks[i], query->before);

    while (!self.page.next) {
        walk_t *walk = &walks[seq_of(&walks[1]) > seq_of(&walks[0])];
        int64_t seq = seq_of(walk);
        if (!seq || seq <= query->after)
            break;
        const char *id = catalog_indexed_session(registry, walk->key);
        walk->add(&self, id ? id : walk->key);
        step_back(&self, walk, seq);
        bool is_full =
            self.page.sessions.count >= count_max || store_bytes_read(registry->store) > size_limit;
        if (is_full && (walks[0].key || walks[1].key))
            self.page.next = seq;
    }
    self.page.sessions = latest_first(scratch, self.page.sessions);
    peer_reply(registry->peer, &in->header, &(msg_t){MSG_SESSIONS, .sessions = self.page}, NULL);
}
